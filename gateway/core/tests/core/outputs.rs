//! Output triggers and patterns, and digital inputs.

use emberwatch_core::*;
use emberwatch_quantities::Millis;
use emberwatch_wire::NodeHealth;

use crate::harness::*;

#[test]
fn co_alarm_drives_the_co_outputs_or_without_one_the_fire_outputs() {
    let mut site = create_two_zone_site();
    site.outputs.push(OutputConfig { zones: vec!["Hall".into()], ..create_output("co", Trigger::Co) });
    let mut harness = TestHarness::with_baselines(site);
    let zone = harness.run_for(120, [HIGH_CO, CLEAN, CLEAN]);
    assert_eq!(zone.hazards, Hazards { co: true, ..Hazards::default() });
    assert!(zone.recommendation.contains("fresh air"));
    assert_eq!(harness.list_energised(), "early healthy horn co");
    harness.begin_override(Override::Silence, None).unwrap();
    assert_eq!(harness.get_status().overrides[0].remaining_s, Some(300));
    assert!(harness.run_for(3, [HIGH_CO, HOT, CLEAN]).recommendation.contains("fire service"));
    assert_eq!(harness.list_energised(), "early panel limit healthy horn co");

    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.run_for(120, [HIGH_CO, CLEAN, CLEAN]);
    assert_eq!(harness.list_energised(), "early panel limit healthy horn");
}

#[test]
fn co_alarm_drives_the_fire_outputs_when_the_co_output_fails() {
    let mut site = create_two_zone_site();
    site.outputs.push(create_output("gas", Trigger::Co));
    let mut harness = TestHarness::with_baselines(site);
    harness.run_for(90, [HIGH_CO, CLEAN, CLEAN]);
    assert!(!harness.list_energised().contains("panel"));
    harness.set_daemon_faults(vec![Fault::WorkerStalled { component: Component::Output { name: "gas".into() } }]);
    assert!(harness.list_energised().contains("panel"));
    assert_eq!(harness.get_status().outputs[5].fault_code.as_deref(), Some("worker_stalled"));
}

/// Starts a site whose only output follows Watch, with a model that always returns `risk`.
fn start_watch_site(risk: f32) -> TestHarness {
    let outputs = vec![create_output("charger", Trigger::Watch)];
    TestHarness::with_baselines(SiteConfig { outputs, ..create_one_zone_site(create_constant_model(risk)) })
}

#[test]
fn watch_output_is_energised_at_watch_unless_the_zone_is_isolated() {
    assert_eq!(start_watch_site(0.0).list_energised(), "");
    let mut harness = start_watch_site(FormulaModel::THRESHOLDS.watch);
    assert_eq!(harness.run_for(20, [LOW_CO, CLEAN]).state, State::Watch);
    assert_eq!(harness.list_energised(), "charger");
    assert!(!harness.get_status().is_in_alarm());
    harness.begin_override(Override::DisabledZone { zone: "Hall".into() }, None).unwrap();
    assert_eq!(harness.list_energised(), "");
}

#[test]
fn watch_output_stays_energised_through_a_hush_and_until_a_latch_is_reset() {
    let outputs = vec![create_output("charger", Trigger::Watch), create_output("early", Trigger::Warning)];
    let mut harness = TestHarness::with_baselines(SiteConfig { outputs, ..create_one_zone_site(create_co_model()) });
    harness.run_for(30, [LOW_CO, CLEAN]);
    assert_eq!(harness.list_energised(), "charger early");
    harness.begin_override(Override::Hush { zone: "Hall".into() }, None).unwrap();
    assert_eq!(harness.list_energised(), "charger");
    harness.run_for(5, [HOT, CLEAN]);
    assert_eq!(harness.run_for(900, [CLEAN; 2]).live_state, State::Normal);
    assert_eq!(harness.list_energised(), "charger early");
    harness.reset_all().unwrap();
    assert_eq!(harness.list_energised(), "");
}

#[test]
fn watch_output_on_trial_follows_only_the_fixed_limits() {
    let mut harness = start_watch_site(FormulaModel::THRESHOLDS.watch);
    harness.begin_override(Override::Trial { output: "charger".into() }, None).unwrap();
    harness.run_for(20, [LOW_CO, CLEAN]);
    assert_eq!(harness.get_status().outputs[0].inhibit_reason, Some(InhibitReason::Trial));
    harness.run_for(5, [HOT, CLEAN]);
    assert_eq!(harness.list_energised(), "charger");
}

#[test]
fn patterns_have_the_standard_timing() {
    let create_sounder = |pattern| OutputConfig { pattern, ..create_output("horn", Trigger::Critical) };
    let outputs = vec![
        create_sounder(Pattern::Temporal3),
        create_sounder(Pattern::Temporal4),
        create_output("beat", Trigger::Heartbeat),
    ];
    let mut harness = TestHarness::start(SiteConfig { outputs, ..create_two_zone_site() }, PersistentState::default());
    harness.run_for(3, [HOT]);
    harness.level_changes.clear();
    while harness.now < Millis(8700) {
        harness.now = harness.gateway.get_next_output_edge(harness.now);
        harness.apply_actions();
    }
    let list_edge_times = |output_index| {
        let changes = harness.level_changes.iter().filter(|change| change.output_index == output_index);
        changes.map(|change| change.time.0 - 3000).take(8).collect::<Vec<_>>()
    };
    assert_eq!(list_edge_times(0), [500, 1000, 1500, 2000, 2500, 4000, 4500, 5000]);
    assert_eq!(list_edge_times(1), [100, 200, 300, 400, 500, 600, 700, 5700]);
    assert_eq!(list_edge_times(2), [500, 1000, 1500, 2000, 2500, 3000, 3500, 4000]);
}

#[test]
fn silence_ends_when_a_node_latch_clears_although_that_logs_no_event() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    let send_report = |harness: &mut TestHarness, sequence, is_latched| {
        let health = NodeHealth {
            sequence,
            uptime_s: sequence,
            state: State::Normal,
            risk_pct: 0,
            is_latched,
            press_count: 0,
            failing_sensor_count: 0,
        };
        let sample: emberwatch_quantities::Sample = CLEAN.iter().copied().collect();
        let message = NodeMessage { id: Some("A".into()), health: Some(health), ..NodeMessage::from(sample) };
        harness.gateway.handle_node_message("a", &message, harness.now);
        harness.apply_actions();
    };
    send_report(&mut harness, 1, true);
    harness.begin_override(Override::Silence, None).unwrap();
    assert_eq!(harness.get_status().overrides.len(), 1);
    send_report(&mut harness, 2, false);
    assert_eq!(harness.get_status().overrides, []);
}

#[test]
fn buttons_act_on_an_edge_and_a_smoke_alarm_drives_no_output() {
    let create_input =
        |name: &str, role, zone: Option<&str>| InputConfig { name: name.into(), role, zone: zone.map(String::from) };
    let inputs = vec![
        create_input("key", InputRole::Reset, None),
        create_input("ups", InputRole::MainsFail, None),
        create_input("old", InputRole::SmokeAlarm, Some("Hall")),
    ];
    let mut harness = TestHarness::with_baselines(SiteConfig { inputs, ..create_two_zone_site() });
    harness.run_for(42, [HOT, CLEAN, CLEAN]);
    harness.set_input("old", true);
    harness.run_for(400, [CLEAN; 3]);
    harness.set_input("key", true);
    assert!(harness.get_status().zones[0].latched, "a button that has never been released is stuck");
    harness.set_input("key", false);
    harness.set_input("key", true);
    assert!(harness.has_logged("Reset (by button key)"));
    assert!(harness.has_logged("Smoke alarm old sounds, 39 s after the Warning"));
    assert_eq!(harness.list_energised(), "healthy");
    assert!(harness.get_status().zones[0].smoke_alarm);
    harness.set_input("ups", true);
    assert_eq!(harness.list_energised(), "");
    assert!(harness.has_logged("mains supply has failed"));
}
