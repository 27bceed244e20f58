use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The names of a port's nodes, shared with its reader. A rename replaces them without reopening the port, which
/// would reset most boards.
#[derive(Clone)]
pub struct NodeNames(Arc<Mutex<Vec<Arc<str>>>>);

impl NodeNames {
    pub fn new(names: &[String]) -> Self {
        let node_names = Self(Arc::default());
        node_names.replace_names(names);
        node_names
    }

    /// `names` must have the same length as before.
    pub(super) fn replace_names(&self, names: &[String]) {
        *self.lock_names() = names.iter().map(|name| name.as_str().into()).collect();
    }

    pub(super) fn get_name(&self, node_index: usize) -> Arc<str> {
        self.lock_names()[node_index].clone()
    }

    pub(super) fn list_names(&self) -> Vec<Arc<str>> {
        self.lock_names().clone()
    }

    fn lock_names(&self) -> MutexGuard<'_, Vec<Arc<str>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
