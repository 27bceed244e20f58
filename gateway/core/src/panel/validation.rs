//! Resolves the names in a command, and checks the command against the panel's state. Nothing here changes state.

use emberwatch_detect::State;
use emberwatch_quantities::{Millis, Quantity};

use super::command_error::{CommandError, NameKind};
use super::guards::{GuardViolation, GuardedAction, check_guard};
use super::outputs::Outputs;
use super::overrides::{Override, Overrides};
use super::zone::ZoneController;
use crate::diagnostics::Fault;

/// CO has no smell, so a silence during a CO alarm is shorter.
const MAX_CO_SILENCE: Millis = Millis::from_mins(5);
const MAX_NOTE_LENGTH: usize = 500;

pub(super) struct Validator<'a> {
    pub zones: &'a [ZoneController],
    pub outputs: &'a Outputs,
    pub overrides: &'a Overrides,
    pub gateway_faults: &'a [Fault],
}

/// An override that may be activated, with its names resolved.
pub(super) struct ValidOverride {
    pub target: Override,
    /// `None` if it does not expire.
    pub duration: Option<Millis>,
}

impl Validator<'_> {
    /// Returns the indices of the zones to reset: the one named `zone_name`, or all if that is `None`.
    pub fn validate_reset(&self, zone_name: Option<&str>) -> Result<Vec<usize>, CommandError> {
        let known_names = self.zones.iter().map(|zone| zone.name.as_str());
        let zone_name = zone_name.map(|name| resolve_name(NameKind::Zone, name, known_names)).transpose()?;
        let mut zone_indices = Vec::new();
        for (zone_index, zone) in self.zones.iter().enumerate() {
            if zone_name.as_ref().is_none_or(|name| zone.name == *name) {
                self.check_zone_can_reset(zone)?;
                zone_indices.push(zone_index);
            }
        }
        Ok(zone_indices)
    }

    /// Returns the index of the zone that `name` resolves to.
    pub fn resolve_zone_index(&self, name: &str) -> Result<usize, CommandError> {
        let name = resolve_name(NameKind::Zone, name, self.zones.iter().map(|zone| zone.name.as_str()))?;
        Ok(self.zones.iter().take_while(|zone| zone.name != name).count())
    }

    /// A zone that is still Critical would latch again at once, so not even `force` resets it.
    fn check_zone_can_reset(&self, zone: &ZoneController) -> Result<(), CommandError> {
        if zone.live.state == State::Critical && !self.overrides.is_zone_isolated(&zone.name) {
            return Err(CommandError::ResetAtCritical { zone: zone.name.clone(), reason: Box::new(zone.live.reason) });
        }
        Ok(())
    }

    /// Returns a violation for each of `zone_indices` that is latched and lacks evidence of clear air. Disabling a zone
    /// or putting it in test is an explicit override already, so an isolated zone has none.
    pub fn check_reset_guards(&self, zone_indices: &[usize], now: Millis) -> Vec<GuardViolation> {
        zone_indices
            .iter()
            .map(|zone_index| &self.zones[*zone_index])
            .filter(|zone| zone.latch().is_some() || zone.has_latched_node)
            .filter(|zone| !self.overrides.is_zone_isolated(&zone.name))
            .filter_map(|zone| check_guard(GuardedAction::Reset, zone, now))
            .collect()
    }

    /// Checks the guard on beginning the resolved `target`.
    pub fn check_begin_guard(&self, target: &Override, now: Millis) -> Option<GuardViolation> {
        let Override::Hush { zone } = target else { return None };
        check_guard(GuardedAction::Hush, self.find_zone(zone)?, now)
    }

    /// Checks the guard on ending the resolved `target`. Ending a test trips nothing while the zone is also disabled.
    pub fn check_end_guard(&self, target: &Override, now: Millis) -> Option<GuardViolation> {
        let Override::Test { zone } = target else { return None };
        if !self.overrides.contains(target) || self.overrides.contains(&Override::DisabledZone { zone: zone.clone() }) {
            return None;
        }
        check_guard(GuardedAction::EndTest, self.find_zone(zone)?, now)
    }

    fn find_zone(&self, name: &str) -> Option<&ZoneController> {
        self.zones.iter().find(|zone| zone.name == name)
    }

    /// Fails if the output named `output` is disabled or cannot be driven.
    pub fn check_output_can_be_tested(&self, output: &str) -> Result<(), CommandError> {
        if self.overrides.is_output_disabled(output) {
            return Err(CommandError::TestOfDisabledOutput { output: output.to_owned() });
        }
        match self.gateway_faults.iter().find(|fault| fault.is_output_failure(output)) {
            Some(fault) => {
                Err(CommandError::OutputTestFailed { output: output.to_owned(), fault: Box::new(fault.clone()) })
            }
            None => Ok(()),
        }
    }

    /// `seconds` is the requested duration, or `None` for the default.
    pub fn validate_override(&self, target: &Override, seconds: Option<u64>) -> Result<ValidOverride, CommandError> {
        let target = self.resolve_names(target)?;
        if let Some(zone) = target.zone().and_then(|name| self.find_zone(name)) {
            self.check_zone_allows_override(zone, &target)?;
        }
        if let Override::OutputTest { output } = &target {
            self.check_output_can_be_tested(output)?;
        }
        let duration = self.resolve_duration(&target, seconds)?;
        Ok(ValidOverride { target, duration })
    }

    fn check_zone_allows_override(&self, zone: &ZoneController, target: &Override) -> Result<(), CommandError> {
        let name = zone.name.clone();
        let state = zone.get_state(self.overrides);
        let is_critical = state == State::Critical || zone.live.is_unconfirmed;
        match target {
            Override::Hush { .. } if self.overrides.contains(target) => Err(CommandError::AlreadyHushed { zone: name }),
            Override::Hush { .. } if is_critical => Err(CommandError::HushAtCritical { zone: name }),
            Override::Hush { .. } if zone.sensors.has_high_co => Err(CommandError::HushAtHighCo { zone: name }),
            Override::Hush { .. } if zone.latch().is_some() => Err(CommandError::HushWhileLatched { zone: name }),
            Override::Cooking { .. } if is_critical => Err(CommandError::CookingAtCritical { zone: name }),
            Override::Cooking { .. } if zone.sensors.has_high_co => Err(CommandError::CookingAtHighCo { zone: name }),
            Override::Test { .. } if zone.get_alarm(self.overrides).is_active => {
                Err(CommandError::TestDuringAlarm { zone: name, state })
            }
            _ => Ok(()),
        }
    }

    fn resolve_duration(&self, target: &Override, seconds: Option<u64>) -> Result<Option<Millis>, CommandError> {
        let Some(limits) = target.get_duration_limits() else {
            return match seconds {
                None => Ok(None),
                Some(_) => Err(CommandError::DurationNotAllowed { target: target.clone() }),
            };
        };
        let has_co_alarm = || self.zones.iter().any(|zone| zone.get_alarm(self.overrides).hazards.co);
        let max = if *target == Override::Silence && has_co_alarm() { MAX_CO_SILENCE } else { limits.max };
        match seconds {
            None => Ok(Some(limits.default.min(max))),
            Some(seconds) if (1..=max.as_secs()).contains(&seconds) => Ok(Some(Millis::from_secs(seconds))),
            Some(seconds) => {
                Err(CommandError::DurationOutOfRange { target: target.clone(), seconds, max_seconds: max.as_secs() })
            }
        }
    }

    /// Returns `target` with its names spelt as in the config.
    pub fn resolve_names(&self, target: &Override) -> Result<Override, CommandError> {
        let output_configs = self.outputs.iter().map(|output| &output.config);
        let mut target = target.clone();
        match &mut target {
            Override::Silence => {}
            Override::Hush { zone }
            | Override::Cooking { zone }
            | Override::Test { zone }
            | Override::DisabledZone { zone } => {
                let known_names = self.zones.iter().filter(|zone| zone.is_configured()).map(|zone| zone.name.as_str());
                *zone = resolve_name(NameKind::Zone, zone, known_names)?;
            }
            Override::DisabledOutput { output } | Override::Trial { output } => {
                let alarm_outputs = output_configs.filter(|config| config.trigger.is_alarm());
                *output =
                    resolve_name(NameKind::AlarmOutput, output, alarm_outputs.map(|config| config.name.as_str()))?;
            }
            Override::OutputTest { output } => {
                *output = resolve_name(NameKind::Output, output, output_configs.map(|config| config.name.as_str()))?;
            }
            Override::DisabledNode { node, channel } => {
                let known_names = self.zones.iter().flat_map(|zone| &zone.node_names).map(String::as_str);
                *node = resolve_name(NameKind::Node, node, known_names)?;
                if let Some(channel) = channel {
                    *channel = resolve_name(NameKind::Channel, channel, Quantity::ALL.map(Quantity::name).into_iter())?;
                }
            }
        }
        Ok(target)
    }
}

/// Checks the length of an incident's `note`, and returns it with each control character replaced by a space.
pub(super) fn sanitize_note(note: &str) -> Result<String, CommandError> {
    let length = note.chars().count();
    if length > MAX_NOTE_LENGTH {
        return Err(CommandError::NoteTooLong { length, max_length: MAX_NOTE_LENGTH });
    }
    Ok(note.replace(char::is_control, " "))
}

/// Finds `name` in `known_names`: exactly if possible, and otherwise ignoring case and surrounding whitespace.
fn resolve_name<'a>(
    kind: NameKind,
    name: &str,
    known_names: impl Iterator<Item = &'a str>,
) -> Result<String, CommandError> {
    let known_names: Vec<&str> = known_names.collect();
    let normalize_name = |name: &str| name.trim().to_lowercase();
    let exact_match = known_names.iter().find(|known| **known == name);
    match exact_match.or_else(|| known_names.iter().find(|known| normalize_name(known) == normalize_name(name))) {
        Some(known) => Ok((*known).to_owned()),
        None => Err(CommandError::UnknownName {
            kind,
            name: name.to_owned(),
            known_names: known_names.into_iter().map(String::from).collect(),
        }),
    }
}
