//! The gateway's own faults, and the level of every output.

use std::collections::BTreeMap;

use emberwatch_core::{Diagnostic, InputRole, State, Trigger};

use super::channel::SECOND;
use super::records::ZoneSnapshot;
use super::{Cause, Observation, Oracle};
use crate::checks::{Check, CheckCounts, CheckResult, require};
use crate::site::{INPUTS, Id, Output, Target};

impl Oracle {
    pub(super) fn check_gateway_faults(&mut self, observation: &Observation, counts: &mut CheckCounts) -> CheckResult {
        let status = observation.status;
        if let Cause::Report { node_id, is_node_latched: true, .. } = observation.cause {
            // A node's own alarm is a fault, unless its zone shows it already or a reset is on its way to the node.
            let may_be_resetting = |at: u64| observation.now - at < 10 * SECOND;
            let is_reset_recent = self.zones.values().any(|zone| zone.last_reset_at.is_some_and(may_be_resetting));
            let zone = self.zones[&self.site.nodes[&node_id].zone].previous.as_ref().unwrap();
            let may_have_been_critical = zone.state == State::Critical || zone.is_isolated;
            self.has_latched_fault |= !is_reset_recent && !may_have_been_critical;
        }
        if self.has_latched_fault {
            let is_uncertain = matches!(observation.cause, Cause::Start { is_certain: false, .. });
            let check = if is_uncertain { Check::UncertainStartIsFault } else { Check::LatchedFaultStays };
            require!(counts, check, status.awaits_reset && !status.faults.is_empty(), "no latched fault is shown");
        }
        self.has_latched_fault = status.awaits_reset;

        let is_input_active =
            |role| INPUTS.iter().zip(self.input_levels).any(|(input, level)| input.1 == role && level == Some(true));
        let faults = [
            ("config_reload_failed", self.has_bad_config),
            ("worker_failed", self.failed_output.is_some()),
            ("mains_failed", is_input_active(InputRole::MainsFail)),
            ("battery_low", is_input_active(InputRole::BatteryLow)),
        ];
        for (code, is_expected) in faults {
            let is_shown = status.faults.iter().any(|fault| fault.code() == code);
            if is_shown || is_expected {
                require!(
                    counts,
                    Check::GatewayFaultIsShown,
                    is_shown == is_expected,
                    "{code} has is_shown = {is_shown}"
                );
            }
        }
        Ok(())
    }

    pub(super) fn check_outputs(&mut self, observation: &Observation, counts: &mut CheckCounts) -> CheckResult {
        self.output_levels.clear();
        for (&output_id, output) in &self.site.outputs {
            let is_in_test = self.is_active(Target::OutputTest(output_id));
            let (check, expected) = if output.trigger == Trigger::Fault {
                let is_healthy = observation.status.faults.is_empty() && self.is_fully_monitored(output);
                (Check::FaultOutputLevel, is_healthy && !is_in_test)
            } else {
                let is_enabled = !self.is_active(Target::DisabledOutput(output_id));
                let is_alarming = is_enabled && self.is_alarming(output_id, output);
                self.output_levels.insert(output_id, is_alarming);
                let check = match is_alarming && observation.is_write_pending {
                    true => Check::AlarmOutputNeedsNoDisk,
                    false => Check::AlarmOutputLevel,
                };
                (check, is_alarming || (is_enabled && is_in_test))
            };
            let level = observation.output_levels.get(&output_id);
            require!(counts, check, level == Some(&expected), "{output:?} has level {level:?}");
        }
        Ok(())
    }

    /// A clean stop drops the fault output, and leaves each alarm on its outputs.
    pub fn check_stopped_outputs(&self, levels: &BTreeMap<Id, bool>, counts: &mut CheckCounts) -> CheckResult {
        for (output_id, level) in levels {
            let expected = self.output_levels.get(output_id) == Some(&true);
            require!(counts, Check::StopDropsOnlyFaultOutput, *level == expected, "output {output_id} is {level}");
        }
        Ok(())
    }

    /// A latched zone that has left the config drives every output.
    fn iter_followed_zones(&self, output: &Output) -> impl Iterator<Item = (Id, &ZoneSnapshot)> {
        let is_followed =
            |id: Id| output.zone.is_none_or(|zone_id| zone_id == id) || !self.site.zones.contains_key(&id);
        let zones = self.zones.iter().filter(move |(id, _)| is_followed(**id));
        zones.map(|(id, zone)| (*id, zone.previous.as_ref().unwrap()))
    }

    fn is_fully_monitored(&self, output: &Output) -> bool {
        !self.overrides.keys().any(|target| matches!(target, Target::DisabledOutput(_)))
            && self.iter_followed_zones(output).all(|(_, zone)| !zone.has_faults && !zone.is_isolated)
    }

    fn is_alarming(&self, output_id: Id, output: &Output) -> bool {
        if output.is_sounder && self.is_active(Target::Silence) {
            return false;
        }
        let is_on_trial = self.is_active(Target::Trial(output_id));
        self.iter_followed_zones(output).any(|(zone_id, zone)| {
            let hazards = zone.alarm.hazards;
            let is_co_unheard = hazards.co && !self.has_working_co_output(zone_id);
            match output.trigger {
                Trigger::Watch | Trigger::Warning if is_on_trial => hazards.fire_limit || hazards.co,
                Trigger::Watch => zone.alarm.is_active || (zone.state >= State::Watch && !zone.is_isolated),
                Trigger::Warning => zone.alarm.is_active,
                Trigger::Critical if !is_on_trial => hazards.fire || is_co_unheard,
                Trigger::Critical | Trigger::Limit => hazards.fire_limit || is_co_unheard,
                _ => hazards.co,
            }
        })
    }

    fn has_working_co_output(&self, zone_id: Id) -> bool {
        self.site.outputs.iter().any(|(output_id, output)| {
            output.trigger == Trigger::Co
                && self.failed_output != Some(*output_id)
                && !self.is_active(Target::DisabledOutput(*output_id))
                && self.iter_followed_zones(output).any(|(id, _)| id == zone_id)
        })
    }
}
