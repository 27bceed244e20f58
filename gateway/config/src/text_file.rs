//! Reads the text files that people edit, with errors that name the file and quote the line.
//!
//! Each error's `Display` includes its cause, so none has a `source`.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::str::Utf8Error;

use crate::redaction::is_public_line;

pub const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_EXCERPT_LENGTH: usize = 120;

#[derive(Debug, thiserror::Error)]
pub enum FileError<E> {
    #[error("{} cannot be read: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is over the limit of {} MiB", path.display(), MAX_FILE_BYTES >> 20)]
    TooLarge { path: PathBuf },
    #[error("{} must be saved as UTF-8: {cause}", path.display())]
    NotUtf8 { path: PathBuf, cause: Utf8Error },
    #[error("{0}")]
    Invalid(Box<LineError<E>>),
}

/// Reads the UTF-8 file at `path`, of at most `MAX_FILE_BYTES`, and passes its text to `parse`.
pub fn parse_file<T, E: ParseError>(
    path: &Path,
    parse: impl FnOnce(&str) -> Result<T, Located<E>>,
) -> Result<T, FileError<E>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| FileError::Unreadable { path: path.to_owned(), cause })?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(FileError::TooLarge { path: path.to_owned() });
    }
    let text = str::from_utf8(&bytes).map_err(|cause| FileError::NotUtf8 { path: path.to_owned(), cause })?;
    parse(text).map_err(|error| FileError::Invalid(Box::new(error.into_line_error(path, text))))
}

/// An error that a file's parser returns.
pub trait ParseError {
    /// Whether the file can hold secrets. If so, only lines that are known to be public are quoted.
    const MAY_CONTAIN_SECRETS: bool = true;
}

/// An error at a byte offset of a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Located<E> {
    pub offset: usize,
    pub cause: E,
}

impl<E> Located<E> {
    pub fn map<F>(self, convert: impl FnOnce(E) -> F) -> Located<F> {
        Located { offset: self.offset, cause: convert(self.cause) }
    }

    /// Resolves `offset` to its line in `text`, which is the content of `path`.
    pub fn into_line_error(self, path: &Path, text: &str) -> LineError<E>
    where
        E: ParseError,
    {
        let (line_number, line) = find_line(text, self.offset);
        let excerpt: String = line.trim().chars().take(MAX_EXCERPT_LENGTH).collect();
        let excerpt = (!E::MAY_CONTAIN_SECRETS || is_public_line(line)).then(|| excerpt.replace(char::is_control, " "));
        LineError {
            path: path.to_owned(),
            line_number,
            excerpt,
            typing_error: find_typing_error(line),
            cause: self.cause,
        }
    }
}

/// An error on one line of a file.
#[derive(Debug)]
pub struct LineError<E> {
    pub path: PathBuf,
    /// Counts from 1.
    pub line_number: usize,
    /// The start of the line, or `None` if the line may contain a secret.
    pub excerpt: Option<String>,
    pub typing_error: Option<TypingError>,
    pub cause: E,
}

impl<E: fmt::Display> fmt::Display for LineError<E> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, line {}: {}", self.path.display(), self.line_number, self.cause)?;
        match self.typing_error {
            Some(TypingError::CurlyQuotes) => {
                formatter.write_str("; use straight quotes (\") in place of curly ones")?
            }
            Some(TypingError::NonBreakingSpace) => {
                formatter.write_str("; the line holds a non-breaking space; type it again")?
            }
            None => {}
        }
        match &self.excerpt {
            Some(excerpt) => write!(formatter, "\n    {excerpt}"),
            None => Ok(()),
        }
    }
}

impl<E: fmt::Debug + fmt::Display> std::error::Error for LineError<E> {}

/// Returns the number, from 1, and the content of the line of `text` that contains the byte at `offset`.
pub(crate) fn find_line(text: &str, offset: usize) -> (usize, &str) {
    let line_index = text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
    (line_index + 1, text.lines().nth(line_index).unwrap_or_default())
}

/// A character that a word processor or a web page substitutes, and that is hard to see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypingError {
    CurlyQuotes,
    NonBreakingSpace,
}

fn find_typing_error(line: &str) -> Option<TypingError> {
    if line.contains(['“', '”', '‘', '’', '„']) && !line.contains('"') {
        Some(TypingError::CurlyQuotes)
    } else {
        line.contains('\u{a0}').then_some(TypingError::NonBreakingSpace)
    }
}
