//! Tracks the current faults, and logs each once when it is raised and once when it clears.

use std::collections::HashSet;

use super::event::Event;
use crate::diagnostics::{Diagnostic, DiagnosticKey, Fault};
use crate::identity::Renames;

/// The current faults of one zone or of the gateway, unique by [key](Diagnostic::to_key).
#[derive(Default)]
pub(crate) struct FaultSet(Vec<Fault>);

impl FaultSet {
    pub fn as_slice(&self) -> &[Fault] {
        &self.0
    }

    pub fn apply_renames(&mut self, renames: &Renames) {
        for fault in &mut self.0 {
            fault.apply_renames(renames);
        }
    }

    /// Replaces the set with `faults`, and appends an event for each key that was removed or added.
    pub fn replace(&mut self, mut faults: Vec<Fault>, zone: Option<&str>, events: &mut Vec<Event>) {
        if faults == self.0 {
            return;
        }
        let old_keys: HashSet<DiagnosticKey> = self.0.iter().map(Fault::to_key).collect();
        let mut new_keys = HashSet::new();
        faults.retain(|fault| new_keys.insert(fault.to_key()));
        for fault in self.0.drain(..).filter(|fault| !new_keys.contains(&fault.to_key())) {
            events.push(Event::FaultCleared { zone: zone.map(String::from), fault });
        }
        for fault in faults.iter().filter(|fault| !old_keys.contains(&fault.to_key())) {
            events.push(Event::FaultRaised { zone: zone.map(String::from), fault: fault.clone() });
        }
        self.0 = faults;
    }
}

/// The faults that belong to no zone.
#[derive(Default)]
pub(crate) struct GatewayFaults {
    /// Reported by the daemon about its config, workers and outputs.
    pub daemon: Vec<Fault>,
    /// These survive a restart, and last until a reset of all zones.
    pub latched: Vec<Fault>,
    current: FaultSet,
}

impl GatewayFaults {
    pub fn as_slice(&self) -> &[Fault] {
        self.current.as_slice()
    }

    pub fn apply_renames(&mut self, renames: &Renames) {
        for fault in self.daemon.iter_mut().chain(&mut self.latched) {
            fault.apply_renames(renames);
        }
        self.current.apply_renames(renames);
    }

    /// Adds `fault` to the latched faults. Returns `false` if it was already latched.
    pub fn latch_fault(&mut self, fault: Fault) -> bool {
        let is_duplicate = |latched: &Fault| match latched {
            Fault::Recorded(record) if !record.has_code() => record.text == fault.to_string(),
            _ => latched.to_key() == fault.to_key(),
        };
        if self.latched.iter().any(is_duplicate) {
            return false;
        }
        self.latched.push(fault);
        true
    }

    /// Recomputes the current faults from the daemon's, the latched ones and `panel_faults`.
    pub fn update_current(&mut self, panel_faults: impl Iterator<Item = Fault>, events: &mut Vec<Event>) {
        let faults = self.daemon.iter().chain(&self.latched).cloned().chain(panel_faults).collect();
        self.current.replace(faults, None, events);
    }
}
