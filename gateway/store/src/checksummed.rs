//! Small files of two lines: the hash of the second line, and a JSON value.

use std::io::{self, ErrorKind};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use twox_hash::XxHash3_64;

pub(crate) enum Checksummed<T> {
    Intact(T),
    Missing,
    Damaged,
}

impl<T: DeserializeOwned> Checksummed<T> {
    /// An unreadable file counts as damaged, unless permission is denied.
    pub fn read(path: &Path) -> io::Result<Self> {
        match std::fs::read(path) {
            Ok(bytes) => Ok(decode_checksummed(&bytes).map_or(Self::Damaged, Self::Intact)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::Missing),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(error),
            Err(_) => Ok(Self::Damaged),
        }
    }

    pub fn into_intact(self) -> Option<T> {
        match self {
            Self::Intact(value) => Some(value),
            Self::Missing | Self::Damaged => None,
        }
    }
}

pub(crate) fn encode_checksummed(value: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let json = serde_json::to_string(value)?;
    Ok(format!("{}\n{json}", XxHash3_64::oneshot(json.as_bytes())).into_bytes())
}

/// Returns `None` if the hash or the JSON is invalid.
pub(crate) fn decode_checksummed<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (hash, json) = str::from_utf8(bytes).ok()?.split_once('\n')?;
    if hash.parse() != Ok(XxHash3_64::oneshot(json.as_bytes())) {
        return None;
    }
    serde_json::from_str(json).ok()
}
