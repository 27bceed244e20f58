//! Rule 5: the latch and the held Warning, and what a change from one step to the next requires.

use emberwatch_core::{Hazards, State, ZoneStatus};

use super::channel::SECOND;
use super::records::{Alarm, ZoneSnapshot};
use super::{Cause, Observation, Oracle};
use crate::air::Kind;
use crate::checks::{Check, CheckCounts, CheckResult, Violation, require};
use crate::device::Measurement;
use crate::site::{Id, Target};

/// A held Warning ends once all sensors have been back for this long.
const RECOVERY_PERIOD: u64 = 30 * SECOND;

fn contains_hazards(all: Hazards, subset: Hazards) -> bool {
    all.fire >= subset.fire && all.fire_limit >= subset.fire_limit && all.co >= subset.co
}

impl Oracle {
    /// Returns the alarm that the zone's outputs must show.
    pub(super) fn check_latch(
        &mut self,
        zone_id: Id,
        status: &ZoneStatus,
        has_lost_channel: bool,
        observation: &Observation,
        counts: &mut CheckCounts,
    ) -> Result<Alarm, Violation> {
        self.check_held_warning(zone_id, status, has_lost_channel, observation.now, counts)?;
        let is_isolated = self.is_isolated(zone_id);
        let is_hushed = self.is_active(Target::Hush(zone_id));
        let zone = self.zones.get_mut(&zone_id).unwrap();
        let was_critical = zone.is_critical();
        if status.live_state == State::Critical && !is_isolated {
            let is_valid =
                status.hazards != Hazards::default() && contains_hazards(status.hazards, zone.latched_hazards);
            require!(counts, Check::CriticalStaysLatched, is_valid, "zone {zone_id} has {:?}", status.hazards);
            zone.latched_hazards = status.hazards;
        }
        if zone.is_critical() {
            let is_start = matches!(observation.cause, Cause::Start { .. });
            let check =
                if is_start && was_critical { Check::LatchSurvivesRestart } else { Check::CriticalStaysLatched };
            let is_latched = status.latched && contains_hazards(status.effective_hazards, zone.latched_hazards);
            require!(counts, check, is_latched, "zone {zone_id} has lost its latch of {:?}", zone.latched_hazards);
        }
        zone.may_be_latched |= status.live_state >= State::Warning;
        if status.latched {
            require!(counts, Check::LatchHasCause, zone.may_be_latched, "zone {zone_id} is latched without an alarm");
            // An isolation can expire in the tick before a report, and the report can then lower the live state.
            zone.latched_hazards = status.effective_hazards;
        }

        let live_state =
            if is_hushed && status.live_state == State::Warning { State::Watch } else { status.live_state };
        let latch_state = match (zone.is_critical(), status.latched) {
            (true, _) => State::Critical,
            (false, true) => State::Warning,
            (false, false) => State::Normal,
        };
        let expected = live_state.max(latch_state);
        let is_shown = status.state == expected && status.isolated == is_isolated;
        require!(
            counts,
            Check::DisplayedState,
            is_shown,
            "zone {zone_id} must be {expected}, isolated = {is_isolated}"
        );
        let is_active = status.latched || (live_state >= State::Warning && !is_isolated);
        Ok(Alarm { is_active, hazards: zone.latched_hazards })
    }

    fn check_held_warning(
        &mut self,
        zone_id: Id,
        status: &ZoneStatus,
        has_lost_channel: bool,
        now: u64,
        counts: &mut CheckCounts,
    ) -> CheckResult {
        let has_all_sensors = self.has_all_sensors(zone_id);
        let has_three_samples = self.iter_valid_channels(zone_id).all(|channel| channel.sample_count >= 3);
        let are_sensors_settled =
            self.iter_valid_channels(zone_id).all(|channel| channel.continuous.has_lasted(5, RECOVERY_PERIOD));
        let is_isolated = self.is_isolated(zone_id);
        let zone = self.zones.get_mut(&zone_id).unwrap();
        if has_lost_channel && !is_isolated {
            zone.hold_live_warning();
        }
        if has_lost_channel || !has_all_sensors {
            zone.last_degraded_at = now;
        }
        let is_complete = has_all_sensors && status.faults.is_empty();
        zone.complete_since = is_complete.then(|| zone.complete_since.unwrap_or(now));
        if zone.is_critical() || status.state == State::Critical {
            return Ok(());
        }
        let may_release =
            now - zone.last_degraded_at >= RECOVERY_PERIOD && has_three_samples && !zone.has_removed_sensor;
        if zone.is_warning_held && !may_release {
            require!(counts, Check::WarningIsHeld, status.latched, "zone {zone_id} has dropped its Warning");
        }
        let has_recovered = zone.complete_since.is_some_and(|since| now - since >= RECOVERY_PERIOD);
        if zone.is_warning_held && has_recovered && are_sensors_settled && !zone.may_have_removed_sensor {
            require!(counts, Check::HeldWarningIsReleased, !status.latched, "zone {zone_id} still holds its Warning");
        }
        zone.is_warning_held &= status.latched;
        Ok(())
    }

    pub(super) fn check_transition(
        &self,
        zone_id: Id,
        current: &ZoneSnapshot,
        observation: &Observation,
        counts: &mut CheckCounts,
    ) -> CheckResult {
        if current.live_state == State::Critical || self.has_high_co(zone_id) {
            let is_hushed = self.is_active(Target::Hush(zone_id));
            require!(counts, Check::HushEndsAtDanger, !is_hushed, "zone {zone_id} is still hushed");
        }
        let Some(previous) = &self.zones[&zone_id].previous else { return Ok(()) };
        let is_worse = (current.alarm.is_active && !previous.alarm.is_active)
            || !contains_hazards(previous.alarm.hazards, current.alarm.hazards)
            || (current.live_state == State::Critical && previous.live_state < State::Critical && !current.is_isolated);
        if is_worse {
            let is_silenced = self.is_active(Target::Silence);
            require!(counts, Check::SilenceEndsAtWorseAlarm, !is_silenced, "zone {zone_id} is worse, and silenced");
        }
        if matches!(observation.cause, Cause::Rename) {
            let summarize =
                |zone: &ZoneSnapshot| (zone.state, zone.live_state, zone.is_latched, zone.sensor_fault_count);
            let (before, after) = (summarize(previous), summarize(current));
            require!(counts, Check::RenameChangesOnlyName, before == after, "zone {zone_id}: {before:?} to {after:?}");
        }
        Ok(())
    }

    /// Whether CO has been above 50 ppm, from which the manual allows no hush, for three samples.
    pub(super) fn has_high_co(&self, zone_id: Id) -> bool {
        self.iter_valid_channels(zone_id).any(|channel| {
            channel.sensor.kind() == Kind::Co
                && matches!(channel.last_measurement, Some(Measurement::Level(ppm)) if ppm > 50.0)
                && channel.above_sign.count >= 3
                && channel.above_sign.min_level > 50.0
        })
    }
}
