//! Rule 5: which commands may and must be accepted, and the overrides that they begin and end.

use emberwatch_core::{Event, State};

use super::channel::{Channel, DAY, MINUTE, SECOND};
use super::records::{ZoneRecord, compute_timeout};
use super::{Cause, Expiry, Observation, Oracle};
use crate::air::Kind;
use crate::checks::{Check, CheckCounts, CheckResult, require};
use crate::device::Measurement;
use crate::operations::UserCommand;
use crate::site::{Id, Target};

impl Oracle {
    /// Checks the step's command against the state of the previous step, and applies it if it was accepted.
    pub(super) fn check_command(&mut self, observation: &Observation, counts: &mut CheckCounts) -> CheckResult {
        let events = observation.events;
        let has_event = |kind: &str| events.iter().any(|event| event.kind() == kind);
        let (command, force, is_accepted) = match &observation.cause {
            Cause::Command { command, force, actor, is_accepted } => {
                let is_logged = events.iter().any(|event| event.actor() == Some(actor));
                require!(counts, Check::CommandIsLoggedWithActor, is_logged, "no event names {actor}");
                (command, *force, *is_accepted)
            }
            Cause::Button { command } => {
                let is_rejection =
                    |event: &Event| event.kind() == "declined" && event.code() != Some("nothing_latched");
                (command, false, !events.iter().any(is_rejection))
            }
            Cause::Report { node_id, is_button_pressed: true, .. } if has_event("began") => {
                self.begin_override(Target::Hush(self.site.nodes[node_id].zone), None, observation.now);
                return Ok(());
            }
            _ => return Ok(()),
        };
        match command {
            UserCommand::Reset { zone } => self.check_reset(*zone, force, is_accepted, observation, counts)?,
            UserCommand::Begin { targets, seconds } => {
                for target in targets {
                    self.check_hush(*target, force, is_accepted, counts)?;
                }
                for target in targets.iter().filter(|_| is_accepted) {
                    self.begin_override(*target, *seconds, observation.now);
                }
            }
            UserCommand::End { target } if is_accepted => self.check_end(*target, force, observation, counts)?,
            UserCommand::End { .. } | UserCommand::Acknowledge | UserCommand::LabelIncident => {}
        }
        Ok(())
    }

    fn check_reset(
        &mut self,
        selected_zone: Option<Id>,
        force: bool,
        is_accepted: bool,
        observation: &Observation,
        counts: &mut CheckCounts,
    ) -> CheckResult {
        let now = observation.now;
        let zone_ids: Vec<Id> =
            self.iter_zone_ids().filter(|id| selected_zone.is_none_or(|zone| zone == *id)).collect();
        for &zone_id in &zone_ids {
            let zone = &self.zones[&zone_id];
            if !zone.must_be_latched() || self.is_isolated(zone_id) || self.may_show_clear_air(zone_id) {
                continue;
            }
            if !force || zone.get_live_state() == State::Critical {
                require!(counts, Check::ResetNeedsEvidence, !is_accepted, "zone {zone_id} was reset without evidence");
            } else if is_accepted {
                let is_override = |event: &Event| event.kind() == "forced" && event.zone() == Some(&zone.name);
                let is_logged = observation.events.iter().any(is_override);
                require!(counts, Check::ForcedResetIsLogged, is_logged, "zone {zone_id} has no `forced` event");
            }
        }
        let has_latch = zone_ids.iter().any(|zone_id| self.zones[zone_id].must_be_latched());
        if has_latch && zone_ids.iter().all(|zone_id| self.must_show_clear_air(*zone_id, now)) {
            require!(counts, Check::ResetInClearAirIsAccepted, is_accepted, "zones {zone_ids:?} were not reset");
        }
        if is_accepted {
            self.has_latched_fault &= selected_zone.is_some();
            for zone_id in zone_ids {
                self.reset_zone(zone_id, now);
            }
        }
        Ok(())
    }

    fn reset_zone(&mut self, zone_id: Id, now: u64) {
        let zone = self.zones.get_mut(&zone_id).unwrap();
        *zone = ZoneRecord {
            name: zone.name.clone(),
            previous: zone.previous.take(),
            last_constant_model_at: zone.last_constant_model_at,
            last_reset_at: Some(now),
            ..ZoneRecord::default()
        };
        for (node_id, node) in self.site.iter_zone_nodes(zone_id) {
            self.nodes.get_mut(&node_id).unwrap().forget_unlisted_sensors(node);
        }
    }

    fn may_show_clear_air(&self, zone_id: Id) -> bool {
        let shows_sign = |channel: &Channel| {
            let min_level = if channel.sensor.kind() == Kind::Smoke { 1.0 } else { 0.0 };
            matches!(channel.last_measurement, Some(Measurement::Level(_)))
                && channel.above_sign.count >= 3
                && channel.above_sign.min_level >= min_level
        };
        let zone = &self.zones[&zone_id];
        zone.get_live_state() < State::Warning
            && !zone.has_removed_sensor
            && self.has_all_sensors(zone_id)
            && self.iter_valid_channels(zone_id).all(|channel| channel.sample_count >= 3 && !shows_sign(channel))
    }

    fn must_show_clear_air(&self, zone_id: Id, now: u64) -> bool {
        let is_clean = |channel: &Channel| {
            channel.continuous.count >= 5
                && channel.level == channel.sensor.kind().get_clean_level()
                && !channel.had_recent_glitch(now)
        };
        let zone = &self.zones[&zone_id];
        zone.get_live_state() == State::Normal
            && zone.complete_since.is_some()
            && !zone.may_have_removed_sensor
            && self.iter_valid_channels(zone_id).all(is_clean)
    }

    fn check_hush(&self, target: Target, force: bool, is_accepted: bool, counts: &mut CheckCounts) -> CheckResult {
        let Target::Hush(zone_id) = target else { return Ok(()) };
        let zone = &self.zones[&zone_id];
        let is_dangerous = zone.must_be_latched() || self.has_high_co(zone_id);
        if is_dangerous || (!force && self.iter_valid_channels(zone_id).next().is_none()) {
            require!(counts, Check::HushNeedsEvidence, !is_accepted, "zone {zone_id} was hushed");
        }
        Ok(())
    }

    fn check_end(
        &mut self,
        target: Target,
        force: bool,
        observation: &Observation,
        counts: &mut CheckCounts,
    ) -> CheckResult {
        let was_active = self.overrides.remove(&target).is_some();
        match target {
            Target::Test(zone_id) if was_active && !force && !self.is_isolated(zone_id) => {
                let name = self.get_zone_name(zone_id);
                let status = observation.status.zones.iter().find(|zone| zone.name == name).unwrap();
                let is_clear = status.live_state < State::Warning && self.iter_valid_channels(zone_id).next().is_some();
                require!(counts, Check::EndOfTestNeedsEvidence, is_clear, "zone {zone_id} is {}", status.live_state);
            }
            Target::DisabledNode(node_id, None) => {
                self.overrides.retain(|target, _| !matches!(target, Target::DisabledNode(id, _) if *id == node_id));
            }
            _ => {}
        }
        Ok(())
    }

    /// The default and maximum durations are those of the manual.
    fn begin_override(&mut self, target: Target, seconds: Option<u64>, now: u64) {
        let has_co_alarm = self.zones.values().any(|zone| zone.latched_hazards.co);
        let (default, max) = match target {
            Target::Silence if has_co_alarm => (5 * MINUTE, 5 * MINUTE),
            Target::Silence => (10 * MINUTE, 30 * MINUTE),
            Target::Hush(_) => (10 * MINUTE, 10 * MINUTE),
            Target::Test(_) => (30 * MINUTE, 240 * MINUTE),
            Target::DisabledZone(_) | Target::DisabledOutput(_) => (60 * MINUTE, DAY),
            Target::Trial(_) => (14 * DAY, 90 * DAY),
            Target::OutputTest(_) => (5 * SECOND, MINUTE),
            Target::DisabledNode(..) => (u64::MAX, u64::MAX),
        };
        let expires_at = now.saturating_add(seconds.map_or(default, |seconds| seconds.saturating_mul(SECOND)).min(max));
        self.overrides.insert(target, Expiry { earliest: expires_at, latest: expires_at });
        if let Target::DisabledNode(node_id, sensor) = target {
            let timeout = compute_timeout(&self.site.nodes[&node_id]);
            let channels = self.nodes.get_mut(&node_id).unwrap().channels.iter_mut();
            for channel in channels.filter(|channel| sensor.is_none_or(|sensor| sensor == channel.sensor)) {
                channel.reset_history(timeout);
            }
        }
    }

    /// Checks that the status shows exactly the overrides that are due, and forgets those that have ended.
    pub(super) fn check_overrides(&mut self, observation: &Observation, counts: &mut CheckCounts) -> CheckResult {
        let shown = &observation.status.overrides;
        let check = Check::OverrideLastsItsDuration;
        for (target, expiry) in std::mem::take(&mut self.overrides) {
            let expected = self.site.to_override(target).unwrap();
            // These suppress an alarm or trip an output, so an early end is safe.
            let may_end_early = matches!(target, Target::Silence | Target::Hush(_) | Target::OutputTest(_));
            if shown.iter().any(|active| active.target == expected) {
                require!(counts, check, observation.now < expiry.latest, "{target:?} has not expired");
                self.overrides.insert(target, expiry);
            } else if !may_end_early {
                require!(counts, check, observation.now >= expiry.earliest, "{target:?} has ended early");
            }
        }
        if shown.len() != self.overrides.len() {
            require!(counts, check, false, "the status shows an override that no command began: {shown:?}");
        }
        Ok(())
    }
}
