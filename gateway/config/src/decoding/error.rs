use std::fmt;

use emberwatch_formats::find_closest_match;
use serde::de::{self, Expected, Unexpected};

/// Pairs of a word that people write and the name that they mean, where the spellings are too different to match.
const SYNONYMS: [(&str, &str); 9] = [
    ("port", "serial"),
    ("device", "serial"),
    ("room", "zone"),
    ("pin", "gpio"),
    ("path", "file"),
    ("trigger", "on"),
    ("port", "listen"),
    ("bind", "listen"),
    ("alarm", "critical"),
];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TomlError {
    /// `description` is the TOML parser's, which does not quote the input.
    #[error("{description}")]
    Syntax { description: String },
    /// `key` is the innermost key on the path to the rejected value, and is empty for the document itself.
    #[error(fmt = format_decode_error)]
    Decode { key: String, cause: DecodeError },
}

fn format_decode_error(key: &str, cause: &DecodeError, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
    match cause {
        DecodeError::UnknownKey { .. } | DecodeError::UnknownVariant { .. } | DecodeError::MissingKey { .. } => {
            write!(formatter, "{cause}")
        }
        _ => write!(formatter, "`{key}` {cause}"),
    }
}

/// A value that does not fit its Rust type. The variants for a wrong type omit the value, which may be a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("unknown key `{key}`; {}", format_alternatives(key, expected))]
    UnknownKey { key: String, expected: &'static [&'static str] },
    #[error("unknown value `{value}`; {}", format_alternatives(value, expected))]
    UnknownVariant { value: String, expected: &'static [&'static str] },
    #[error("`{key}` is missing; add it to this section")]
    MissingKey { key: &'static str },
    #[error("must be {expected}, not {actual}{}", get_quoting_hint(*expected, *actual))]
    WrongType { expected: ValueType, actual: ValueType },
    #[error("must be from {min} to {max}, not {value}")]
    OutOfRange { value: i128, min: i64, max: u64 },
    #[error("must not be 0")]
    Zero,
    #[error("is a number that is too large to represent")]
    Overflow,
    /// `expected` is the description that the type's `Deserialize` implementation gives.
    #[error("must be {expected}")]
    UnexpectedValue { expected: String },
    /// `reason` comes from the type's `Deserialize` implementation.
    #[error("is not valid: {reason}")]
    Rejected { reason: String },
}

impl de::Error for DecodeError {
    fn custom<T: fmt::Display>(reason: T) -> Self {
        Self::Rejected { reason: reason.to_string() }
    }

    fn invalid_type(_actual: Unexpected, expected: &dyn Expected) -> Self {
        Self::UnexpectedValue { expected: expected.to_string() }
    }

    fn invalid_value(actual: Unexpected, expected: &dyn Expected) -> Self {
        match actual {
            Unexpected::Signed(0) | Unexpected::Unsigned(0) => Self::Zero,
            _ => Self::UnexpectedValue { expected: expected.to_string() },
        }
    }

    fn unknown_variant(value: &str, expected: &'static [&'static str]) -> Self {
        Self::UnknownVariant { value: value.to_owned(), expected }
    }

    fn unknown_field(key: &str, expected: &'static [&'static str]) -> Self {
        Self::UnknownKey { key: key.to_owned(), expected }
    }

    fn missing_field(key: &'static str) -> Self {
        Self::MissingKey { key }
    }
}

/// The type of a TOML value. Its `Display` uses an installer's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueType {
    String,
    Integer,
    Float,
    Boolean,
    Datetime,
    Array,
    Table,
}

impl fmt::Display for ValueType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::String => "text",
            Self::Integer => "a whole number",
            Self::Float => "a decimal number",
            Self::Boolean => "true or false",
            Self::Datetime => "a date",
            Self::Array => "a list",
            Self::Table => "a table",
        })
    }
}

/// Returns the element of `candidates` that the unknown `name` most probably means, by synonym or else by spelling.
pub(crate) fn suggest_name(name: &str, candidates: &[&'static str]) -> Option<&'static str> {
    let synonym = SYNONYMS.iter().find(|(word, meaning)| *word == name && candidates.contains(meaning));
    synonym.map(|(_, meaning)| *meaning).or_else(|| find_closest_match(name, candidates.iter().copied()))
}

fn format_alternatives(name: &str, candidates: &[&'static str]) -> String {
    match suggest_name(name, candidates) {
        Some(suggestion) => format!("did you mean `{suggestion}`?"),
        None => format!("here you can use {}", candidates.join(", ")),
    }
}

fn get_quoting_hint(expected: ValueType, actual: ValueType) -> &'static str {
    use ValueType::{Array, Boolean, Datetime, Float, Integer, String};
    match (expected, actual) {
        (Integer | Float | Boolean, String) => "; write a number, true or false without quotes",
        (String, Integer | Float | Boolean | Datetime) => "; text goes in quotes",
        (Array, String | Integer | Float) => "; a list goes in square brackets",
        _ => "",
    }
}

impl crate::text_file::ParseError for TomlError {}
