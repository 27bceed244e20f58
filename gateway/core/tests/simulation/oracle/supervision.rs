//! Rule 1: timeouts, stuck sensors, and the faults that they raise.

use emberwatch_core::{NodeStatus, State, ZoneStatus};

use super::channel::Channel;
use super::{Cause, Observation, Oracle};
use crate::air::Sensor;
use crate::checks::{Check, CheckCounts, CheckResult, Violation, require};
use crate::site::{Id, Target};

impl Oracle {
    /// Returns whether a channel that had a reading at the previous step has none now.
    pub(super) fn check_supervision(
        &mut self,
        zone_id: Id,
        status: &ZoneStatus,
        observation: &Observation,
        counts: &mut CheckCounts,
    ) -> Result<bool, Violation> {
        let mut has_lost_channel = false;
        let node_ids: Vec<Id> = self.site.iter_zone_nodes(zone_id).map(|(node_id, _)| node_id).collect();
        for node_id in node_ids {
            let name = &self.site.nodes[&node_id].name;
            let node_status = status.nodes.iter().find(|node| node.name == *name).unwrap();
            for channel in &mut self.nodes.get_mut(&node_id).unwrap().channels {
                let is_valid = node_status.readings.get(channel.sensor.label()).is_some_and(Option::is_some);
                has_lost_channel |= channel.is_valid && !is_valid;
                channel.is_valid = is_valid;
                check_channel(node_id, channel, observation.now, counts)?;
            }
            self.check_node_faults(node_id, node_status, status, observation, counts)?;
            self.nodes.get_mut(&node_id).unwrap().had_fault = !node_status.faults.is_empty();
        }
        if self.iter_valid_channels(zone_id).next().is_none() {
            let is_normal = status.state == State::Normal || status.live_state == State::Normal;
            require!(counts, Check::NoDataIsNotNormal, !is_normal, "zone {zone_id} is Normal without readings");
        }
        Ok(has_lost_channel)
    }

    fn check_node_faults(
        &self,
        node_id: Id,
        status: &NodeStatus,
        zone_status: &ZoneStatus,
        observation: &Observation,
        counts: &mut CheckCounts,
    ) -> CheckResult {
        let now = observation.now;
        let record = &self.nodes[&node_id];
        let listed_sensors = &self.site.nodes[&node_id].listed_sensors;
        let has_fault = !status.faults.is_empty() && !zone_status.faults.is_empty();
        let is_expected = |channel: &&Channel| {
            channel.last_measurement.is_some()
                || listed_sensors.contains(&channel.sensor)
                || (listed_sensors.is_empty() && record.known_sensors.contains(&channel.sensor))
        };
        let expected: Vec<&Channel> = record.channels.iter().filter(is_expected).collect();
        let missing = expected.iter().find(|channel| !channel.is_valid && !channel.may_be_warming_up(now));
        if now >= record.grace_ends_at && (missing.is_some() || expected.is_empty()) {
            let sensor = missing.map(|channel| channel.sensor);
            require!(counts, Check::MissingChannelIsFault, has_fault, "node {node_id} lacks {sensor:?} with no fault");
        }
        let is_disabled = self.is_active(Target::DisabledNode(node_id, None))
            || Sensor::ALL.into_iter().any(|sensor| self.is_disabled(node_id, sensor));
        if record.has_link_error || is_disabled {
            require!(counts, Check::LinkErrorIsFault, has_fault, "node {node_id} is cut off or disabled with no fault");
            return Ok(());
        }
        let may_be_in_restart_loop = record.board.as_ref().is_some_and(|board| board.reboot_count >= 3);
        let has_all_sensors = !expected.is_empty() && expected.iter().all(|channel| channel.is_valid);
        if has_all_sensors && !record.had_wrong_board && !may_be_in_restart_loop {
            require!(counts, Check::HealthyNodeHasNoFault, !has_fault, "healthy node {node_id} has a fault");
        }
        if matches!(observation.cause, Cause::Start { follows_clean_stop: true, .. }) && !record.had_fault {
            require!(counts, Check::RestartIsNotFault, !has_fault, "node {node_id} has a fault at the start");
        }
        Ok(())
    }
}

fn check_channel(node_id: Id, channel: &Channel, now: u64, counts: &mut CheckCounts) -> CheckResult {
    let (check, is_valid_expected) = if !channel.has_sample() && !channel.is_valid {
        return Ok(());
    } else if channel.is_timed_out(now) && channel.has_steady_learned_interval() {
        (Check::LearnedTimeoutIsBounded, false)
    } else if channel.is_timed_out(now) {
        (Check::TimeoutIsNotLonger, false)
    } else if channel.must_be_stuck() {
        (Check::StuckChannelIsInvalid, false)
    } else if channel.is_fresh(now) && !channel.is_unchanged_for_a_day(now) {
        (Check::TimeoutIsNotShorter, true)
    } else if channel.is_fresh(now) && channel.is_at_floor() {
        (Check::FlatFloorIsNotStuck, true)
    } else {
        return Ok(());
    };
    let Channel { sensor, is_valid, .. } = *channel;
    require!(counts, check, is_valid == is_valid_expected, "{sensor:?} of node {node_id} has is_valid = {is_valid}");
    Ok(())
}
