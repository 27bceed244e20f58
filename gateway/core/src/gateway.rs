//! Connects detection, supervision and the panel. Messages, ticks, inputs and commands go in; actions come out.

use emberwatch_detect::State;
use emberwatch_quantities::{Millis, Quantity, ReadingError, Sample};
use emberwatch_wire::{Alarm, NodeCommand, NodeHealth};
use jiff::civil::DateTime;

use crate::config::{SiteConfig, ZoneConfig};
use crate::detection::{Detection, ModelInfo};
use crate::diagnostics::{Diagnostic, Fault, LinkError, Notice};
use crate::identity::{Identities, Renames};
use crate::learning::{IncidentEvidence, Learner};
use crate::panel::{
    Command, CommandError, Event, IncidentLabel, Override, Panel, PanelEffect, ZoneController, ZoneReport,
};
use crate::persistent_state::PersistentState;
use crate::status::{Status, build_status};
use crate::supervision::{DeviceFlag, NodeLocation, NodeMessage, Supervision, ZoneDiagnosis};

/// How often the baselines are saved while any zone is in test, or at Watch or above.
const ACTIVE_SAVE_INTERVAL: Millis = Millis::from_mins(1);
const IDLE_SAVE_INTERVAL: Millis = Millis::from_mins(10);
/// A disabled node has no expiry, so each command renews its disablement for this many seconds.
const DISABLED_NODE_RENEWAL_S: u32 = 60;

/// I/O that the daemon must perform.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// `output_index` is an index into [`SiteConfig::outputs`].
    SetOutput {
        output_index: usize,
        energised: bool,
    },
    SaveState(Box<PersistentState>),
    Log(Event),
}

/// The readings of a message that were used for detection, and the zone and node that they were attributed to.
pub struct AcceptedSample<'a> {
    pub zone: &'a str,
    pub node: &'a str,
    pub sample: Sample,
}

pub struct Gateway {
    detection: Detection,
    supervision: Supervision,
    panel: Panel,
    identities: Identities,
    /// The daemon's current notices.
    notices: Vec<Notice>,
    /// `None` while the wall clock cannot be trusted.
    local_time: Option<DateTime>,
    is_simulated: bool,
    last_saved_at: Millis,
}

impl Gateway {
    /// The first [`Self::take_actions`] sets every output to the level that `saved_state` requires.
    pub fn new(config: SiteConfig, mut saved_state: PersistentState, now: Millis) -> Self {
        let mut gateway = Self {
            detection: Detection::default(),
            supervision: Supervision::default(),
            panel: Panel::new(&saved_state.latches, &saved_state.latched_faults, &saved_state.identities, now),
            identities: std::mem::take(&mut saved_state.identities),
            notices: Vec::new(),
            local_time: None,
            is_simulated: config.simulated,
            last_saved_at: Millis::ZERO,
        };
        for name in saved_state.latches.keys() {
            gateway.identities.ensure_zone(name);
        }
        gateway.panel.events.push(Event::Started { simulated: config.simulated });
        let renames = gateway.apply_config(config, now);
        saved_state.apply_renames(&renames);
        saved_state.restore_nodes(&mut gateway.supervision, &mut gateway.detection, now);
        saved_state.restore_learning(&gateway.panel, &mut gateway.detection, now);
        // During an alarm, a channel that the config does not list may be the one that raised it.
        for (zone_index, _) in gateway.panel.zones().iter().enumerate().filter(|(_, zone)| zone.latch().is_none()) {
            gateway.supervision.forget_unlisted_channels(zone_index);
        }
        saved_state.restore_panel(&mut gateway.panel, now);
        gateway.tick(now);
        gateway
    }

    /// Applies a new `config`. Nodes, zones and outputs that remain keep their state, even under a new name. Returns
    /// the resulting events.
    pub fn reload(&mut self, config: SiteConfig, actor: &str, now: Millis) -> Vec<Event> {
        let first_event_index = self.panel.events.len();
        self.panel.events.push(Event::ConfigReloaded { actor: actor.to_owned() });
        self.apply_config(config, now);
        self.panel.end_orphaned_overrides();
        self.tick(now);
        self.panel.events[first_event_index..].to_vec()
    }

    /// Executes all of `command` or none of it. Returns the resulting events; a rejection is logged too.
    pub fn execute_command(&mut self, command: &Command, actor: &str, now: Millis) -> Result<Vec<Event>, CommandError> {
        self.tick(now);
        self.panel.update_silence();
        let first_event_index = self.panel.events.len();
        self.panel.execute_command(command, actor, now)?;
        if let Command::LabelIncident { incident, label, evidence, .. } = command {
            self.learn_from_label(*incident, *label, evidence.as_ref(), now);
        }
        self.tick(now);
        Ok(self.panel.events[first_event_index..].to_vec())
    }

    /// Advances time to `now`: overrides expire, readings go stale and held states fall.
    pub fn tick(&mut self, now: Millis) {
        self.panel.expire_overrides(now);
        self.panel.apply_schedules(self.local_time);
        self.apply_panel_effects(now);
        for zone_index in 0..self.panel.zones().len() {
            self.update_zone(zone_index, now);
        }
        let is_active = |zone: &ZoneController| {
            zone.live.state >= State::Watch || self.panel.overrides().is_zone_in_test(&zone.name)
        };
        let save_interval =
            if self.panel.zones().iter().any(is_active) { ACTIVE_SAVE_INTERVAL } else { IDLE_SAVE_INTERVAL };
        self.panel.needs_save |= now - self.last_saved_at >= save_interval;
    }

    /// Handles a `message` from the port of the node named `port_node`, and evaluates the zone immediately. Returns
    /// `None` if that node is not configured or the sample is a duplicate.
    pub fn handle_node_message(
        &mut self,
        port_node: &str,
        message: &NodeMessage,
        now: Millis,
    ) -> Option<AcceptedSample<'_>> {
        let port_location = self.supervision.find_node(port_node)?;
        let port_supervisor = self.supervision.get_node_mut(port_location);
        if let Some(id) = &message.id {
            port_supervisor.record_id(id);
        }
        if port_supervisor.unexpected_id.is_some() {
            self.update_zone(port_location.zone_index, now);
        }

        let location = self.supervision.resolve_connected_node(port_location);
        if let (Some(id), Some(health)) = (&message.id, message.health) {
            let is_new_sample = self.handle_node_health(location, id, health, now);
            if !is_new_sample {
                return None;
            }
        }
        let has_new_channel = self.supervision.get_node_mut(location).record_message(message, now);
        // After a crash, only the saved state can tell that the channel is missing.
        self.panel.needs_save |= has_new_channel;

        let NodeLocation { zone_index, node_index } = location;
        let sample = self.remove_disabled_channels(location, message.sample);
        let detector = self.detection.get_zone_mut(zone_index);
        let named_channel_count = detector.get_node(node_index).iter_named_channels().count();
        if !sample.is_empty() {
            detector.process_named_sample(node_index, &sample, &message.named_readings, now);
        }
        let node = detector.get_node(node_index);
        self.panel.needs_save |= node.iter_named_channels().count() > named_channel_count;
        let sample = node.sensor_names().extract_first_sample(&sample, &message.named_readings);
        self.panel.record_sample(zone_index, node_index, &sample, detector.get_node_evidence(node_index), now);
        self.update_zone(zone_index, now);
        let zone = &self.panel.zones()[zone_index].name;
        Some(AcceptedSample { zone, node: self.supervision.get_node(location).name(), sample })
    }

    /// Records the alarm, battery and fault `flags` of `node`. A retained message does not show that it is alive.
    pub fn set_device_flags(&mut self, node: &str, flags: &[DeviceFlag], is_retained: bool, now: Millis) {
        if let Some(location) = self.supervision.find_node(node) {
            self.supervision.get_node_mut(location).flags.record_flags(flags, is_retained, now);
            self.update_zone(location.zone_index, now);
        }
    }

    /// Records the state of the link to `node`. `error` is `None` when the link works again.
    pub fn set_link_error(&mut self, node: &str, error: Option<LinkError>, now: Millis) {
        if let Some(location) = self.supervision.find_node(node) {
            self.supervision.get_node_mut(location).set_link_error(error);
            self.update_zone(location.zone_index, now);
        }
    }

    /// Records the debounced level of the digital input called `name`.
    pub fn set_input(&mut self, name: &str, is_active: bool, now: Millis) {
        if let Some(command) = self.panel.set_input(name, is_active) {
            // A rejection is logged, and a button has no other way to report it.
            self.execute_command(&command, &format!("button {name}"), now).ok();
        }
        if let Some(zone_index) = self.panel.find_input_zone_index(name) {
            self.update_zone(zone_index, now);
        }
    }

    /// Sets the civil time that the schedules follow from the next tick. With `None`, each zone has its base profile.
    pub fn set_local_time(&mut self, local_time: Option<DateTime>) {
        self.local_time = local_time;
    }

    /// Replaces the faults of the daemon's config, workers and outputs with `faults`.
    pub fn set_daemon_faults(&mut self, faults: Vec<Fault>) {
        self.panel.set_daemon_faults(faults);
    }

    /// Raises a fault that survives restarts, and lasts until a reset of all zones.
    pub fn raise_latched_fault(&mut self, fault: Fault) {
        self.panel.raise_latched_fault(fault);
    }

    /// Replaces the daemon's notices with `notices`, and logs those that are new.
    pub fn set_daemon_notices(&mut self, notices: Vec<Notice>) {
        if notices == self.notices {
            return;
        }
        let old_keys: Vec<_> = self.notices.iter().map(Notice::to_key).collect();
        for notice in notices.iter().filter(|notice| !old_keys.contains(&notice.to_key())) {
            self.panel.events.push(Event::Notice { notice: notice.clone() });
        }
        self.notices = notices;
    }

    /// Makes the next [`Self::take_actions`] de-energise the fault and heartbeat outputs. Alarm outputs stay on.
    pub fn stop(&mut self) {
        self.panel.stop();
    }

    /// Recomputes the outputs from the current state, and returns all pending I/O with the output changes first.
    pub fn take_actions(&mut self, now: Millis) -> Vec<Action> {
        let mut actions = Vec::new();
        for (output_index, energised) in self.panel.update_outputs(now) {
            actions.push(Action::SetOutput { output_index, energised });
        }
        if self.panel.needs_save || self.panel.events.iter().any(Event::is_urgent) {
            self.panel.needs_save = false;
            self.last_saved_at = now;
            let state = PersistentState::capture(&self.panel, self.iter_diagnoses(now), &self.identities, now);
            actions.push(Action::SaveState(Box::new(state)));
        }
        actions.extend(self.panel.events.drain(..).map(Action::Log));
        actions
    }

    /// Returns the time at which an output's pattern next requires [`Self::take_actions`].
    pub fn get_next_output_edge(&self, now: Millis) -> Millis {
        self.panel.outputs().get_next_edge(now)
    }

    /// Returns the command for whichever node is connected to the port of the node named `port_node`.
    pub fn get_node_command(&self, port_node: &str, now: Millis) -> Option<NodeCommand> {
        let location = self.supervision.resolve_connected_node(self.supervision.find_node(port_node)?);
        let supervisor = self.supervision.get_node(location);
        let zone = &self.panel.zones()[location.zone_index];
        let overrides = self.panel.overrides();
        let get_remaining_s = |target: Override| {
            let seconds = overrides.get(&target).and_then(|active| active.get_remaining_seconds(now));
            u32::try_from(seconds.unwrap_or(0)).unwrap_or(u32::MAX)
        };
        let has_disabled_channel = overrides.iter_disabled_channels(supervisor.name()).next().is_some();
        let node_disable_s = if has_disabled_channel { DISABLED_NODE_RENEWAL_S } else { 0 };
        let alarm = zone.get_alarm(overrides);
        Some(NodeCommand {
            alarm: Alarm::from_hazards(alarm.is_active, alarm.hazards),
            silence_s: get_remaining_s(Override::Silence),
            hush_s: get_remaining_s(Override::Hush { zone: zone.name.clone() }),
            test_s: get_remaining_s(Override::Test { zone: zone.name.clone() }),
            disable_s: get_remaining_s(Override::DisabledZone { zone: zone.name.clone() }).max(node_disable_s),
            reset: supervisor.board.as_ref().is_some_and(|board| board.is_reset_requested(now)),
        })
    }

    /// Yields each zone's name, state and risk.
    pub fn iter_zone_states(&self) -> impl Iterator<Item = (&str, State, Option<f32>)> {
        let listed_zones = self.panel.zones().iter().filter(|zone| zone.is_listed());
        listed_zones.map(|zone| (zone.name.as_str(), zone.get_state(self.panel.overrides()), zone.get_rounded_risk()))
    }

    pub fn get_model_info(&self, zone: &str) -> Option<ModelInfo> {
        Some(self.detection.get_zone(self.panel.find_zone_index(zone)?).get_model_info())
    }

    pub fn get_status(&self, now: Millis) -> Status {
        let status = build_status(&self.panel, self.iter_diagnoses(now), &self.identities, now);
        Status { simulated: self.is_simulated, notices: self.notices.clone(), ..status }
    }

    fn apply_config(&mut self, mut config: SiteConfig, now: Millis) -> Renames {
        self.identities.retain_latched_zones(|name| self.panel.is_zone_latched(name));
        let renames = self.identities.apply_config(&config);
        self.panel.prepare_config(&config, &renames);
        self.identities.retain_latched_zones(|name| self.panel.is_zone_latched(name));
        // Removing a zone is not a reset: a latched zone stays, without nodes, until it is reset.
        for zone in self.panel.zones().iter().filter(|zone| zone.latch().is_some()) {
            if !config.zones.iter().any(|zone_config| zone_config.name == zone.name) {
                config.zones.push(ZoneConfig { name: zone.name.clone(), ..ZoneConfig::default() });
            }
        }
        self.detection.apply_config(&config.zones, &renames);
        let unlisted_channels = self.supervision.apply_config(&config.zones, &renames, now);
        self.is_simulated = config.simulated;
        self.panel.apply_config(config, &renames, now);
        // An unlisted channel is no longer a fault. If its sensor is still present, the next reading restores it.
        for unlisted in unlisted_channels {
            if self.supervision.get_node_mut(unlisted.location).forget_unlisted_channels() {
                self.panel.record_sensor_removal(unlisted.location.zone_index);
            }
            self.remove_channels(unlisted.location, &unlisted.quantities, now);
        }
        renames
    }

    /// Evaluates the zone at `zone_index`, and passes its assessment and faults to the panel.
    fn update_zone(&mut self, zone_index: usize, now: Millis) {
        let zone = &self.panel.zones()[zone_index];
        let detector = self.detection.get_zone_mut(zone_index);
        detector.set_profile(zone.profile_selector.get_active_profile());
        detector.set_cooking_mode(self.panel.overrides().is_zone_in_cooking_mode(&zone.name));
        let has_sensor_fault = zone.faults().iter().any(|fault| !fault.is_model_fault());
        let assessment = *self.detection.evaluate_zone(zone_index, has_sensor_fault, now);
        self.synchronize_learner(zone_index);
        let diagnosis = self.diagnose_zone(zone_index, now);
        let report = ZoneReport {
            assessment,
            faults: diagnosis.find_faults(),
            sensors: diagnosis.summarize_sensors(),
            sounding_alarms: diagnosis.list_sounding_alarms(),
            has_latched_node: self.supervision.get_zone(zone_index).has_latched_node(),
        };
        self.panel.apply_zone_report(zone_index, report, now);
    }

    /// Pauses the learner of the zone at `zone_index` while that is isolated, and logs what it has changed.
    fn synchronize_learner(&mut self, zone_index: usize) {
        let Some(learner) = self.detection.get_zone_mut(zone_index).learner_mut() else { return };
        let zone = &self.panel.zones()[zone_index].name;
        learner.set_paused(self.panel.overrides().is_zone_isolated(zone));
        if let Some(tolerances) = learner.take_change() {
            self.panel.events.push(Event::LearningChanged { zone: zone.clone(), tolerances });
        }
    }

    /// Makes the zone of `incident` tolerate it if `label` is a nuisance, and undoes that otherwise.
    fn learn_from_label(
        &mut self,
        incident: u64,
        label: Option<IncidentLabel>,
        evidence: Option<&IncidentEvidence>,
        now: Millis,
    ) {
        let Some(IncidentEvidence { zone, peak_rises }) = evidence else { return };
        let Some(zone_index) = self.panel.find_zone_index(zone) else { return };
        let nuisance_rises = label.is_some_and(IncidentLabel::is_nuisance).then_some(*peak_rises);
        let detector = self.detection.get_zone_mut(zone_index);
        detector.modify_learner(|learner| learner.label_incident(incident, nuisance_rises, now));
    }

    fn iter_diagnoses(&self, now: Millis) -> impl Iterator<Item = ZoneDiagnosis<'_>> {
        (0..self.panel.zones().len()).map(move |zone_index| self.diagnose_zone(zone_index, now))
    }

    fn diagnose_zone(&self, zone_index: usize, now: Millis) -> ZoneDiagnosis<'_> {
        ZoneDiagnosis {
            supervisor: self.supervision.get_zone(zone_index),
            detector: self.detection.get_zone(zone_index),
            overrides: self.panel.overrides(),
            now,
        }
    }

    fn apply_panel_effects(&mut self, now: Millis) {
        for effect in std::mem::take(&mut self.panel.effects) {
            match effect {
                PanelEffect::NodeDisabled { node, channel } => {
                    if let Some(location) = self.supervision.find_node(&node) {
                        let quantities = channel.map_or(Quantity::ALL.to_vec(), |quantity| vec![quantity]);
                        self.reset_channels(location, &quantities, now);
                    }
                }
                PanelEffect::NodeEnabled { node } => {
                    if let Some(location) = self.supervision.find_node(&node) {
                        self.supervision.get_node_mut(location).end_startup_grace(now);
                    }
                }
                // Test smoke that has already cleared must not trip an output through the hysteresis.
                PanelEffect::IsolationEnded { zone_index } => {
                    self.detection.get_zone_mut(zone_index).clear_hysteresis()
                }
                PanelEffect::LearningReset { zone_index } => {
                    self.detection.get_zone_mut(zone_index).modify_learner(Learner::reset_learning)
                }
                PanelEffect::ZoneReset { zone_index } => {
                    self.supervision.request_node_resets(zone_index, now);
                    self.supervision.forget_unlisted_channels(zone_index);
                }
            }
        }
    }

    /// Handles the health report of the board `id`. Returns `false` if its sample is a duplicate.
    fn handle_node_health(&mut self, location: NodeLocation, id: &str, health: NodeHealth, now: Millis) -> bool {
        let supervisor = self.supervision.get_node_mut(location);
        let outcome = supervisor.record_health(id, health, now);
        let node = supervisor.name().to_owned();
        let has_configured_id = supervisor.config.id.is_some();
        if outcome.is_single_restart {
            self.panel.events.push(Event::Notice { notice: Notice::NodeRestarted { node: node.clone() } });
        }
        if outcome.is_board_replaced {
            // The new board's offsets differ from the old one's, and must not count as a rise.
            self.remove_channels(location, &Quantity::ALL, now);
            let detector = self.detection.get_zone_mut(location.zone_index);
            detector.modify_learner(|learner| learner.forget_node(location.node_index));
            if !has_configured_id {
                self.raise_latched_fault(Fault::BoardReplaced { node: node.clone() });
            }
        }
        let zone = &self.panel.zones()[location.zone_index];
        // The node's latch does not survive a power loss, so the gateway keeps a record of it.
        if outcome.has_offline_alarm && zone.get_state(self.panel.overrides()) != State::Critical {
            self.raise_latched_fault(Fault::NodeAlarmedOffline { node: node.clone() });
        }
        if outcome.is_button_pressed {
            let hush = Override::Hush { zone: self.panel.zones()[location.zone_index].name.clone() };
            let actor = format!("the button of node {node}");
            self.execute_command(&Command::begin_overrides(vec![hush], None), &actor, now).ok();
        }
        !outcome.is_duplicate
    }

    fn remove_disabled_channels(&self, location: NodeLocation, mut sample: Sample) -> Sample {
        for channel in self.panel.overrides().iter_disabled_channels(self.supervision.get_node(location).name()) {
            match channel {
                Some(quantity) => sample.set(quantity, Err(ReadingError::NotReported)),
                None => sample = Sample::EMPTY,
            }
        }
        sample
    }

    /// Resets channels whose sensors have gone for good, and latches any alarm that they may have raised.
    fn remove_channels(&mut self, location: NodeLocation, quantities: &[Quantity], now: Millis) {
        if self.detection.get_zone(location.zone_index).has_seen_any(location.node_index, quantities) {
            self.panel.record_sensor_removal(location.zone_index);
        }
        self.reset_channels(location, quantities, now);
    }

    fn reset_channels(&mut self, location: NodeLocation, quantities: &[Quantity], now: Millis) {
        self.detection.get_zone_mut(location.zone_index).reset_channels(location.node_index, quantities, now);
    }
}
