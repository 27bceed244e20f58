//! The panel's state, and the transitions that involve more than one of its parts.

use std::collections::BTreeMap;

use emberwatch_detect::{Evidence, State};
use emberwatch_quantities::{Millis, Quantity, Sample};
use jiff::civil::DateTime;

use super::command::Command;
use super::command_error::CommandError;
use super::event::Event;
use super::faults::GatewayFaults;
use super::guards::GuardViolation;
use super::inputs::Inputs;
use super::last_readings::{LastReadings, StoredReadings};
use super::latch::Latch;
use super::outputs::{OutputConditions, Outputs};
use super::overrides::{Override, Overrides};
use super::validation::{ValidOverride, Validator, sanitize_note};
use super::zone::{TestResponses, ZoneController, ZoneReport};
use crate::config::{InputConfig, InputRole, SiteConfig};
use crate::diagnostics::Fault;
use crate::identity::{Identities, Renames};

/// The fraction of a reference rise at which a modality counts as responding to a test. Test smoke, gas or warm air
/// reaches it, and background air does not.
const TEST_RESPONSE_RATIO: f32 = 0.4;

/// A change that detection or supervision must make as a result of a panel transition.
pub(crate) enum PanelEffect {
    /// `channel` is `None` for the whole node.
    NodeDisabled {
        node: String,
        channel: Option<Quantity>,
    },
    NodeEnabled {
        node: String,
    },
    IsolationEnded {
        zone_index: usize,
    },
    ZoneReset {
        zone_index: usize,
    },
    LearningReset {
        zone_index: usize,
    },
}

#[derive(Default)]
pub(crate) struct Panel {
    zones: Vec<ZoneController>,
    overrides: Overrides,
    outputs: Outputs,
    inputs: Inputs,
    faults: GatewayFaults,
    /// An operator has acknowledged or silenced the alarms since they last became worse.
    is_acknowledged: bool,
    is_stopped: bool,
    /// Events that have not been passed to the daemon yet.
    pub events: Vec<Event>,
    /// Effects that have not been applied yet.
    pub effects: Vec<PanelEffect>,
    /// The persistent state has changed since it was last saved.
    pub needs_save: bool,
}

impl Panel {
    /// Creates a panel with the latches of the previous run, under that run's names. It has no configuration until
    /// [`Self::apply_config`].
    pub fn new(
        latches: &BTreeMap<String, Latch>,
        latched_faults: &[Fault],
        identities: &Identities,
        now: Millis,
    ) -> Self {
        let mut panel = Self::default();
        for (name, latch) in latches {
            let mut zone = ZoneController::new(name.clone(), Some(latch.clone()), now);
            zone.node_names = identities.list_node_names(name);
            panel.zones.push(zone);
        }
        panel.faults.latched = latched_faults.to_vec();
        panel
    }

    pub fn zones(&self) -> &[ZoneController] {
        &self.zones
    }

    pub fn overrides(&self) -> &Overrides {
        &self.overrides
    }

    pub fn outputs(&self) -> &Outputs {
        &self.outputs
    }

    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    pub fn faults(&self) -> &GatewayFaults {
        &self.faults
    }

    pub fn is_acknowledged(&self) -> bool {
        self.is_acknowledged
    }

    pub fn find_zone_index(&self, name: &str) -> Option<usize> {
        self.zones.iter().position(|zone| zone.name == name)
    }

    pub fn is_zone_latched(&self, name: &str) -> bool {
        self.zones.iter().any(|zone| zone.name == name && zone.latch().is_some())
    }

    /// The first step of a config change: applies `renames`, and latches each alarm whose zone loses a node in `config`.
    pub fn prepare_config(&mut self, config: &SiteConfig, renames: &Renames) {
        for target in self.overrides.select_targets(|target| target.to_renamed(renames).is_none()) {
            self.end_override(&target, None);
        }
        // A removed zone that has since been reset must not collide with a zone that is renamed to its name.
        self.zones.retain(ZoneController::is_listed);
        self.overrides.apply_renames(renames);
        self.faults.apply_renames(renames);
        if !renames.0.is_empty() {
            self.events.push(Event::Renamed { renames: renames.0.clone() });
        }
        for zone in &mut self.zones {
            let has_replaced_node = zone.apply_renames(renames);
            let new_nodes = config.zones.iter().find(|new| new.name == zone.name).map_or(&[][..], |new| &new.nodes);
            let is_removed = |name: &String| !new_nodes.iter().any(|node| node.name == *name);
            if has_replaced_node || zone.node_names.iter().any(is_removed) {
                zone.record_sensor_removal(&self.overrides);
            }
        }
    }

    /// Latches the alarm of the zone at `zone_index`, if it has one, because one of its sensors has gone for good.
    pub fn record_sensor_removal(&mut self, zone_index: usize) {
        self.zones[zone_index].record_sensor_removal(&self.overrides);
        self.needs_save = true;
    }

    /// The second step of a config change. Zones, outputs and inputs that remain keep their state.
    pub fn apply_config(&mut self, config: SiteConfig, renames: &Renames, now: Millis) {
        let mut old_zones: BTreeMap<String, ZoneController> =
            self.zones.drain(..).map(|zone| (zone.name.clone(), zone)).collect();
        for zone_config in &config.zones {
            let name = &zone_config.name;
            let mut zone = old_zones.remove(name).unwrap_or_else(|| ZoneController::new(name.clone(), None, now));
            zone.apply_config(zone_config);
            self.zones.push(zone);
        }
        self.outputs.apply_config(config.outputs, &self.zones, renames);
        for (zone_index, zone) in self.zones.iter_mut().enumerate() {
            zone.conventional_alarms.has_sounder = self.outputs.has_smoke_alarm_sounder(zone_index);
        }
        self.inputs.apply_config(config.inputs);
        self.update_gateway_faults();
    }

    /// Selects each zone's profile for `local_time`, which is `None` if the wall clock cannot be trusted.
    pub fn apply_schedules(&mut self, local_time: Option<DateTime>) {
        for zone in &mut self.zones {
            if zone.profile_selector.apply_schedule(local_time, zone.live.state) {
                let profile = zone.profile_selector.get_active_profile();
                self.events.push(Event::ProfileChanged { zone: zone.name.clone(), profile });
            }
        }
    }

    /// Updates the zone at `zone_index`, and ends the hush, the cooking mode and the silence if it has become Critical.
    /// High CO also ends the first two.
    pub fn apply_zone_report(&mut self, zone_index: usize, mut report: ZoneReport, now: Millis) {
        let zone = &mut self.zones[zone_index];
        let was_critical = zone.live.state == State::Critical;
        let mut sounding_alarms = std::mem::take(&mut report.sounding_alarms);
        sounding_alarms.extend(self.inputs.iter_sounding_alarms(&zone.name));
        zone.active_call_point = self.inputs.find_active_call_point(&zone.name);
        zone.apply_report(report, &self.overrides, now, &mut self.events);
        let lead_s = zone.warning_since.map(|since| (now - since).as_secs());
        if zone.conventional_alarms.replace(sounding_alarms, &zone.name, lead_s, &mut self.events) {
            self.is_acknowledged = false;
        }
        let is_critical = zone.live.state == State::Critical;
        // A zone that returns to Critical sounds again, although its latch has not changed.
        let is_new_critical = is_critical && !was_critical && !self.overrides.is_zone_isolated(&zone.name);
        if is_critical || zone.live.is_unconfirmed || zone.sensors.has_high_co {
            let name = zone.name.clone();
            self.end_override(&Override::Hush { zone: name.clone() }, None);
            self.end_override(&Override::Cooking { zone: name }, None);
        }
        if is_new_critical {
            self.is_acknowledged = false;
            self.end_override(&Override::Silence, None);
        }
    }

    /// Records a node's `sample` and, if the zone is in test, the modalities that its `evidence` shows responding.
    pub fn record_sample(
        &mut self,
        zone_index: usize,
        node_index: usize,
        sample: &Sample,
        evidence: &Evidence,
        now: Millis,
    ) {
        let zone = &mut self.zones[zone_index];
        zone.last_readings.record_sample(&zone.node_names[node_index], sample, now);
        if self.overrides.is_zone_in_test(&zone.name) {
            zone.record_test_response(node_index, evidence.modalities_above(TEST_RESPONSE_RATIO));
        }
    }

    /// Recomputes all outputs from the current state. Returns the index and new level of each that changed.
    pub fn update_outputs(&mut self, now: Millis) -> Vec<(usize, bool)> {
        self.update_silence();
        let conditions = OutputConditions {
            zones: &self.zones,
            overrides: &self.overrides,
            gateway_faults: self.faults.as_slice(),
            is_stopped: self.is_stopped,
        };
        self.outputs.update_requests(&conditions, now, &mut self.events);
        self.outputs.take_level_changes(self.is_stopped, now)
    }

    /// Ends the silence when no alarm is audible. Ends the silence and the acknowledgement when any zone's alarm is
    /// worse than at the previous call.
    pub fn update_silence(&mut self) {
        let mut has_worsened = false;
        for zone in &mut self.zones {
            let alarm = zone.get_audible_alarm(&self.overrides);
            let previous_alarm = std::mem::replace(&mut zone.last_audible_alarm, alarm);
            self.needs_save |= alarm != previous_alarm;
            has_worsened |= alarm.is_worse_than(previous_alarm);
        }
        if has_worsened {
            self.is_acknowledged = false;
        }
        if self.overrides.contains(&Override::Silence) && (has_worsened || !self.has_audible_alarm()) {
            self.end_override(&Override::Silence, None);
        }
    }

    fn has_audible_alarm(&self) -> bool {
        self.zones.iter().any(|zone| zone.get_audible_alarm(&self.overrides).is_active())
    }

    /// De-energises the fault and heartbeat outputs, since a stopped gateway detects nothing.
    pub fn stop(&mut self) {
        self.is_stopped = true;
        self.events.push(Event::Stopped);
    }

    pub fn set_daemon_faults(&mut self, faults: Vec<Fault>) {
        self.faults.daemon = faults;
        self.update_gateway_faults();
        self.end_failed_output_tests();
    }

    /// Ends the test of each output that has turned out not to work, and logs it as failed.
    fn end_failed_output_tests(&mut self) {
        for target in self.overrides.select_targets(|target| matches!(target, Override::OutputTest { .. })) {
            if let Override::OutputTest { output } = &target
                && let Err(error) = self.as_validator().check_output_can_be_tested(output)
                && let Some(actor) = self.overrides.get(&target).map(|active| active.actor.clone())
            {
                self.log_rejection(error, &actor);
                self.end_override(&target, None);
            }
        }
    }

    pub fn raise_latched_fault(&mut self, fault: Fault) {
        if self.faults.latch_fault(fault) {
            self.needs_save = true;
            self.update_gateway_faults();
        }
    }

    fn update_gateway_faults(&mut self) {
        let has_nodes = self.zones.iter().any(ZoneController::is_configured);
        let panel_faults = self.inputs.iter_supply_faults().chain((!has_nodes).then_some(Fault::NoNodes));
        self.faults.update_current(panel_faults, &mut self.events);
    }

    /// Records the level of the input called `name`. Returns the command to execute if a button was pressed.
    pub fn set_input(&mut self, name: &str, is_active: bool) -> Option<Command> {
        let input = self.inputs.find_mut(name)?;
        let was_active = input.is_active.replace(is_active);
        // A button acts only on an edge, so one that is stuck since the start does nothing.
        let is_pressed = is_active && was_active == Some(false);
        let InputConfig { role, zone, .. } = input.config.clone();
        match role {
            InputRole::Silence if is_pressed => return Some(Command::begin_overrides(vec![Override::Silence], None)),
            InputRole::Reset if is_pressed => return Some(Command::Reset { zone: None, force: false }),
            InputRole::MainsFail | InputRole::BatteryLow => self.update_gateway_faults(),
            InputRole::Hush if is_pressed => {
                return Some(Command::begin_overrides(vec![Override::Hush { zone: zone? }], None));
            }
            // Alarms and call points take effect in the zone's next report.
            _ => {}
        }
        None
    }

    pub fn find_input_zone_index(&self, input_name: &str) -> Option<usize> {
        let input = self.inputs.iter().find(|input| input.config.name == input_name)?;
        self.find_zone_index(input.config.zone.as_deref()?)
    }

    /// Executes all of `command` or, on an error, none of it. Both outcomes are logged.
    pub fn execute_command(&mut self, command: &Command, actor: &str, now: Millis) -> Result<(), CommandError> {
        self.dispatch_command(command, actor, now).inspect_err(|error| self.log_rejection(error.clone(), actor))
    }

    fn dispatch_command(&mut self, command: &Command, actor: &str, now: Millis) -> Result<(), CommandError> {
        match command {
            Command::Reset { zone, force } => self.reset_zones(zone.as_deref(), *force, actor, now)?,
            Command::BeginOverrides { targets, seconds, force } => {
                self.begin_overrides(targets, *seconds, *force, actor, now)?
            }
            Command::EndOverrides { targets, force } => self.end_overrides(targets, *force, actor, now)?,
            Command::Acknowledge => {
                self.is_acknowledged = true;
                self.events.push(Event::Changed { description: "Alarms acknowledged".into(), actor: actor.into() });
            }
            &Command::LabelIncident { incident, label, ref note, .. } => {
                let note = note.as_deref().map(sanitize_note).transpose()?;
                self.events.push(Event::IncidentLabelled { incident, label, note, actor: actor.into() });
            }
            Command::ResetLearning { zone } => {
                let zone_index = self.as_validator().resolve_zone_index(zone)?;
                let zone = self.zones[zone_index].name.clone();
                self.events.push(Event::LearningReset { zone, actor: actor.into() });
                self.effects.push(PanelEffect::LearningReset { zone_index });
            }
        }
        Ok(())
    }

    fn log_rejection(&mut self, error: CommandError, actor: &str) {
        self.events.push(Event::CommandRejected { error, actor: actor.into() });
    }

    fn as_validator(&self) -> Validator<'_> {
        Validator {
            zones: &self.zones,
            outputs: &self.outputs,
            overrides: &self.overrides,
            gateway_faults: self.faults.as_slice(),
        }
    }

    /// Fails with the first of `violations`. If `force`, it logs each as overridden instead.
    fn enforce_guards(
        &mut self,
        violations: Vec<GuardViolation>,
        force: bool,
        actor: &str,
    ) -> Result<(), CommandError> {
        for violation in violations {
            let zone = violation.zone.clone();
            let error = CommandError::Guard(Box::new(violation));
            if !force {
                return Err(error);
            }
            self.events.push(Event::GuardOverridden { zone, error, actor: actor.into() });
        }
        Ok(())
    }

    fn reset_zones(
        &mut self,
        zone_name: Option<&str>,
        force: bool,
        actor: &str,
        now: Millis,
    ) -> Result<(), CommandError> {
        let zone_indices = self.as_validator().validate_reset(zone_name)?;
        self.enforce_guards(self.as_validator().check_reset_guards(&zone_indices, now), force, actor)?;
        let mut resets = Vec::new();
        for zone_index in zone_indices {
            let zone = &mut self.zones[zone_index];
            if zone.latch().is_some() || zone.has_latched_node {
                resets.push(Event::Reset { zone: Some(zone.name.clone()), actor: actor.into() });
            }
            zone.reset_latch();
            self.effects.push(PanelEffect::ZoneReset { zone_index });
        }
        if zone_name.is_none() && !self.faults.latched.is_empty() {
            self.faults.latched.clear();
            resets.push(Event::Reset { zone: None, actor: actor.into() });
        }
        if resets.is_empty() {
            self.log_rejection(CommandError::NothingLatched, actor);
        }
        self.events.extend(resets);
        self.update_gateway_faults();
        Ok(())
    }

    fn begin_overrides(
        &mut self,
        targets: &[Override],
        seconds: Option<u64>,
        force: bool,
        actor: &str,
        now: Millis,
    ) -> Result<(), CommandError> {
        let valid_overrides: Vec<ValidOverride> = targets
            .iter()
            .map(|target| self.as_validator().validate_override(target, seconds))
            .collect::<Result<_, _>>()?;
        let violations =
            valid_overrides.iter().filter_map(|valid| self.as_validator().check_begin_guard(&valid.target, now));
        self.enforce_guards(violations.collect(), force, actor)?;
        let has_audible_alarm = self.has_audible_alarm();
        for ValidOverride { target, duration } in valid_overrides {
            if target == Override::Silence {
                if !has_audible_alarm {
                    self.log_rejection(CommandError::NoAlarmToSilence, actor);
                    continue;
                }
                self.is_acknowledged = true;
            }
            let seconds = duration.map(Millis::as_secs);
            self.events.push(Event::OverrideBegan { target: target.clone(), seconds, actor: actor.into() });
            self.activate_override(target, actor, duration, now);
        }
        Ok(())
    }

    fn end_overrides(
        &mut self,
        targets: &[Override],
        force: bool,
        actor: &str,
        now: Millis,
    ) -> Result<(), CommandError> {
        let targets: Vec<Override> =
            targets.iter().map(|target| self.as_validator().resolve_names(target)).collect::<Result<_, _>>()?;
        let violations = targets.iter().filter_map(|target| self.as_validator().check_end_guard(target, now));
        self.enforce_guards(violations.collect(), force, actor)?;
        for target in targets {
            let covered = self.overrides.select_targets(|active| target.covers(active));
            if covered.is_empty() {
                self.log_rejection(CommandError::OverrideNotActive { target }, actor);
            }
            for active in covered {
                self.end_override(&active, Some(actor));
            }
        }
        Ok(())
    }

    /// Reactivates an override of the previous run, without an event, unless its target has left the config.
    pub fn restore_override(&mut self, target: &Override, actor: &str, remaining_s: Option<u64>, now: Millis) {
        let Ok(target) = self.as_validator().resolve_names(target) else { return };
        let duration = target
            .get_duration_limits()
            .map(|limits| Millis::from_secs(remaining_s.unwrap_or(0).min(limits.max.as_secs())));
        self.activate_override(target, actor, duration, now);
    }

    /// Restores the responses of each zone that is in test from `responses_by_zone`.
    pub fn restore_test_responses(&mut self, responses_by_zone: &BTreeMap<String, TestResponses>) {
        for zone in self.zones.iter_mut().filter(|zone| self.overrides.is_zone_in_test(&zone.name)) {
            zone.test_responses = responses_by_zone.get(&zone.name).cloned().unwrap_or_default();
        }
    }

    pub fn restore_last_readings(&mut self, readings_by_zone: &BTreeMap<String, StoredReadings>) {
        for zone in &mut self.zones {
            if let Some(stored) = readings_by_zone.get(&zone.name) {
                zone.last_readings = LastReadings::from_stored(stored);
            }
        }
    }

    /// Ends each override that has expired at `now`, and announces each that is about to.
    pub fn expire_overrides(&mut self, now: Millis) {
        for target in self.overrides.list_expired(now) {
            self.end_override(&target, None);
        }
        for (target, seconds) in self.overrides.take_due_expiry_notices(now) {
            self.events.push(Event::OverrideExpiring { target, seconds });
        }
    }

    /// Ends each override whose zone, output or node is no longer in the config.
    pub fn end_orphaned_overrides(&mut self) {
        let is_orphaned = |target: &Override| self.as_validator().resolve_names(target).as_ref() != Ok(target);
        for target in self.overrides.select_targets(is_orphaned) {
            self.end_override(&target, None);
        }
    }

    /// The names in `target` must be resolved. It does not expire if `duration` is `None`.
    fn activate_override(&mut self, target: Override, actor: &str, duration: Option<Millis>, now: Millis) {
        if let Override::DisabledNode { node, channel } = &target
            && !self.overrides.contains(&target)
        {
            let channel = channel.as_deref().and_then(Quantity::from_name);
            self.effects.push(PanelEffect::NodeDisabled { node: node.clone(), channel });
        }
        self.overrides.insert(target, actor, duration.map_or(Millis::NEVER, |duration| now + duration));
    }

    /// Does nothing if `target` is not active. `actor` is `None` unless a command ends it.
    fn end_override(&mut self, target: &Override, actor: Option<&str>) {
        if !self.overrides.remove(target) {
            return;
        }
        self.events.push(Event::OverrideEnded { target: target.clone(), actor: actor.map(String::from) });
        match target {
            Override::DisabledNode { node, .. } => self.effects.push(PanelEffect::NodeEnabled { node: node.clone() }),
            Override::Test { zone } | Override::DisabledZone { zone } => {
                let Some(zone_index) = self.find_zone_index(zone) else { return };
                if matches!(target, Override::Test { .. }) {
                    self.events.push(self.zones[zone_index].take_test_report());
                }
                if !self.overrides.is_zone_isolated(zone) {
                    self.effects.push(PanelEffect::IsolationEnded { zone_index });
                }
            }
            _ => {}
        }
    }
}
