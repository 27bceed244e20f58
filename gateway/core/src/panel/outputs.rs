//! Derives each output's level from the zones' alarms, the overrides and the faults.

use std::collections::BTreeMap;

use emberwatch_detect::{Hazards, Pattern};
use emberwatch_quantities::Millis;

use super::event::Event;
use super::inhibit_reason::InhibitReason;
use super::overrides::{Override, Overrides};
use super::zone::{Alarm, ZoneController};
use crate::config::{OutputConfig, Trigger};
use crate::diagnostics::Fault;
use crate::identity::{EntityKind, Renames};

/// What an output should do, before its pattern is applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OutputRequest {
    Off,
    On,
    /// The trigger is active, but an override keeps the output off.
    Inhibited(InhibitReason),
}

/// All the state on which the output requests depend.
pub(super) struct OutputConditions<'a> {
    pub zones: &'a [ZoneController],
    pub overrides: &'a Overrides,
    pub gateway_faults: &'a [Fault],
    pub is_stopped: bool,
}

/// A zone at Watch or above, as seen by the outputs.
struct ZoneAlarm {
    zone_index: usize,
    /// Inactive at Watch.
    alarm: Alarm,
    /// No working CO output follows the zone, so its CO alarm drives the fire outputs instead of going unheard.
    lacks_co_output: bool,
}

impl ZoneAlarm {
    fn activates_trigger(&self, trigger: Trigger) -> bool {
        let Hazards { fire, fire_limit, co } = self.alarm.hazards;
        match trigger {
            Trigger::Watch => true,
            Trigger::Warning => self.alarm.is_active,
            Trigger::Critical => fire || (co && self.lacks_co_output),
            Trigger::Limit => fire_limit || (co && self.lacks_co_output),
            Trigger::Co => co,
            Trigger::SmokeAlarm | Trigger::Fault | Trigger::Heartbeat => false,
        }
    }

    /// Whether the part of the alarm that a fixed limit raised activates `trigger`.
    fn activates_trigger_by_limit(&self, trigger: Trigger) -> bool {
        let alarm = self.alarm.to_limits_only();
        alarm.is_active && Self { alarm, ..*self }.activates_trigger(trigger)
    }
}

pub(crate) struct Output {
    pub config: OutputConfig,
    /// `None` until the first update.
    pub request: Option<OutputRequest>,
    /// When `request` last changed, which is the start of the pattern.
    requested_at: Millis,
    /// The zones that drive the output, in ascending order.
    zone_indices: Vec<usize>,
    /// The level last passed to the daemon.
    level: Option<bool>,
}

impl Output {
    fn follows_zone(&self, zone_index: usize) -> bool {
        self.zone_indices.binary_search(&zone_index).is_ok()
    }

    fn is_operational(&self, conditions: &OutputConditions) -> bool {
        let name = &self.config.name;
        !conditions.overrides.is_output_disabled(name)
            && !conditions.gateway_faults.iter().any(|fault| fault.is_output_failure(name))
    }

    fn compute_request(&self, alarms: &[ZoneAlarm], conditions: &OutputConditions) -> OutputRequest {
        let OutputConfig { name, trigger, is_sounder, .. } = &self.config;
        let overrides = conditions.overrides;
        if overrides.is_output_in_test(name) && !overrides.is_output_disabled(name) && !conditions.is_stopped {
            // A test moves the output to its signalling level, which is off for a fault or heartbeat output.
            return if trigger.is_alarm() { OutputRequest::On } else { OutputRequest::Off };
        }
        let iter_alarms = || alarms.iter().filter(|alarm| self.follows_zone(alarm.zone_index));
        let is_triggered = match trigger {
            Trigger::Heartbeat => !conditions.is_stopped,
            Trigger::Fault => self.is_fault_free(conditions),
            Trigger::SmokeAlarm => {
                self.zone_indices.iter().any(|index| conditions.zones[*index].has_conventional_alarm(overrides))
            }
            _ => iter_alarms().any(|alarm| alarm.activates_trigger(*trigger)),
        };
        let is_triggered_by_limit = || iter_alarms().any(|alarm| alarm.activates_trigger_by_limit(*trigger));
        if !is_triggered {
            OutputRequest::Off
        } else if overrides.is_output_disabled(name) {
            OutputRequest::Inhibited(InhibitReason::Disabled)
        } else if overrides.is_output_on_trial(name) && !is_triggered_by_limit() {
            OutputRequest::Inhibited(InhibitReason::Trial)
        } else if *is_sounder && overrides.contains(&Override::Silence) {
            OutputRequest::Inhibited(InhibitReason::Silenced)
        } else {
            OutputRequest::On
        }
    }

    /// The condition that keeps a `fault` output energised.
    fn is_fault_free(&self, conditions: &OutputConditions) -> bool {
        let OutputConditions { zones, overrides, gateway_faults, is_stopped } = conditions;
        !is_stopped
            && gateway_faults.is_empty()
            && !overrides.is_any_output_disabled()
            && self.zone_indices.iter().all(|zone_index| zones[*zone_index].is_fully_monitored(overrides))
    }

    /// Returns the level at `time`, and the time of the pattern's next edge.
    fn compute_level(&self, time: Millis) -> (bool, Millis) {
        if self.request != Some(OutputRequest::On) {
            return (false, Millis::NEVER);
        }
        let pattern = if self.config.trigger == Trigger::Heartbeat { Pattern::Heartbeat } else { self.config.pattern };
        let (level, remaining) = pattern.get_level_at(time - self.requested_at);
        (level, time + remaining)
    }
}

/// All outputs, in the order of the config.
#[derive(Default)]
pub(crate) struct Outputs(Vec<Output>);

impl Outputs {
    /// Each output that remains keeps its request and the phase of its pattern. Every level is set again.
    pub(super) fn apply_config(&mut self, configs: Vec<OutputConfig>, zones: &[ZoneController], renames: &Renames) {
        let mut old_outputs: BTreeMap<String, Output> =
            self.0.drain(..).map(|output| (output.config.name.clone(), output)).collect();
        renames.rename_keys(EntityKind::Output, &mut old_outputs);
        let create_output = |config: OutputConfig| {
            // The outputs of a latched zone that was removed from the config are unknown, so it drives all of them.
            let follows_zone = |zone: &ZoneController| {
                config.zones.is_empty() || config.zones.contains(&zone.name) || !zone.is_configured()
            };
            let old_output = old_outputs.get(&config.name);
            Output {
                request: old_output.and_then(|output| output.request),
                requested_at: old_output.map_or(Millis::ZERO, |output| output.requested_at),
                zone_indices: (0..zones.len()).filter(|zone_index| follows_zone(&zones[*zone_index])).collect(),
                level: None,
                config,
            }
        };
        self.0 = configs.into_iter().map(create_output).collect();
    }

    pub fn iter(&self) -> impl Iterator<Item = &Output> {
        self.0.iter()
    }

    pub(super) fn has_smoke_alarm_sounder(&self, zone_index: usize) -> bool {
        self.iter().any(|output| {
            output.config.trigger == Trigger::SmokeAlarm && output.config.is_sounder && output.follows_zone(zone_index)
        })
    }

    /// Recomputes every request from `conditions`, and appends an event for each that changed.
    pub(super) fn update_requests(&mut self, conditions: &OutputConditions, now: Millis, events: &mut Vec<Event>) {
        let alarms = self.collect_alarms(conditions);
        for output in &mut self.0 {
            let request = output.compute_request(&alarms, conditions);
            if output.request.replace(request) != Some(request) {
                output.requested_at = now;
                let name = output.config.name.clone();
                events.push(match request {
                    OutputRequest::Inhibited(reason) => Event::OutputInhibited { name, reason },
                    OutputRequest::On => Event::Output { name, energised: true },
                    OutputRequest::Off => Event::Output { name, energised: false },
                });
            }
        }
    }

    fn collect_alarms(&self, conditions: &OutputConditions) -> Vec<ZoneAlarm> {
        let has_co_output = |zone_index| {
            self.iter().any(|output| {
                output.config.trigger == Trigger::Co
                    && output.follows_zone(zone_index)
                    && output.is_operational(conditions)
            })
        };
        let mut alarms = Vec::new();
        for (zone_index, zone) in conditions.zones.iter().enumerate() {
            if zone.is_elevated(conditions.overrides) {
                let alarm = zone.get_alarm(conditions.overrides);
                let lacks_co_output = alarm.hazards.co && !has_co_output(zone_index);
                alarms.push(ZoneAlarm { zone_index, alarm, lacks_co_output });
            }
        }
        alarms
    }

    /// Returns the index and new level of each output whose level differs from the one last returned. Once
    /// `is_stopped`, a pulsed output stays on, whatever the phase of its pattern.
    pub(super) fn take_level_changes(&mut self, is_stopped: bool, now: Millis) -> Vec<(usize, bool)> {
        let mut changes = Vec::new();
        for (output_index, output) in self.0.iter_mut().enumerate() {
            let (level, _) = output.compute_level(if is_stopped { output.requested_at } else { now });
            if output.level.replace(level) != Some(level) {
                changes.push((output_index, level));
            }
        }
        changes
    }

    /// Returns the earliest time at which a pattern changes a level, which is `now` if a change is overdue.
    pub fn get_next_edge(&self, now: Millis) -> Millis {
        let get_edge = |output: &Output| {
            let (level, next_edge) = output.compute_level(now);
            if output.level == Some(level) { next_edge } else { now }
        };
        self.iter().map(get_edge).min().unwrap_or(Millis::NEVER)
    }
}
