//! Plays the daemon's part: drives one gateway through the steps of one seed, and passes each result to the oracle.

use std::collections::{BTreeMap, VecDeque};

use emberwatch_core::{
    Action, Command, Component, Event, Fault, Gateway, IncidentLabel, LinkError, PersistentState, Status,
};
use emberwatch_quantities::Millis;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::air::Sensor;
use crate::checks::{Check, CheckCounts, CheckResult, Violation, require};
use crate::device::{Device, Measurement, SensorMode};
use crate::operations::{FirmwareEvent, Operation, OperationGenerator, UserCommand};
use crate::oracle::{Cause, Observation, Oracle};
use crate::site::{INPUTS, Id, Site};
use crate::site_edits::{Edit, SiteEditor};
use crate::store::Store;

const BASE_INTERVALS_S: [u64; 10] = [1, 1, 1, 2, 2, 5, 20, 60, 300, 900];
/// A stuck sensor shows only after an undisturbed day, which few random sequences contain. In this seed, which has the
/// longest interval, every sensor is stuck and there are no operations.
const STUCK_SEED: u64 = BASE_INTERVALS_S.len() as u64 - 1;
const TRACE_LENGTH: usize = 12;
const ACTORS: [&str; 2] = ["alice", "bob"];

#[derive(Debug)]
#[expect(dead_code, reason = "the fields are only printed")]
enum TraceEntry {
    Tick,
    Report(Id, Vec<(Sensor, Measurement)>),
    Operation(Operation),
}

pub struct Simulation<'a> {
    rng: ChaCha8Rng,
    generator: OperationGenerator,
    base_interval_ms: u64,
    site: Site,
    devices: BTreeMap<Id, Device>,
    swapped_nodes: Option<(Id, Id)>,
    store: Store,
    gateway: Gateway,
    output_levels: BTreeMap<Id, bool>,
    oracle: Oracle,
    counts: &'a mut CheckCounts,
    /// Milliseconds since the simulation began. The gateway's clock starts at zero at `started_at`.
    now: u64,
    started_at: u64,
    recent_operations: VecDeque<(u64, TraceEntry)>,
    recent_samples: VecDeque<(u64, TraceEntry)>,
    is_verbose: bool,
}

impl<'a> Simulation<'a> {
    pub fn new(seed: u64, counts: &'a mut CheckCounts, is_verbose: bool) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let base_interval_ms = 1000 * BASE_INTERVALS_S[seed as usize % BASE_INTERVALS_S.len()];
        let mut site = Site::default();
        let mut devices = BTreeMap::new();
        let removed_zones = BTreeMap::new();
        SiteEditor { site: &mut site, devices: &mut devices, removed_zones, base_interval_ms, rng: &mut rng, now: 0 }
            .populate_site();
        let mut generator = OperationGenerator::generate(&mut rng);
        if seed == STUCK_SEED {
            generator.probability = 0.0;
            devices.values_mut().for_each(Device::set_all_sensors_stuck);
        }
        Self {
            generator,
            rng,
            base_interval_ms,
            gateway: Gateway::new(site.to_config(), PersistentState::default(), Millis::ZERO),
            oracle: Oracle::new(&site),
            site,
            devices,
            swapped_nodes: None,
            store: Store::new(),
            output_levels: BTreeMap::new(),
            counts,
            now: 0,
            started_at: 0,
            recent_operations: VecDeque::new(),
            recent_samples: VecDeque::new(),
            is_verbose,
        }
    }

    pub fn run_steps(&mut self, step_count: u64) -> CheckResult {
        self.check_gateway(Cause::Other)?;
        for _ in 0..step_count {
            let cause = match self.generator.generate_operation(&self.site, &self.oracle, &mut self.rng) {
                Some(operation) => self.apply_operation(operation)?,
                None => self.advance_time(),
            };
            self.check_gateway(cause)?;
        }
        Ok(())
    }

    /// Formats the last operations and samples in order of time, then the site and the gateway's zones.
    pub fn format_trace(&self) -> String {
        let mut entries: Vec<_> = self.recent_samples.iter().chain(&self.recent_operations).collect();
        entries.sort_by_key(|(time, _)| *time);
        let lines: Vec<String> = entries.iter().map(|(time, entry)| format!("{time:>10} ms {entry:.2?}")).collect();
        let zones = format_zones(&self.gateway.get_status(self.get_uptime()));
        format!("{}\n{:?}\n{:?}\n{zones}", lines.join("\n"), self.site.zones, self.site.nodes)
    }

    fn get_uptime(&self) -> Millis {
        Millis(self.now - self.started_at)
    }

    fn record_step(&mut self, kind: &'static str, entry: TraceEntry) {
        self.counts.record_step(kind);
        if self.is_verbose {
            println!("{:>10} ms {entry:.2?}", self.now);
        }
        let is_operation = matches!(entry, TraceEntry::Operation(_));
        let entries = if is_operation { &mut self.recent_operations } else { &mut self.recent_samples };
        if entries.len() == TRACE_LENGTH {
            entries.pop_front();
        }
        entries.push_back((self.now, entry));
    }

    /// Performs the gateway's actions, and checks the result. No tick precedes it, so the outputs must follow at once.
    fn check_gateway(&mut self, cause: Cause) -> CheckResult {
        let (events, state) = self.apply_actions()?;
        let status = self.gateway.get_status(self.get_uptime());
        if self.is_verbose {
            println!("{:14}{}", "", format_zones(&status));
        }
        let observation = Observation {
            status: &status,
            events: &events,
            output_levels: &self.output_levels,
            cause,
            is_write_pending: !self.store.is_up_to_date(),
            now: self.now,
        };
        self.oracle.check_observation(&observation, self.counts)?;
        self.save_state(state);
        Ok(())
    }

    fn apply_actions(&mut self) -> Result<(Vec<Event>, Option<Box<PersistentState>>), Violation> {
        let mut events = Vec::new();
        let mut saved_state = None;
        for action in self.gateway.take_actions(self.get_uptime()) {
            match action {
                Action::SetOutput { output_index, energised } => {
                    let is_first = events.is_empty() && saved_state.is_none();
                    require!(self.counts, Check::OutputsPrecedeOtherActions, is_first, "output {output_index} is late");
                    self.output_levels.insert(self.site.get_output_id(output_index), energised);
                }
                Action::SaveState(state) => saved_state = Some(state),
                Action::Log(event) => events.push(event),
            }
        }
        Ok((events, saved_state))
    }

    fn save_state(&mut self, state: Option<Box<PersistentState>>) {
        if let Some(state) = state {
            self.store.save_state(&state, &self.oracle, self.now);
        }
        self.store.write_pending();
    }

    /// Ticks, and then delivers the next report if that is due.
    fn advance_time(&mut self) -> Cause {
        let (&node_id, device) = self.devices.iter_mut().min_by_key(|(_, device)| device.next_report_at).unwrap();
        let max_step_ms = *[1000, 4 * self.base_interval_ms, 4 * self.base_interval_ms].choose(&mut self.rng).unwrap();
        let tick_at = self.now + self.rng.random_range(1..=max_step_ms);
        self.now = device.next_report_at.clamp(self.now, tick_at);
        let uptime = Millis(self.now - self.started_at);
        self.gateway.tick(uptime);

        let interval_ms = self.site.nodes[&node_id].interval_ms;
        let is_due = device.next_report_at <= self.now;
        let Some(report) = is_due.then(|| device.take_report(interval_ms, &mut self.rng, self.now)).flatten() else {
            self.record_step("tick", TraceEntry::Tick);
            return Cause::Other;
        };
        let port_node_id = match self.swapped_nodes {
            Some((first, second)) if first == node_id => second,
            Some((first, second)) if second == node_id => first,
            _ => node_id,
        };
        let port_node = &self.site.nodes[&port_node_id].name;
        self.gateway.handle_node_message(port_node, &report.message, uptime);
        if let Some(firmware) = &mut device.firmware {
            firmware.is_latched &= !self.gateway.get_node_command(port_node, uptime).unwrap().reset;
        }
        let cause = self.oracle.record_report(node_id, port_node_id, &report, self.now);
        self.record_step("report", TraceEntry::Report(node_id, report.measurements));
        cause
    }

    fn apply_operation(&mut self, operation: Operation) -> Result<Cause, Violation> {
        self.record_step(operation.name(), TraceEntry::Operation(operation.clone()));
        let uptime = self.get_uptime();
        match operation {
            Operation::ChangeAir { nodes, transitions } => {
                for (_, device) in self.devices.iter_mut().filter(|(id, _)| nodes.contains(id)) {
                    for transition in &transitions {
                        device.air.begin_transition(*transition, self.now);
                    }
                }
            }
            Operation::SetSensorMode { node, sensor_index, mode } => self.set_sensor_mode(node, sensor_index, mode),
            Operation::RepairZone { zone } => self.repair_zone(zone),
            Operation::SetTiming { node, timing } => self.devices.get_mut(&node).unwrap().timing = timing,
            Operation::SetLinkError { node, has_error } => {
                let error = has_error.then_some(LinkError::BrokerUnavailable);
                self.gateway.set_link_error(&self.site.nodes[&node].name, error, uptime);
                self.oracle.record_link_error(node, has_error);
            }
            Operation::SwapCables => {
                let mut ids = self.site.nodes.iter().filter(|(_, node)| node.board_id.is_some()).map(|(id, _)| *id);
                self.swapped_nodes = ids.next().zip(ids.next()).filter(|_| self.swapped_nodes.is_none());
            }
            Operation::Firmware { node, event } => self.apply_firmware_event(node, event),
            Operation::Command { command, force } => return Ok(self.execute_command(command, force)),
            Operation::SetInput { input_index, is_active } => {
                self.gateway.set_input(INPUTS[input_index].0, is_active, uptime);
                return Ok(self.oracle.record_input(input_index, is_active));
            }
            Operation::SetDaemonFaults { has_bad_config, failed_output } => {
                self.set_daemon_faults(has_bad_config, failed_output);
            }
            Operation::Reload { edit } => return Ok(self.reload_config(edit)),
            Operation::Restart { is_kill, downtime_ms, edit, damaged_node } => {
                if let Some(node) = damaged_node {
                    self.set_sensor_mode(node, 0, SensorMode::Dead);
                }
                return self.restart_gateway(is_kill, downtime_ms, edit);
            }
            Operation::SetDiskMode { mode } => self.store.mode = mode,
        }
        Ok(Cause::Other)
    }

    fn set_sensor_mode(&mut self, node_id: Id, sensor_index: usize, mode: SensorMode) {
        let sensors = &mut self.devices.get_mut(&node_id).unwrap().sensors;
        let sensor_index = sensor_index % sensors.len();
        sensors.values_mut().nth(sensor_index).unwrap().mode = mode;
    }

    fn repair_zone(&mut self, zone_id: Id) {
        for (node_id, _) in self.site.iter_zone_nodes(zone_id) {
            self.devices.get_mut(&node_id).unwrap().repair(self.now);
        }
    }

    fn apply_firmware_event(&mut self, node_id: Id, event: FirmwareEvent) {
        let device = self.devices.get_mut(&node_id).unwrap();
        // A reboot is only visible if the sequence number falls.
        let Some(firmware) = device.firmware.as_mut().filter(|firmware| firmware.sequence > 3) else { return };
        match event {
            FirmwareEvent::Reboot => {
                firmware.sequence = 0;
                firmware.booted_at = self.now;
                firmware.is_latched = false;
            }
            FirmwareEvent::ButtonPress => firmware.press_count = firmware.press_count.wrapping_add(1),
            FirmwareEvent::OfflineAlarm => firmware.is_latched = true,
            FirmwareEvent::BoardReplacement if self.site.nodes[&node_id].board_id.is_none() => device.board_id += "+",
            FirmwareEvent::BoardReplacement => {}
        }
    }

    fn execute_command(&mut self, user_command: UserCommand, force: bool) -> Cause {
        let to_override = |target: &_| self.site.to_override(*target).unwrap();
        let command = match &user_command {
            UserCommand::Reset { zone } => {
                Command::Reset { zone: zone.map(|zone_id| self.oracle.get_zone_name(zone_id).to_owned()), force }
            }
            UserCommand::Begin { targets, seconds } => {
                Command::BeginOverrides { targets: targets.iter().map(to_override).collect(), seconds: *seconds, force }
            }
            UserCommand::End { target } => Command::EndOverrides { targets: vec![to_override(target)], force },
            UserCommand::Acknowledge => Command::Acknowledge,
            UserCommand::LabelIncident => {
                Command::LabelIncident { incident: 1, label: Some(IncidentLabel::Fire), note: None, evidence: None }
            }
        };
        let actor = ACTORS.choose(&mut self.rng).unwrap();
        let is_accepted = self.gateway.execute_command(&command, actor, self.get_uptime()).is_ok();
        Cause::Command { command: user_command, force, actor, is_accepted }
    }

    fn set_daemon_faults(&mut self, has_bad_config: bool, failed_output: Option<Id>) {
        let config_fault = has_bad_config.then(|| Fault::ConfigReloadFailed { cause: "line 1 is invalid".into() });
        let output_fault = failed_output.map(|id| Fault::WorkerFailed {
            component: Component::Output { name: self.site.outputs[&id].name.clone() },
            cause: "the line is busy".into(),
        });
        self.gateway.set_daemon_faults(config_fault.into_iter().chain(output_fault).collect());
        self.oracle.record_daemon_faults(has_bad_config, failed_output);
    }

    /// Returns whether the site changed. At most one edit is unsaved, because a sum of edits can be ambiguous.
    fn edit_site(&mut self, edit: Edit) -> bool {
        let saved_oracle = &self.store.get_snapshot().unwrap().oracle;
        if saved_oracle.site().revision != self.site.revision {
            return false;
        }
        self.swapped_nodes = None;
        let mut editor = SiteEditor {
            site: &mut self.site,
            devices: &mut self.devices,
            removed_zones: self.oracle.iter_removed_zones().chain(saved_oracle.iter_removed_zones()).collect(),
            base_interval_ms: self.base_interval_ms,
            rng: &mut self.rng,
            now: self.now,
        };
        let is_changed = editor.apply_edit(edit).is_some();
        if self.is_verbose {
            println!("{:?}", self.site);
        }
        is_changed
    }

    fn reload_config(&mut self, edit: Edit) -> Cause {
        self.set_daemon_faults(false, None);
        self.edit_site(edit);
        self.output_levels.clear();
        self.gateway.reload(self.site.to_config(), ACTORS[0], self.get_uptime());
        self.oracle.record_reload(&self.site, self.now);
        if matches!(edit, Edit::Rename | Edit::SwapNames | Edit::Reorder) { Cause::Rename } else { Cause::Other }
    }

    fn restart_gateway(&mut self, is_kill: bool, downtime_ms: u64, edit: Option<Edit>) -> Result<Cause, Violation> {
        if !is_kill {
            self.gateway.stop();
            let (_, state) = self.apply_actions()?;
            self.oracle.check_stopped_outputs(&self.output_levels, self.counts)?;
            self.save_state(state);
        }
        self.now += downtime_ms;
        let is_edited = edit.is_some_and(|edit| self.edit_site(edit));

        let state = self.store.load_state();
        require!(self.counts, Check::StateParses, state.is_some(), "no slot of the state file parses");
        let snapshot = self.store.get_snapshot().unwrap();
        let state_age_ms = self.now - snapshot.saved_at;
        let mut state = state.unwrap().apply_downtime(Millis(state_age_ms));
        let is_certain = self.store.is_up_to_date();
        if !is_certain {
            let cause = "the last write did not complete".into();
            state.latched_faults.push(Fault::StateFileUnreadable { path: "panel.json".into(), cause });
        }
        self.oracle.record_restart(&self.site, &snapshot.oracle, is_certain, state_age_ms, self.now);
        self.started_at = self.now;
        self.output_levels.clear();
        self.gateway = Gateway::new(self.site.to_config(), state, Millis::ZERO);
        Ok(Cause::Start { is_certain, follows_clean_stop: is_certain && !is_kill && !is_edited })
    }
}

fn format_zones(status: &Status) -> String {
    let zones = status.zones.iter().map(|zone| {
        let latch = if zone.latched { " latched" } else { "" };
        let faults: Vec<String> = zone.faults.iter().map(Fault::to_string).collect();
        format!("{}: {}{latch}, live {} ({}) {faults:?}", zone.name, zone.state, zone.live_state, zone.reason)
    });
    zones.collect::<Vec<_>>().join(" | ")
}
