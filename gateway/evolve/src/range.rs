//! Range validation of numeric settings.

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("`{key}` must be from {min} to {max}, but is {value}")]
pub struct RangeError {
    /// The setting's key, as spelt in the settings file.
    pub key: String,
    pub value: f64,
    pub min: f64,
    pub max: f64,
}

/// Checks that `value` is in `min..=max`. NaN is out of range.
pub fn validate_range(key: &str, value: f64, min: f64, max: f64) -> Result<(), RangeError> {
    if (min..=max).contains(&value) { Ok(()) } else { Err(RangeError { key: key.to_owned(), value, min, max }) }
}
