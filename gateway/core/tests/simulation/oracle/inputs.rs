//! Records what the simulation has done to the gateway.

use emberwatch_core::{InputRole, State};

use super::channel::{DAY, SECOND};
use super::records::{BoardRecord, NodeRecord, compute_timeout};
use super::{Cause, Oracle};
use crate::air::Sensor;
use crate::device::Report;
use crate::operations::UserCommand;
use crate::site::{INPUTS, Id, Site, Target};

impl Oracle {
    /// `port_node_id` differs from `node_id` while two cables are swapped.
    pub fn record_report(&mut self, node_id: Id, port_node_id: Id, report: &Report, now: u64) -> Cause {
        self.nodes.get_mut(&port_node_id).unwrap().had_wrong_board |= port_node_id != node_id;
        let is_enabled = Sensor::ALL.map(|sensor| !self.is_disabled(node_id, sensor));
        let node = &self.site.nodes[&node_id];
        let record = self.nodes.get_mut(&node_id).unwrap();
        let zone = self.zones.get_mut(&node.zone).unwrap();
        let mut is_button_pressed = false;
        if let (Some(board_id), Some(health)) = (&report.message.id, report.message.health) {
            if record.board.take_if(|board| board.id != *board_id).is_some() {
                if record.channels.iter().any(|channel| channel.has_sample()) {
                    zone.record_sensor_removal();
                }
                zone.may_have_removed_sensor = true;
                record.reset_channels(node, now);
                record.known_sensors.clear();
                self.has_latched_fault = true;
            }
            let previous = record.board.as_ref();
            if previous.is_some_and(|board| board.serial_number == report.serial_number) {
                return Cause::Other;
            }
            is_button_pressed = previous.is_some_and(|board| board.press_count != health.press_count);
            record.board = Some(BoardRecord {
                id: board_id.clone(),
                serial_number: report.serial_number,
                sequence: health.sequence,
                press_count: health.press_count,
                reboot_count: previous
                    .map_or(0, |board| board.reboot_count + u32::from(health.sequence <= board.sequence)),
            });
        }
        let is_frozen = zone.get_live_state() >= State::Watch;
        for &(sensor, measurement) in &report.measurements {
            record.known_sensors.insert(sensor);
            if is_enabled[sensor as usize] {
                let value = report.message.sample.get(sensor.to_quantity()).unwrap_or(f32::NAN);
                let channel = &mut record.channels[sensor as usize];
                // The state may have fallen in the tick before the report, unless this channel supports it.
                let is_frozen = is_frozen && channel.is_fresh(now) && channel.above_sign.count >= 3;
                channel.record_measurement(measurement, value, compute_timeout(node), is_frozen, now);
            }
        }
        let is_node_latched = report.message.health.is_some_and(|health| health.is_latched);
        Cause::Report { node_id, is_button_pressed, is_node_latched }
    }

    pub fn record_link_error(&mut self, node_id: Id, has_error: bool) {
        self.nodes.get_mut(&node_id).unwrap().has_link_error = has_error;
    }

    pub fn record_daemon_faults(&mut self, has_bad_config: bool, failed_output: Option<Id>) {
        self.has_bad_config = has_bad_config;
        self.failed_output = failed_output;
    }

    /// A button acts as it goes down.
    pub fn record_input(&mut self, input_index: usize, is_active: bool) -> Cause {
        let is_pressed = self.input_levels[input_index].replace(is_active) == Some(false) && is_active;
        match INPUTS[input_index].1 {
            InputRole::Reset if is_pressed => Cause::Button { command: UserCommand::Reset { zone: None } },
            InputRole::Silence if is_pressed => {
                Cause::Button { command: UserCommand::Begin { targets: vec![Target::Silence], seconds: None } }
            }
            _ => Cause::Other,
        }
    }

    pub fn record_reload(&mut self, site: &Site, now: u64) {
        for (node_id, node) in &site.nodes {
            let Some(old_node) = self.site.nodes.get(node_id) else { continue };
            if node.listed_sensors == old_node.listed_sensors || node.listed_sensors.is_empty() {
                continue;
            }
            let record = self.nodes.get_mut(node_id).unwrap();
            let zone = self.zones.get_mut(&old_node.zone).unwrap();
            zone.may_have_removed_sensor = true;
            if record.forget_unlisted_sensors(node) {
                zone.record_sensor_removal();
            }
            for channel in record.channels.iter_mut().filter(|channel| !node.listed_sensors.contains(&channel.sensor)) {
                channel.reset_history(compute_timeout(node));
            }
        }
        self.apply_site(site, now);
    }

    /// `saved` is the oracle at the last complete write. If `is_certain`, no later write was due, so every latch,
    /// override and known sensor must be as it was when the gateway ended.
    pub fn record_restart(&mut self, site: &Site, saved: &Self, is_certain: bool, state_age_ms: u64, now: u64) {
        if !is_certain {
            *self = saved.clone();
            self.has_latched_fault = true;
        }
        self.input_levels = Default::default();
        self.record_daemon_faults(false, None);
        self.overrides.retain(|target, _| !matches!(target, Target::Silence | Target::Hush(_) | Target::OutputTest(_)));
        for expiry in self.overrides.values_mut() {
            expiry.latest = expiry.latest.saturating_add(2 * SECOND);
        }
        for zone in self.zones.values_mut() {
            zone.hold_live_warning();
            zone.previous = None;
            zone.last_reset_at = None;
            zone.last_degraded_at = now;
        }
        self.apply_site(site, now);
        for (node_id, record) in &mut self.nodes {
            let node = &site.nodes[node_id];
            record.reset_channels(node, now);
            record.board = None;
            record.has_link_error = false;
            record.had_wrong_board = false;
            // The CO dose comes back if the gateway was off for under a day.
            if let Some(saved_record) = saved.nodes.get(node_id).filter(|_| state_age_ms < DAY) {
                let co_index = Sensor::Co as usize;
                record.channels[co_index].co_durations = saved_record.channels[co_index].co_durations;
            }
            // During an alarm, a sensor that is not listed may still be the one that raised it.
            let zone = self.zones.get_mut(&node.zone).unwrap();
            if !zone.must_be_latched() {
                zone.may_have_removed_sensor |= record.forget_unlisted_sensors(node);
            }
        }
    }

    fn apply_site(&mut self, site: &Site, now: u64) {
        for (node_id, old_node) in &self.site.nodes {
            if site.nodes.get(node_id).is_none_or(|node| node.zone != old_node.zone) {
                self.zones.get_mut(&old_node.zone).unwrap().record_sensor_removal();
            }
        }
        for (zone_id, zone) in &site.zones {
            self.zones.entry(*zone_id).or_default().name = zone.name.clone();
        }
        self.nodes.retain(|node_id, _| site.nodes.contains_key(node_id));
        for (node_id, node) in &site.nodes {
            let record = self.nodes.entry(*node_id).or_insert_with(|| NodeRecord::new(node, now));
            for channel in &mut record.channels {
                channel.set_timeout(compute_timeout(node));
            }
        }
        self.overrides.retain(|target, _| site.to_override(*target).is_some());
        self.site = site.clone();
    }
}
