//! A model of the state file: two preallocated slots, of which a write replaces the older.

use emberwatch_core::PersistentState;

use crate::oracle::Oracle;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DiskMode {
    Working,
    /// A write changes nothing.
    Failing,
    /// A write leaves half of its bytes.
    Tearing,
}

/// A saved state, with the oracle as it was at that time.
#[derive(Clone)]
pub struct Snapshot {
    json: Vec<u8>,
    pub saved_at: u64,
    pub oracle: Oracle,
}

pub struct Store {
    pub mode: DiskMode,
    /// The slot with the last complete write.
    current_slot: Option<Snapshot>,
    /// The other slot, if it holds a torn write.
    torn_slot: Option<Vec<u8>>,
    /// The latest state, until it has been written.
    pending: Option<Snapshot>,
}

impl Store {
    pub fn new() -> Self {
        Self { mode: DiskMode::Working, current_slot: None, torn_slot: None, pending: None }
    }

    pub fn save_state(&mut self, state: &PersistentState, oracle: &Oracle, now: u64) {
        self.pending =
            Some(Snapshot { json: serde_json::to_vec(state).unwrap(), saved_at: now, oracle: oracle.clone() });
    }

    /// Attempts the pending write, as the daemon does until it succeeds.
    pub fn write_pending(&mut self) {
        let Some(pending) = &self.pending else { return };
        match self.mode {
            DiskMode::Working => {
                self.current_slot = self.pending.take();
                self.torn_slot = None;
            }
            DiskMode::Failing => {}
            DiskMode::Tearing => self.torn_slot = Some(pending.json[..pending.json.len() / 2].to_vec()),
        }
    }

    /// Whether the latest state is on disk. Otherwise a start cannot be sure of its state.
    pub fn is_up_to_date(&self) -> bool {
        self.pending.is_none()
    }

    pub fn get_snapshot(&self) -> Option<&Snapshot> {
        self.current_slot.as_ref()
    }

    /// Returns the state of the newest slot that parses.
    pub fn load_state(&self) -> Option<PersistentState> {
        let mut slots = self.torn_slot.iter().chain(self.current_slot.as_ref().map(|snapshot| &snapshot.json));
        slots.find_map(|json| serde_json::from_slice(json).ok())
    }
}
