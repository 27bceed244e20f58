//! Converts the internal state of zones, nodes, outputs and overrides to the status schema.

use std::collections::{BTreeMap, HashMap};

use emberwatch_detect::{Limit, Profile, State};
use emberwatch_quantities::{Millis, Quantity, ReadingError};

use super::recommendation::get_recommendation;
use super::schema::{
    BoardStatus, ChannelError, InputStatus, NodeStatus, OutputStatus, OverrideStatus, Status, ZoneStatus,
};
use crate::diagnostics::{Diagnostic, Fault, get_channel_error_code};
use crate::identity::{EntityKind, Identities};
use crate::panel::{ActiveOverride, Output, OutputRequest, Panel, ZoneController, format_duration, is_air_clear};
use crate::supervision::{BoardMonitor, NodeDiagnosis, ZoneDiagnosis};

/// The ids of one kind of entity, by name.
struct Ids<'a>(HashMap<&'a str, &'a str>);

impl Ids<'_> {
    fn get_id(&self, name: &str) -> String {
        self.0.get(name).copied().unwrap_or(name).to_owned()
    }
}

/// `diagnoses` has one entry for each of the panel's zones, in the same order. `simulated` and `notices` are left at
/// their defaults.
pub(crate) fn build_status<'a>(
    panel: &Panel,
    diagnoses: impl Iterator<Item = ZoneDiagnosis<'a>>,
    identities: &Identities,
    now: Millis,
) -> Status {
    let [zone_ids, node_ids, output_ids] =
        [EntityKind::Zone, EntityKind::Node, EntityKind::Output].map(|kind| Ids(identities.map_ids(kind)));
    let faults = panel.faults().as_slice();
    let listed_zones = panel.zones().iter().zip(diagnoses).filter(|(zone, _)| zone.is_listed());
    Status {
        zones: listed_zones
            .map(|(zone, diagnosis)| build_zone_status(panel, zone, diagnosis, &zone_ids, &node_ids, now))
            .collect(),
        outputs: panel.outputs().iter().map(|output| build_output_status(output, faults, &output_ids)).collect(),
        inputs: panel
            .inputs()
            .iter()
            .map(|input| InputStatus {
                name: input.config.name.clone(),
                role: input.config.role,
                active: input.is_active,
            })
            .collect(),
        overrides: panel
            .overrides()
            .list_active()
            .into_iter()
            .map(|active| build_override_status(active, now))
            .collect(),
        faults: faults.to_vec(),
        awaits_reset: !panel.faults().latched.is_empty(),
        acknowledged: panel.is_acknowledged(),
        ..Status::default()
    }
}

fn build_zone_status(
    panel: &Panel,
    zone: &ZoneController,
    diagnosis: ZoneDiagnosis,
    zone_ids: &Ids,
    node_ids: &Ids,
    now: Millis,
) -> ZoneStatus {
    let overrides = panel.overrides();
    let state = zone.get_state(overrides);
    let is_isolated = overrides.is_zone_isolated(&zone.name);
    let (source, reason) = zone.explain_state();
    let profile = zone.profile_selector.get_active_profile();
    ZoneStatus {
        id: zone_ids.get_id(&zone.name),
        name: zone.name.clone(),
        floor: zone.floor.clone(),
        state,
        live_state: zone.live.state,
        air_clear: is_air_clear(zone, now),
        latched: zone.latch().is_some(),
        hazards: zone.get_hazards(),
        hazard: zone.get_hazard(),
        profile,
        profile_scheduled: zone.profile_selector.is_scheduled(),
        heat_limit_c: profile.map_or(Limit::HEAT_C, Profile::get_heat_limit_c),
        cooking: overrides.is_zone_in_cooking_mode(&zone.name),
        effective_state: if is_isolated { zone.latch().map_or(State::Unknown, |latch| latch.state) } else { state },
        effective_hazards: zone.get_alarm(overrides).hazards,
        isolated: is_isolated,
        smoke_alarm: zone.conventional_alarms.has_smoke_alarm(),
        co_alarm: zone.conventional_alarms.has_co_alarm(),
        risk: zone.get_rounded_risk(),
        source,
        reason,
        recommendation: select_recommendation(zone, state).to_owned(),
        learning: diagnosis.detector.get_learning_status(),
        faults: zone.faults().to_vec(),
        notices: diagnosis.find_notices(),
        nodes: diagnosis.iter_nodes().map(|node| build_node_status(node, node_ids)).collect(),
    }
}

/// The advice for a possible fire is to check the room, which nobody should do while its CO is high.
fn select_recommendation(zone: &ZoneController, state: State) -> &'static str {
    let is_unsafe_to_enter = (zone.sensors.has_high_co && matches!(state, State::Watch | State::Warning))
        || (zone.conventional_alarms.has_co_alarm() && state != State::Critical);
    if is_unsafe_to_enter {
        return "Carbon monoxide is high. Get people out of the room, and do not go in.";
    }
    get_recommendation(state, zone.get_hazard())
}

fn build_node_status(node: NodeDiagnosis, ids: &Ids) -> NodeStatus {
    let NodeDiagnosis { supervisor, detector, now, .. } = node;
    let mut readings = BTreeMap::new();
    let mut channel_errors = BTreeMap::new();
    for quantity in Quantity::ALL {
        let reading = detector.get_reading(quantity, now);
        if reading == Err(ReadingError::NotReported)
            && !supervisor.iter_expected_channels().any(|expected| expected == quantity)
        {
            continue;
        }
        readings.insert(quantity.to_string(), reading.ok());
        if let Err(error) = reading {
            channel_errors.insert(quantity.to_string(), build_channel_error(error));
        }
    }
    for channel in node.zone_node.iter_named_channels() {
        let reading = channel.get_reading(now);
        readings.insert(channel.to_label(), reading.ok());
        if let Err(error) = reading {
            channel_errors.insert(channel.to_label(), build_channel_error(error));
        }
    }
    NodeStatus {
        id: ids.get_id(supervisor.name()),
        name: supervisor.name().to_owned(),
        readings,
        channel_errors,
        faults: node.find_faults(),
        reading_age_s: supervisor.last_reading_at.map(|received_at| (now - received_at).as_secs()),
        board: supervisor.board.as_ref().map(build_board_status),
    }
}

fn build_channel_error(error: ReadingError) -> ChannelError {
    let remediation = match error {
        ReadingError::WarmingUp => None,
        ReadingError::NotReported | ReadingError::Stale => Some("Check the cable and the power."),
        ReadingError::SensorError => Some("Check the sensor's wiring and power."),
        ReadingError::Implausible => Some("Check its unit and scale, then replace the sensor."),
        ReadingError::Stuck => Some("Unplug the node for a minute. If it sticks again, replace the sensor."),
    };
    ChannelError {
        code: get_channel_error_code(error).to_owned(),
        text: error.to_string(),
        remediation: remediation.map(String::from),
    }
}

fn build_board_status(board: &BoardMonitor) -> BoardStatus {
    BoardStatus {
        id: board.id.clone(),
        state: board.health.state,
        risk: f32::from(board.health.risk_pct) / 100.0,
        uptime_s: board.health.uptime_s,
        lost_sample_count: board.lost_sample_count,
        restart_count: board.restart_count,
    }
}

fn build_output_status(output: &Output, gateway_faults: &[Fault], ids: &Ids) -> OutputStatus {
    let fault = gateway_faults.iter().find(|fault| fault.is_output_failure(&output.config.name));
    let inhibit_reason = match output.request {
        Some(OutputRequest::Inhibited(reason)) => Some(reason),
        _ => None,
    };
    OutputStatus {
        id: ids.get_id(&output.config.name),
        name: output.config.name.clone(),
        trigger: output.config.trigger,
        energised: output.request == Some(OutputRequest::On),
        inhibit_reason,
        inhibit_code: inhibit_reason.map(|reason| reason.code().to_owned()),
        sounder: output.config.is_sounder,
        fault: fault.map(Fault::to_string),
        fault_code: fault.map(|fault| fault.code().to_owned()),
    }
}

pub(crate) fn build_override_status(active: &ActiveOverride, now: Millis) -> OverrideStatus {
    let remaining_s = active.get_remaining_seconds(now);
    let suffix = match remaining_s.map(format_duration) {
        None => String::new(),
        Some(remaining) if active.is_expiry_announced => format!(", ABOUT TO END, in {remaining}"),
        Some(remaining) => format!(", for another {remaining}"),
    };
    OverrideStatus {
        target: active.target.clone(),
        actor: active.actor.clone(),
        remaining_s,
        text: format!("{} by {}{suffix}", active.target, active.actor),
    }
}
