//! One zone's panel state: its latch, its faults, and its state after overrides.

use std::collections::BTreeMap;

use emberwatch_detect::{Hazard, Hazards, Modality, ModalitySet, Source, State};
use emberwatch_quantities::Millis;

use super::conventional_alarms::{ConventionalAlarms, SoundingAlarm};
use super::event::Event;
use super::faults::FaultSet;
use super::last_readings::LastReadings;
use super::latch::{Latch, WarningHoldCause, ZoneLatch};
use super::overrides::Overrides;
use super::profile_selector::ProfileSelector;
use crate::config::ZoneConfig;
use crate::detection::ZoneAssessment;
use crate::diagnostics::Fault;
use crate::identity::{EntityKind, Renames};

/// By node name, the names of the modalities that have responded during a zone test.
pub(crate) type TestResponses = BTreeMap<String, Vec<String>>;

/// The panel's input for one zone, from detection and supervision.
pub(crate) struct ZoneReport {
    pub assessment: ZoneAssessment,
    pub faults: Vec<Fault>,
    /// A node's own latch is set, so its buzzer is sounding.
    pub has_latched_node: bool,
    pub sensors: SensorSummary,
    pub sounding_alarms: Vec<SoundingAlarm>,
}

/// What supervision knows of a zone's sensors.
#[derive(Default)]
pub(crate) struct SensorSummary {
    /// The zone has a healthy detection channel, and none that is expected and enabled is missing. The expected
    /// channels include those of earlier runs.
    pub has_all_channels: bool,
    pub has_high_co: bool,
    /// A channel's latest reading is a clear sign of smoke or CO, although its smoothed feature may not be yet.
    pub has_smoke_or_co_reading: bool,
    /// By node index, the modalities of its expected and enabled channels.
    pub node_modalities: Vec<ModalitySet>,
}

/// A zone's alarm as the outputs see it: after the hush, isolation and the latch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Alarm {
    /// Warning or Critical.
    pub is_active: bool,
    pub hazards: Hazards,
}

impl Alarm {
    pub fn is_worse_than(self, previous: Self) -> bool {
        (self.is_active && !previous.is_active) || previous.hazards.union(self.hazards) != previous.hazards
    }

    /// Returns the part of the alarm that was raised by a fixed limit.
    pub fn to_limits_only(self) -> Self {
        let hazards = self.hazards.to_limits_only();
        Self { is_active: hazards != Hazards::default(), hazards }
    }
}

/// What sounds for a zone: its alarm at the outputs, and a node's own buzzer.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct AudibleAlarm {
    alarm: Alarm,
    has_latched_node: bool,
    /// The number of conventional alarms that drive a sounder.
    conventional_alarm_count: usize,
}

impl AudibleAlarm {
    pub fn is_active(self) -> bool {
        self.alarm.is_active || self.has_latched_node || self.conventional_alarm_count > 0
    }

    pub fn is_worse_than(self, previous: Self) -> bool {
        self.alarm.is_worse_than(previous.alarm)
            || (self.is_active() && !previous.is_active())
            || self.conventional_alarm_count > previous.conventional_alarm_count
    }
}

/// The values whose change is logged as an [`Event::State`].
#[derive(Clone, Copy, PartialEq, Eq)]
struct LoggedState {
    state: State,
    live_state: State,
    alarm: Alarm,
    /// `None` below Warning, where a change of hazard alone is not logged.
    alarm_hazard: Option<Hazard>,
    is_latched: bool,
}

pub(crate) struct ZoneController {
    pub name: String,
    pub floor: Option<String>,
    /// Empty for a latched zone that has been removed from the config.
    pub node_names: Vec<String>,
    pub profile_selector: ProfileSelector,
    /// From the last [`ZoneReport`].
    pub live: ZoneAssessment,
    /// From the last [`ZoneReport`].
    pub has_latched_node: bool,
    /// From the last [`ZoneReport`].
    pub sensors: SensorSummary,
    pub conventional_alarms: ConventionalAlarms,
    /// The name of a call point that holds the live state at Critical.
    pub(super) active_call_point: Option<String>,
    pub last_readings: LastReadings,
    pub created_at: Millis,
    /// Since when the live state has been Warning or above.
    pub warning_since: Option<Millis>,
    pub test_responses: TestResponses,
    /// The audible alarm when silence and acknowledgement were last checked. A worse one ends both.
    pub(super) last_audible_alarm: AudibleAlarm,
    latch: ZoneLatch,
    faults: FaultSet,
    logged_state: Option<LoggedState>,
}

impl ZoneController {
    pub(super) fn new(name: String, latch: Option<Latch>, now: Millis) -> Self {
        Self {
            name,
            floor: None,
            node_names: Vec::new(),
            profile_selector: ProfileSelector::default(),
            live: ZoneAssessment::NO_DATA,
            has_latched_node: false,
            sensors: SensorSummary::default(),
            conventional_alarms: ConventionalAlarms::default(),
            active_call_point: None,
            last_readings: LastReadings::default(),
            created_at: now,
            warning_since: None,
            test_responses: TestResponses::new(),
            last_audible_alarm: AudibleAlarm::default(),
            latch: ZoneLatch::new(latch, now),
            faults: FaultSet::default(),
            logged_state: None,
        }
    }

    pub(super) fn apply_config(&mut self, config: &ZoneConfig) {
        self.floor = config.floor.clone();
        self.profile_selector.apply_config(config);
        self.node_names = config.nodes.iter().map(|node| node.name.clone()).collect();
        if self.latch().is_none() {
            self.last_readings.retain_nodes(&self.node_names);
        }
    }

    /// Renames the zone and its nodes. Returns whether any node was replaced by another that took its name.
    pub(super) fn apply_renames(&mut self, renames: &Renames) -> bool {
        renames.rename_zone(&mut self.name);
        renames.rename_keys(EntityKind::Node, &mut self.test_responses);
        self.last_readings.apply_renames(renames);
        self.faults.apply_renames(renames);
        let node_count = self.node_names.len();
        self.node_names =
            self.node_names.iter().filter_map(|name| renames.get_new_name(EntityKind::Node, name)).collect();
        self.node_names.len() < node_count
    }

    /// A sensor that leaves the zone during an alarm is a lost sensor, which holds that alarm.
    pub(super) fn record_sensor_removal(&mut self, overrides: &Overrides) {
        self.latch.record_sensor_removal(&self.live, overrides.is_zone_isolated(&self.name));
    }

    pub fn has_all_sensors(&self) -> bool {
        self.sensors.has_all_channels
    }

    pub fn has_unresolved_sensor_loss(&self) -> bool {
        self.latch.has_unresolved_sensor_loss
    }

    /// Updates the latch and the faults from `report`, and appends an event for each change.
    pub(super) fn apply_report(
        &mut self,
        report: ZoneReport,
        overrides: &Overrides,
        now: Millis,
        events: &mut Vec<Event>,
    ) {
        let is_isolated = overrides.is_zone_isolated(&self.name);
        self.live = report.assessment;
        if let Some(reason) = self.describe_call_point() {
            self.live.state = State::Critical;
            self.live.risk = Some(1.0);
            self.live.source = Source::Limit;
            self.live.hazard = Some(Hazard::Fire);
            self.live.hazards = Hazards { fire: true, fire_limit: true, ..self.live.hazards };
            if !is_isolated {
                self.latch.latch_hazards(&self.live, || reason);
            }
        }
        self.has_latched_node = report.has_latched_node;
        self.sensors = report.sensors;
        self.latch.update(&self.live, self.sensors.has_all_channels, is_isolated, now);
        self.warning_since = (self.live.state >= State::Warning).then(|| self.warning_since.unwrap_or(now));

        let state = self.get_state(overrides);
        let current = LoggedState {
            state,
            alarm_hazard: self.get_hazard().filter(|_| state >= State::Warning),
            live_state: self.live.state,
            alarm: self.get_alarm(overrides),
            is_latched: self.latch().is_some(),
        };
        if self.logged_state.replace(current) != Some(current) {
            let (source, reason) = self.explain_state();
            events.push(Event::State {
                zone: self.name.clone(),
                state: current.state,
                live_state: current.live_state,
                hazards: self.get_hazards(),
                hazard: self.get_hazard(),
                isolated: is_isolated,
                risk: self.get_rounded_risk(),
                source,
                reason,
                peak_rises: self.live.peak_rises,
            });
        }
        self.faults.replace(report.faults, Some(&self.name), events);
    }

    fn describe_call_point(&self) -> Option<String> {
        self.active_call_point.as_ref().map(|name| format!("call point {name} was operated"))
    }

    pub(super) fn reset_latch(&mut self) {
        self.latch.reset();
        self.last_readings.retain_nodes(&self.node_names);
    }

    pub(super) fn record_test_response(&mut self, node_index: usize, modalities: ModalitySet) {
        for modality in Modality::ALL.into_iter().filter(|modality| modalities.contains(*modality)) {
            let responses = self.test_responses.entry(self.node_names[node_index].clone()).or_default();
            if !responses.iter().any(|name| name == modality.name()) {
                responses.push(modality.name().to_owned());
            }
        }
    }

    /// Returns the report of the test that has just ended, and clears its responses.
    pub(super) fn take_test_report(&mut self) -> Event {
        let responses = std::mem::take(&mut self.test_responses);
        let mut unresponsive = Vec::new();
        let mut untested = Vec::new();
        for (node_index, node) in self.node_names.iter().enumerate() {
            let Some(responded) = responses.get(node) else {
                untested.push(node.clone());
                continue;
            };
            let expected = self.sensors.node_modalities.get(node_index).copied().unwrap_or_default();
            let missing: Vec<String> = Modality::ALL
                .into_iter()
                .filter(|modality| expected.contains(*modality))
                .map(|modality| modality.name().to_owned())
                .filter(|name| !responded.contains(name))
                .collect();
            if !missing.is_empty() {
                unresponsive.push((node.clone(), missing));
            }
        }
        Event::TestReport { zone: self.name.clone(), tested: responses.into_iter().collect(), unresponsive, untested }
    }

    pub fn latch(&self) -> Option<&Latch> {
        self.latch.get()
    }

    pub fn faults(&self) -> &[Fault] {
        self.faults.as_slice()
    }

    pub fn is_configured(&self) -> bool {
        !self.node_names.is_empty()
    }

    /// A zone that has been removed from the config is listed only while it is latched.
    pub fn is_listed(&self) -> bool {
        self.is_configured() || self.latch().is_some()
    }

    /// Whether the zone has no fault and is not isolated.
    pub fn is_fully_monitored(&self, overrides: &Overrides) -> bool {
        self.faults().is_empty() && !overrides.is_zone_isolated(&self.name)
    }

    /// Returns the displayed state: the worse of the latch and the live state after a hush.
    pub fn get_state(&self, overrides: &Overrides) -> State {
        self.latch().map_or(State::Normal, |latch| latch.state).max(self.get_state_after_hush(overrides))
    }

    fn get_state_after_hush(&self, overrides: &Overrides) -> State {
        match self.live.state {
            State::Warning if overrides.is_zone_hushed(&self.name) => State::Watch,
            state => state,
        }
    }

    pub fn get_alarm(&self, overrides: &Overrides) -> Alarm {
        let is_active = self.latch().is_some()
            || (self.get_state_after_hush(overrides) >= State::Warning && !overrides.is_zone_isolated(&self.name));
        Alarm { is_active, hazards: self.latch.get_hazards() }
    }

    /// Whether the outputs see Watch or above. A hush does not affect this, since it lowers a Warning only to Watch.
    pub(super) fn is_elevated(&self, overrides: &Overrides) -> bool {
        self.latch().is_some() || (self.live.state >= State::Watch && !overrides.is_zone_isolated(&self.name))
    }

    pub(super) fn get_audible_alarm(&self, overrides: &Overrides) -> AudibleAlarm {
        let drives_sounder = self.conventional_alarms.has_sounder && self.has_conventional_alarm(overrides);
        AudibleAlarm {
            alarm: self.get_alarm(overrides),
            has_latched_node: self.has_latched_node,
            conventional_alarm_count: if drives_sounder { self.conventional_alarms.count_sounding() } else { 0 },
        }
    }

    /// Whether the outputs see a sounding smoke or CO alarm.
    pub(super) fn has_conventional_alarm(&self, overrides: &Overrides) -> bool {
        self.conventional_alarms.count_sounding() > 0 && !overrides.is_zone_isolated(&self.name)
    }

    /// Returns the union of the latched and the live hazards.
    pub fn get_hazards(&self) -> Hazards {
        self.latch.get_hazards().union(self.live.hazards)
    }

    /// Returns what the displayed state is about: the latch's hazard if that is worse than the live state, and
    /// otherwise the live one. A latched fire outranks a later CO alarm.
    pub fn get_hazard(&self) -> Option<Hazard> {
        let latched_warning = self.latch().filter(|latch| latch.state > self.live.state);
        let warning_hazard = latched_warning.map(|latch| latch.warning_hazard.unwrap_or(Hazard::Fire));
        self.get_hazards().to_hazard().or(warning_hazard).or(self.live.hazard)
    }

    /// Returns the live risk to three decimal places.
    pub fn get_rounded_risk(&self) -> Option<f32> {
        self.live.risk.map(|risk| (risk * 1000.0).round() / 1000.0)
    }

    /// Returns the source and reason of the latch if that is worse than the live state, and otherwise the live ones.
    pub fn explain_state(&self) -> (Source, String) {
        match self.latch() {
            Some(latch) if latch.state > self.live.state => (latch.source, latch.reason.clone()),
            _ => (self.live.source, self.describe_call_point().unwrap_or_else(|| self.live.reason.to_string())),
        }
    }

    /// Returns the latch to restore after a restart. A live Warning is restored as a latch, which holds it until the
    /// sensors have had time to show it again.
    pub fn get_persistent_latch(&self, overrides: &Overrides) -> Option<Latch> {
        let is_live_warning = self.live.state >= State::Warning && !overrides.is_zone_isolated(&self.name);
        match self.latch() {
            None if is_live_warning => Some(Latch::from_warning(&self.live, WarningHoldCause::Restart)),
            latch => latch.cloned(),
        }
    }
}
