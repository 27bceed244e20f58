use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// This is a stored format: add variants only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EntityKind {
    Zone,
    Node,
    Output,
}

/// This is a stored format: add optional fields only.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rename {
    pub kind: EntityKind,
    pub from: String,
    pub to: String,
}

impl fmt::Display for Rename {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            EntityKind::Zone => "Zone",
            EntityKind::Node => "Node",
            EntityKind::Output => "Output",
        };
        write!(f, "{kind} {} renamed to {}", self.from, self.to)
    }
}

/// The renames of one config change. They apply simultaneously, so two names may be swapped.
#[derive(Default)]
pub(crate) struct Renames(pub Vec<Rename>);

impl Renames {
    /// Returns the new name of the entity that was called `old_name`. Returns `None` if that entity was removed and
    /// another was renamed to `old_name`, since the other must not inherit its state.
    pub fn get_new_name(&self, kind: EntityKind, old_name: &str) -> Option<String> {
        let iter_renames = || self.0.iter().filter(|rename| rename.kind == kind);
        match iter_renames().find(|rename| rename.from == old_name) {
            Some(rename) => Some(rename.to.clone()),
            None if iter_renames().any(|rename| rename.to == old_name) => None,
            None => Some(old_name.to_owned()),
        }
    }

    /// Renames the keys of `map`, and drops each entry for which [`Self::get_new_name`] is `None`.
    pub fn rename_keys<T>(&self, kind: EntityKind, map: &mut BTreeMap<String, T>) {
        let entries = std::mem::take(map).into_iter();
        *map = entries.filter_map(|(name, value)| Some((self.get_new_name(kind, &name)?, value))).collect();
    }

    /// Renames a zone in place. No zone is ever renamed to the name of a removed one, so this cannot fail.
    pub fn rename_zone(&self, name: &mut String) {
        if let Some(new_name) = self.get_new_name(EntityKind::Zone, name) {
            *name = new_name;
        }
    }
}
