use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::deserializer::ValueDeserializer;
use super::error::{DecodeError, TomlError};
use crate::text_file::Located;

/// Parses `text` as a TOML document, and decodes it into `T`.
pub fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T, Located<TomlError>> {
    let table = DeTable::parse(text).map_err(|error| Located {
        offset: error.span().unwrap_or_default().start,
        cause: TomlError::Syntax { description: error.message().to_owned() },
    })?;
    let document = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
    serde_path_to_error::deserialize(ValueDeserializer(&document)).map_err(|error| locate_error(error, &document))
}

/// Follows the path of `error` through `document`, to find the offset and the key of the rejected value.
fn locate_error(error: serde_path_to_error::Error<DecodeError>, document: &Spanned<DeValue>) -> Located<TomlError> {
    let mut value = document;
    let mut key = String::new();
    // A segment that is not in the document is the internal field of a `Spanned`, and is skipped.
    for segment in error.path() {
        match segment {
            Segment::Seq { index } => value = value.get_ref().get(*index).unwrap_or(value),
            Segment::Map { key: name } if let Some(child) = value.get_ref().get(name.as_str()) => {
                value = child;
                key.clone_from(name);
            }
            _ => {}
        }
    }
    Located { offset: value.span().start, cause: TomlError::Decode { key, cause: error.into_inner() } }
}
