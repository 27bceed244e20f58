//! A zone learns its own air: a clean room becomes more sensitive, and a marked nuisance is tolerated.

use std::sync::Arc;

use emberwatch_core::*;
use emberwatch_quantities::Quantity::*;
use emberwatch_quantities::{Millis, Sample};
use emberwatch_wire::NodeHealth;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::harness::*;

/// Long, so that two weeks take few samples.
const INTERVAL_MINUTES: u64 = 10;
const HOUR: u64 = 60;
const DAY: u64 = 24 * HOUR;
/// 10% above the Warning of the smoke model.
const MARGINAL_SMOKE: Readings = &[(TemperatureC, 21.0), (Pm25Ugm3, 1670.5), (CoPpm, 0.0)];
const SMOKE_RISES: PeakRises = PeakRises { smoke: 80, ..PeakRises::ZERO };

/// Hall with node a, and Loft with node c. The model gives Warning at a smoke rise of 0.4 %/ft, about 1,500 µg/m³.
fn create_site() -> SiteConfig {
    let compute = |row: &[f32]| Ok((row[0] / 0.8).min(0.7));
    let model: SharedModel = Arc::new(ClosureModel { compute, inputs: vec!["smoke_rise_pct_ft".parse().unwrap()] });
    let mut zones = vec![create_zone("Hall", &["a"], model.clone()), create_zone("Loft", &["c"], model)];
    for node in zones.iter_mut().flat_map(|zone| &mut zone.nodes) {
        node.expected_interval = Millis::from_mins(INTERVAL_MINUTES);
        node.is_interval_configured = true;
    }
    SiteConfig { zones, ..SiteConfig::default() }
}

/// Sends the particle mass `compute_mass(minute)` from each of `nodes`, with a little noise.
fn run_nodes(harness: &mut TestHarness, nodes: &[&str], minutes: u64, compute_mass: impl Fn(u64) -> f32) {
    for step in 1..=minutes / INTERVAL_MINUTES {
        harness.now = harness.now + Millis::from_mins(INTERVAL_MINUTES);
        for node in nodes {
            let mass = compute_mass(step * INTERVAL_MINUTES) + (step % 3) as f32;
            harness.send_message(node, &[(Pm25Ugm3, mass)], None);
        }
    }
    harness.gateway.tick(harness.now);
    harness.apply_actions();
}

fn run_clean_air(harness: &mut TestHarness, minutes: u64) {
    run_nodes(harness, &["a"], minutes, |_| 4.0);
}

/// Runs half an hour of smoke at `mass`, and an hour of clean air.
fn run_smoke_peak(harness: &mut TestHarness, mass: f32) {
    run_nodes(harness, &["a"], 30, |_| mass);
    run_clean_air(harness, HOUR);
}

fn start_new_zone() -> TestHarness {
    let mut harness = TestHarness::start(create_site(), PersistentState::default());
    run_clean_air(&mut harness, HOUR);
    harness
}

fn start_clean_room() -> TestHarness {
    let mut harness = start_new_zone();
    run_clean_air(&mut harness, 14 * DAY - HOUR);
    assert_eq!(get_smoke_tolerance(&harness), Tolerances::MIN);
    harness
}

fn get_learning(harness: &TestHarness) -> LearningStatus {
    harness.get_status().zones.remove(0).learning.unwrap()
}

fn get_smoke_tolerance(harness: &TestHarness) -> f32 {
    get_learning(harness).tolerances.smoke
}

fn label_incident(harness: &mut TestHarness, incident: u64, label: Option<IncidentLabel>, peak_rises: PeakRises) {
    let evidence = Some(IncidentEvidence { zone: "Hall".into(), peak_rises });
    harness.execute_command(Command::LabelIncident { incident, label, note: None, evidence }).unwrap();
}

/// Runs `readings` for two minutes and then clean air until the zone is Normal. Returns the highest state, and the peak
/// rises of the last logged change that has any.
fn run_incident(harness: &mut TestHarness, readings: Readings) -> (State, PeakRises) {
    harness.run_for(10, [CLEAN]);
    harness.events.clear();
    let peak_state = (0..120).map(|_| harness.run_second([readings]).live_state).max().unwrap();
    assert!((0..3600).any(|_| harness.run_second([CLEAN]).live_state == State::Normal));
    let peak_rises = harness.events.iter().rev().find_map(|event| match event {
        Event::State { peak_rises, .. } if !peak_rises.is_zero() => Some(*peak_rises),
        _ => None,
    });
    (peak_state, peak_rises.unwrap_or_default())
}

/// Restarts with `edit` applied to the stored learning of all zones.
fn restart_with_edit(harness: &TestHarness, edit: impl FnOnce(&mut Value)) -> TestHarness {
    let mut state = serde_json::to_value(&harness.saved_state).unwrap();
    edit(&mut state["learning"]);
    TestHarness::start(create_site(), serde_json::from_str(&state.to_string()).unwrap())
}

#[test]
fn only_observed_time_counts_towards_the_14_days() {
    let mut harness = start_new_zone();
    run_clean_air(&mut harness, 7 * DAY);
    run_nodes(&mut harness, &[], 3 * DAY, |_| 0.0);
    run_clean_air(&mut harness, HOUR);
    let saved_state = harness.saved_state.apply_downtime(Millis::from_mins(90 * DAY));
    let mut harness = TestHarness::start(create_site(), saved_state);
    run_clean_air(&mut harness, 6 * DAY);
    let learning = get_learning(&harness);
    assert_eq!((learning.clean_room, learning.tolerances.smoke), (CleanRoomPhase::Observing, 1.0));
    assert!(learning.to_string().contains("13 of 14 days"), "{learning:?}");

    run_clean_air(&mut harness, DAY);
    let learning = get_learning(&harness);
    assert_eq!(learning.tolerances, ToleranceFactors { smoke: Tolerances::MIN, ..ToleranceFactors::default() });
    assert!(harness.has_logged("Hall: After learning, the zone reacts to 80% less smoke"));
    assert_eq!(harness.get_status().zones[1].learning.as_ref().unwrap().clean_room, CleanRoomPhase::NoSmokeSensor);
}

#[test]
fn the_highest_peak_limits_the_sensitivity_for_14_days() {
    let mut harness = start_new_zone();
    run_smoke_peak(&mut harness, 700.0);
    run_clean_air(&mut harness, 2 * DAY);
    run_smoke_peak(&mut harness, 250.0);
    run_clean_air(&mut harness, 2 * DAY);
    run_smoke_peak(&mut harness, 90.0);
    run_clean_air(&mut harness, 10 * DAY - 2 * HOUR);
    assert_eq!(get_learning(&harness).clean_room, CleanRoomPhase::NotClean);
    assert_eq!(get_smoke_tolerance(&harness), 1.0);
    run_clean_air(&mut harness, DAY);
    assert!((0.4..0.7).contains(&get_smoke_tolerance(&harness)), "{:?}", get_learning(&harness));
    run_clean_air(&mut harness, 2 * DAY);
    assert_eq!(get_smoke_tolerance(&harness), Tolerances::MIN);
}

#[test]
fn a_slow_fire_never_makes_the_zone_less_sensitive_while_it_grows() {
    let clean_room = start_clean_room();
    let mut rng = ChaCha8Rng::seed_from_u64(15);
    for _ in 0..12 {
        let mut harness = clean_room.restart(create_site());
        run_clean_air(&mut harness, HOUR + rng.random_range(0..6 * HOUR));
        let mass_per_minute = 2.0_f32.powf(rng.random_range(-1.0..4.0));
        for minute in (0..(3000.0 / mass_per_minute) as u64).step_by(30) {
            run_nodes(&mut harness, &["a"], 30, |offset| 4.0 + mass_per_minute * (minute + offset) as f32);
            assert_eq!(get_smoke_tolerance(&harness), Tolerances::MIN, "{mass_per_minute} µg/m³/min at {minute} min");
        }
        assert!(harness.get_status().zones[0].state >= State::Warning);
    }
}

#[test]
fn a_peak_ends_the_extra_sensitivity_hours_later_unless_the_zone_was_in_test() {
    let mut harness = start_clean_room();
    harness.begin_override(Override::Test { zone: "Hall".into() }, Some(4 * 3600)).unwrap();
    run_smoke_peak(&mut harness, 2000.0);
    run_clean_air(&mut harness, DAY);
    assert_eq!(get_smoke_tolerance(&harness), Tolerances::MIN);

    run_smoke_peak(&mut harness, 700.0);
    run_clean_air(&mut harness, 4 * HOUR);
    assert_eq!(get_smoke_tolerance(&harness), Tolerances::MIN);
    run_clean_air(&mut harness, 8 * HOUR);
    assert_eq!(get_smoke_tolerance(&harness), 1.0);
}

#[test]
fn learning_follows_a_rename_and_starts_again_for_a_new_or_moved_smoke_sensor() {
    let clean_room = start_clean_room();
    type EditSite = fn(&mut SiteConfig);
    let cases: [(EditSite, &[&str], bool); 4] = [
        (
            |site| {
                site.zones[0].name = "Foyer".into();
                site.zones[0].nodes[0].name = "z".into();
            },
            &["z"],
            true,
        ),
        (|site| site.zones[0].nodes.push(NodeConfig { name: "b".into(), ..NodeConfig::default() }), &["a", "b"], false),
        (|site| site.zones[0].nodes[0].id = Some("OTHER".into()), &["a"], false),
        (
            |site| {
                let loft = site.zones.remove(1);
                site.zones[0].nodes.extend(loft.nodes);
            },
            &["a", "c"],
            false,
        ),
    ];
    for (case_index, (edit_site, nodes, is_kept)) in cases.into_iter().enumerate() {
        for is_restart in [false, true] {
            let mut harness = clean_room.restart(create_site());
            run_nodes(&mut harness, &["a", "c"], HOUR, |_| 4.0);
            let mut site = create_site();
            edit_site(&mut site);
            if is_restart {
                harness = harness.restart(site);
            } else {
                harness.reload(site);
            }
            run_nodes(&mut harness, nodes, HOUR, |_| 4.0);
            let learning = get_learning(&harness);
            let expected = if is_kept { (14, Tolerances::MIN) } else { (0, 1.0) };
            let actual = (learning.observed_hours / 24, learning.tolerances.smoke);
            assert_eq!(actual, expected, "case {case_index}, is_restart = {is_restart}");
        }
    }
}

#[test]
fn a_replaced_board_starts_the_count_again() {
    let mut site = create_site();
    site.zones[0].nodes[0].id = None;
    let mut harness = start_clean_room().restart(site);
    for (id, expected_days) in [("A", 14), ("B", 0)] {
        for sequence in 1..=3 {
            harness.now = harness.now + Millis::from_mins(1);
            let health = NodeHealth {
                sequence,
                uptime_s: 60 * sequence,
                state: State::Normal,
                risk_pct: 0,
                is_latched: false,
                press_count: 0,
                failing_sensor_count: 0,
            };
            let sample: Sample = CLEAN.iter().copied().collect();
            let message = NodeMessage { id: Some(id.into()), health: Some(health), ..sample.into() };
            harness.gateway.handle_node_message("a", &message, harness.now);
        }
        assert_eq!(get_learning(&harness).observed_hours / 24, expected_days, "board {id}");
    }
}

#[test]
fn a_profile_or_the_config_or_an_undo_ends_the_extra_sensitivity() {
    let clean_room = start_clean_room();
    let run_light_smoke = |harness: &mut TestHarness| run_incident(harness, &[(Pm25Ugm3, 450.5)]).0;
    assert_eq!(run_light_smoke(&mut clean_room.restart(create_site())), State::Warning);

    let mut site = create_site();
    site.zones[0].profile = Some(Profile::Dusty);
    let mut harness = clean_room.restart(site);
    assert_eq!(get_learning(&harness).clean_room, CleanRoomPhase::TolerantProfile);
    assert_eq!((get_smoke_tolerance(&harness), run_light_smoke(&mut harness)), (1.0, State::Normal));

    let mut site = create_site();
    site.zones[0].is_learning_disabled = true;
    let mut harness = clean_room.restart(create_site());
    harness.reload(site);
    assert_eq!((harness.get_status().zones.remove(0).learning, run_light_smoke(&mut harness)), (None, State::Normal));

    let mut harness = clean_room.restart(create_site());
    assert!(harness.execute_command(Command::ResetLearning { zone: "Attic".into() }).is_err());
    harness.execute_command(Command::ResetLearning { zone: "hall".into() }).unwrap();
    assert!(harness.has_logged("Hall: Learning undone; the zone has its usual sensitivity (by tester)"));
    let mut harness = harness.restart(create_site());
    assert_eq!((get_learning(&harness).observed_hours, run_light_smoke(&mut harness)), (0, State::Normal));
}

#[test]
fn a_marginal_incident_stops_warning_while_it_is_marked_as_a_nuisance() {
    let mut harness = start_new_zone();
    let (state, peak_rises) = run_incident(&mut harness, MARGINAL_SMOKE);
    assert_eq!(state, State::Warning);
    for (label, is_tolerated) in [
        (Some(IncidentLabel::Cooking), true),
        (Some(IncidentLabel::Steam), true),
        (Some(IncidentLabel::Fire), false),
        (Some(IncidentLabel::Other), true),
        (None, false),
        (Some(IncidentLabel::Test), false),
    ] {
        label_incident(&mut harness, 7, label, peak_rises);
        let smoke = if is_tolerated { 1.3 } else { 1.0 };
        assert_eq!(get_learning(&harness).tolerances, ToleranceFactors { smoke, ..ToleranceFactors::default() });
        assert_eq!(run_incident(&mut harness, MARGINAL_SMOKE).0 < State::Warning, is_tolerated, "{label:?}");
        harness = harness.restart(create_site());
        run_clean_air(&mut harness, HOUR);
    }
}

#[test]
fn nuisances_are_capped_and_never_delay_a_fixed_limit() {
    let measure_limit_times = |harness: &TestHarness| {
        [(Pm25Ugm3, 17_000.5), (TemperatureC, 58.0), (CoPpm, 3000.5)].map(|(quantity, value)| {
            let mut harness = harness.restart(create_site());
            harness.run_for(10, [CLEAN]);
            harness.run_until_critical(600, quantity, |_| value).unwrap()
        })
    };
    let mut harness = start_new_zone();
    let expected_times = measure_limit_times(&harness);
    let peak_rises = PeakRises { smoke: 100, co: 100, heat: 100, gas: 100 };
    for incident in 0..40 {
        label_incident(&mut harness, incident, Some(IncidentLabel::Cooking), peak_rises);
    }
    let learning = get_learning(&harness);
    let max = Tolerances::MAX;
    assert_eq!(learning.tolerances, ToleranceFactors { smoke: max, co: max, heat: max, gas: max });
    assert_eq!(learning.nuisance_incidents, Vec::from_iter(28..40));
    assert_eq!(measure_limit_times(&harness), expected_times);
}

#[test]
fn a_smoke_nuisance_ends_the_extra_sensitivity_and_another_nuisance_does_not() {
    let mut harness = start_clean_room();
    label_incident(&mut harness, 1, Some(IncidentLabel::Other), PeakRises { smoke: 2, heat: 90, ..PeakRises::ZERO });
    let expected = ToleranceFactors { smoke: Tolerances::MIN, heat: 1.3, ..ToleranceFactors::default() };
    assert_eq!(get_learning(&harness).tolerances, expected);
    label_incident(&mut harness, 2, Some(IncidentLabel::Steam), SMOKE_RISES);
    assert_eq!(get_learning(&harness).tolerances, ToleranceFactors { smoke: 1.3, ..expected });
    label_incident(&mut harness, 2, None, SMOKE_RISES);
    assert_eq!(get_learning(&harness).tolerances, expected);
}

#[test]
fn a_label_during_an_alarm_waits_for_normal_even_across_a_restart() {
    let mut harness = start_new_zone();
    assert_eq!(harness.run_for(120, [MARGINAL_SMOKE]).live_state, State::Warning);
    label_incident(&mut harness, 1, Some(IncidentLabel::Cooking), SMOKE_RISES);
    assert_eq!(harness.run_for(300, [MARGINAL_SMOKE]).live_state, State::Warning);
    let mut harness = harness.restart(create_site());
    assert_eq!(harness.run_for(120, [MARGINAL_SMOKE]).live_state, State::Warning);
    assert_eq!((get_smoke_tolerance(&harness), get_learning(&harness).pending), (1.0, true));
    run_clean_air(&mut harness, HOUR);
    assert_eq!((get_smoke_tolerance(&harness), get_learning(&harness).pending), (1.3, false));
}

#[test]
fn dangerous_co_is_never_learned_and_ends_any_tolerance_of_co() {
    let mut harness = start_new_zone();
    let (_, peak_rises) = run_incident(&mut harness, &[(Pm25Ugm3, 1670.5), (CoPpm, 6.5)]);
    label_incident(&mut harness, 1, Some(IncidentLabel::Cooking), peak_rises);
    assert_eq!(get_learning(&harness).tolerances.co, 1.3);
    // The CO is still low when the smoke raises the Warning.
    harness.run_for(60, [&[(Pm25Ugm3, 2400.5), (CoPpm, 0.0)]]);
    let (_, peak_rises) = run_incident(&mut harness, &[(Pm25Ugm3, 2400.5), (CoPpm, 40.5)]);
    label_incident(&mut harness, 2, Some(IncidentLabel::Cooking), peak_rises);
    assert_eq!(get_learning(&harness).tolerances, ToleranceFactors { smoke: 1.6, ..ToleranceFactors::default() });
}

#[test]
fn a_nuisance_expires_after_180_days_of_running_time() {
    let mut harness = start_new_zone();
    label_incident(&mut harness, 1, Some(IncidentLabel::Cooking), SMOKE_RISES);
    for (days, expected) in [(179, 1.3), (1, 1.0)] {
        harness = harness.restart(create_site());
        harness.now = Millis::from_mins(days * DAY);
        run_clean_air(&mut harness, HOUR);
        assert_eq!(get_smoke_tolerance(&harness), expected);
    }
}

#[test]
fn invalid_stored_values_are_clamped_or_dropped_without_losing_a_latch() {
    let mut harness = start_new_zone();
    assert!(harness.run_for(10, [HOT]).latched);
    let nuisance = json!({ "incident": 1, "modalities": ["heat", "noise"], "remaining_s": u64::MAX });
    let mut clamped = restart_with_edit(&harness, |learning| {
        let hall = &mut learning["Hall"];
        hall["tolerances"] = json!({ "smoke": -3, "co": 0.1, "heat": 1e300, "gas": 9 });
        hall["clean_room"] = json!({ "peaks": vec![0; 5000], "period_elapsed_s": u64::MAX, "tolerance": 0 });
        hall["nuisances"] = json!([nuisance, nuisance]);
    });
    let (min, max) = (Tolerances::MIN, Tolerances::MAX);
    assert_eq!(get_learning(&clamped).tolerances, ToleranceFactors { smoke: min, co: 1.0, heat: max, gas: max });
    run_clean_air(&mut clamped, HOUR);
    assert_eq!(get_learning(&clamped).tolerances, ToleranceFactors { smoke: min, co: 1.0, heat: 1.3, gas: 1.0 });

    let edits: [fn(&mut Value); 4] = [
        |learning| *learning = json!("text"),
        |learning| learning["Hall"] = Value::Null,
        |learning| learning["Hall"]["tolerances"]["smoke"] = Value::Null,
        |learning| learning["Hall"]["clean_room"]["peaks"] = json!([-1]),
    ];
    for edit in edits {
        let zone = restart_with_edit(&harness, edit).get_status().zones.remove(0);
        assert!(zone.latched);
        assert_eq!(zone.learning.unwrap().clean_room, CleanRoomPhase::NoSmokeSensor);
    }
}
