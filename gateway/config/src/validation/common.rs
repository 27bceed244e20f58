//! Rules that apply to several sections.

use std::collections::HashSet;
use std::hash::Hash;
use std::path::PathBuf;

use toml::Spanned;

use super::error::{ValidationError, ValidationResult};
use super::limits::MAX_NAME_LENGTH;

pub(super) fn validate_name(key: &'static str, name: &Spanned<String>) -> ValidationResult {
    let text = name.get_ref();
    if text.trim().is_empty() || text.chars().count() > MAX_NAME_LENGTH || text.contains(char::is_control) {
        return Err(ValidationError::InvalidName { key }.locate_at(name));
    }
    Ok(())
}

pub(super) fn validate_path(key: &'static str, path: &Spanned<PathBuf>) -> ValidationResult {
    if path.get_ref().as_os_str().is_empty() || path.get_ref().starts_with("~") {
        return Err(ValidationError::InvalidPath { key, path: path.get_ref().clone() }.locate_at(path));
    }
    Ok(())
}

/// Fails with `create_error(value)` at the first of `values` that equals an earlier one.
pub(super) fn validate_unique<'a, T: Clone + Eq + Hash + 'a>(
    values: impl IntoIterator<Item = &'a Spanned<T>>,
    create_error: impl FnOnce(T) -> ValidationError,
) -> ValidationResult {
    let mut seen = HashSet::new();
    match values.into_iter().find(|value| !seen.insert(value.get_ref())) {
        Some(duplicate) => Err(create_error(duplicate.get_ref().clone()).locate_at(duplicate)),
        None => Ok(()),
    }
}

/// Fails if two entries of `section` have the same value for `key`.
pub(super) fn validate_unique_key<'a>(
    section: &'static str,
    key: &'static str,
    values: impl IntoIterator<Item = &'a Spanned<String>>,
) -> ValidationResult {
    validate_unique(values, |value| ValidationError::DuplicateValue { section, key, value })
}
