//! The configured labels for one node's unlabelled columns and non-standard names.

use emberwatch_quantities::Quantity;

use super::label_kind::LabelKind;
use super::syntax::ASSIGNMENT_CHARS;
use crate::label::{MatchKind, UnknownLabelError, parse_label};
use crate::normalize::normalize_name;

/// An invalid `columns` or `map` key of a node's configuration. A `column_number` starts at 1.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NodeMapError {
    #[error("in column {column_number} of `columns`, {cause}")]
    UnknownColumnLabel { column_number: usize, cause: UnknownLabelError },
    #[error("`columns` holds {quantity} twice; make column {column_number} \"ignore\"")]
    DuplicateQuantity { column_number: usize, quantity: Quantity },
    #[error("`map` has {name:?}; write the name as it is printed, without its `:` or `=`")]
    InvalidName { name: String },
    #[error("`map` has {name:?} twice, as letter case does not count; remove one")]
    DuplicateName { name: String },
    #[error("for {name:?} in `map`, {cause}")]
    UnknownNameLabel { name: String, cause: UnknownLabelError },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeMap {
    column_labels: Vec<String>,
    mapped_names: Vec<(String, LabelKind)>,
}

impl NodeMap {
    /// `columns` are the labels of the unlabelled columns, in order. `names` pairs each printed name with its label.
    /// A label may include any known unit, as in `temperature_f`, or be `ignore`.
    pub fn from_labels(columns: &[&str], names: &[(&str, &str)]) -> Result<Self, NodeMapError> {
        let mut map = Self::default();
        let mut used_quantities = Vec::new();
        for (&label, column_number) in columns.iter().zip(1..) {
            let kind =
                parse_target_label(label).map_err(|cause| NodeMapError::UnknownColumnLabel { column_number, cause })?;
            if let LabelKind::Measurement { quantity, .. } = kind {
                if used_quantities.contains(&quantity) {
                    return Err(NodeMapError::DuplicateQuantity { column_number, quantity });
                }
                used_quantities.push(quantity);
            }
            map.column_labels.push(label.to_owned());
        }
        for &(name, label) in names {
            let name = name.to_owned();
            if name.trim().is_empty() || name.contains(ASSIGNMENT_CHARS) {
                return Err(NodeMapError::InvalidName { name });
            }
            if map.find_mapped_kind(&name).is_some() {
                return Err(NodeMapError::DuplicateName { name });
            }
            match parse_target_label(label) {
                Ok(kind) => map.mapped_names.push((name, kind)),
                Err(cause) => return Err(NodeMapError::UnknownNameLabel { name, cause }),
            }
        }
        Ok(map)
    }

    pub(super) fn column_labels(&self) -> &[String] {
        &self.column_labels
    }

    /// Classifies a printed `label` by its mapping if it has one, and otherwise by the built-in names.
    pub(super) fn classify_label(&self, label: &str) -> LabelKind {
        self.find_mapped_kind(label).unwrap_or_else(|| LabelKind::from_label(label))
    }

    pub(super) fn is_ignored(&self, name: &str) -> bool {
        self.find_mapped_kind(name) == Some(LabelKind::Ignored)
    }

    pub(super) fn find_mapped_kind(&self, label: &str) -> Option<LabelKind> {
        self.mapped_names
            .iter()
            .find(|(name, _)| iter_significant_chars(name).eq(iter_significant_chars(label)))
            .map(|(_, kind)| *kind)
    }
}

/// Yields the characters of `name` in lower case, without whitespace.
fn iter_significant_chars(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| !c.is_whitespace()).flat_map(char::to_lowercase)
}

fn parse_target_label(label: &str) -> Result<LabelKind, UnknownLabelError> {
    match parse_label(&normalize_name(label)) {
        Some((quantity, unit)) => Ok(LabelKind::Measurement { quantity, unit, match_kind: MatchKind::Mapped }),
        None if label == "ignore" => Ok(LabelKind::Ignored),
        None => Err(UnknownLabelError { label: label.to_owned(), keywords: &["ignore"] }),
    }
}
