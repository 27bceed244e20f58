//! A rename changes a name and nothing else, whether by a reload or across a restart.

use emberwatch_core::*;

use crate::harness::*;

/// Runs `check` once with each way of applying a changed config.
fn for_reload_and_restart(check: impl Fn(fn(&mut TestHarness, SiteConfig))) {
    check(TestHarness::reload);
    check(|harness, site| {
        harness.gateway.stop();
        harness.apply_actions();
        *harness = harness.restart(site);
    });
}

/// The two-zone site, in which the node named `a` is still on a's port, but used to be called `old`.
fn create_site_before_renames() -> SiteConfig {
    let mut site = create_two_zone_site();
    site.zones[0].name = "Lobby".into();
    site.zones[0].nodes[0].name = "old".into();
    site.outputs[1].name = "relay".into();
    site
}

fn run_before_renames(harness: &mut TestHarness, seconds: u32, readings: Readings) {
    for _ in 0..seconds {
        harness.send_message("old", readings, None);
        harness.run_second([SILENT, CLEAN, CLEAN]);
    }
}

fn start_before_renames() -> TestHarness {
    let mut harness = TestHarness::start(create_site_before_renames(), PersistentState::default());
    run_before_renames(&mut harness, 10, CLEAN);
    harness
}

#[test]
fn latch_and_ids_follow_a_rename_of_zone_node_and_output() {
    for_reload_and_restart(|apply_config| {
        let mut harness = start_before_renames();
        run_before_renames(&mut harness, 5, HOT);
        apply_config(&mut harness, create_two_zone_site());
        harness.run_for(40, [CLEAN; 3]);
        let status = harness.get_status();
        assert_eq!(status.zones.len(), 2);
        assert_eq!(status.zones[0].name, "Hall");
        assert_eq!(status.zones[0].id, "Lobby");
        assert_eq!(status.zones[0].nodes[0].id, "old");
        assert_eq!(status.outputs[1].id, "relay");
        assert!(status.zones[0].latched);
        assert!(harness.has_logged("Zone Lobby renamed to Hall; Node old renamed to a; Output relay renamed to panel"));
        harness.reset_all().unwrap();
    });
}

#[test]
fn warning_and_baselines_follow_a_rename() {
    for_reload_and_restart(|apply_config| {
        let mut harness = start_before_renames();
        run_before_renames(&mut harness, 100, LOW_CO);
        apply_config(&mut harness, create_two_zone_site());
        for _ in 0..300 {
            assert_eq!(harness.run_second([LOW_CO, CLEAN, CLEAN]).state, State::Warning);
        }
        assert_eq!(harness.run_for(90, [CLEAN; 3]).state, State::Normal);
    });
}

#[test]
fn dead_channel_stays_a_fault_through_a_rename() {
    for_reload_and_restart(|apply_config| {
        let mut harness = start_before_renames();
        run_before_renames(&mut harness, 20, &CLEAN[..2]);
        harness.events.clear();
        apply_config(&mut harness, create_two_zone_site());
        let zone = harness.run_for(30, [&CLEAN[..2], CLEAN, CLEAN]);
        assert_eq!(zone.faults.iter().map(Diagnostic::subject).collect::<Vec<_>>(), [Some("a/co_ppm".into())]);
        assert!(!harness.has_logged("healthy energised"));
        assert!(!harness.has_logged("Fault cleared: Node old"));
    });
}

#[test]
fn overrides_follow_a_rename() {
    for_reload_and_restart(|apply_config| {
        let mut harness = start_before_renames();
        harness.begin_override(Override::Trial { output: "relay".into() }, None).unwrap();
        harness.begin_override(Override::Test { zone: "Lobby".into() }, None).unwrap();
        harness.begin_override(Override::DisabledNode { node: "old".into(), channel: None }, None).unwrap();
        apply_config(&mut harness, create_two_zone_site());
        let targets: Vec<Override> = harness.get_status().overrides.into_iter().map(|active| active.target).collect();
        let expected = [
            Override::Test { zone: "Hall".into() },
            Override::Trial { output: "panel".into() },
            Override::DisabledNode { node: "a".into(), channel: None },
        ];
        assert_eq!(targets, expected);
    });
}

#[test]
fn latch_follows_the_sensors_when_two_zones_swap_names() {
    for_reload_and_restart(|apply_config| {
        let mut harness = TestHarness::with_baselines(create_two_zone_site());
        harness.run_for(5, [HOT, CLEAN, CLEAN]);
        let mut site = create_two_zone_site();
        site.zones[0].name = "Loft".into();
        site.zones[1].name = "Hall".into();
        apply_config(&mut harness, site);
        let zones = harness.get_status().zones;
        assert_eq!(
            zones.iter().map(|zone| (zone.name.as_str(), zone.latched)).collect::<Vec<_>>(),
            [("Loft", true), ("Hall", false)]
        );
    });
}

#[test]
fn node_on_a_new_port_keeps_its_identity() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.run_for(60, [LOW_CO, CLEAN, CLEAN]);
    let mut site = create_two_zone_site();
    site.zones[0].nodes[0].connection = "another port".into();
    harness.reload(site);
    assert!(!harness.has_logged("renamed"));
    let zone = harness.run_for(60, [LOW_CO, CLEAN, CLEAN]);
    assert_eq!(zone.live_state, State::Warning);
    assert!(!zone.latched);
}

#[test]
fn new_zone_with_a_former_name_gets_its_own_id_and_no_latch() {
    let mut harness = start_before_renames();
    run_before_renames(&mut harness, 5, HOT);
    let mut site = create_two_zone_site();
    site.zones.push(create_zone("Lobby", &["d"], create_co_model()));
    harness.reload(site);
    let zones = harness.get_status().zones;
    assert!(zones[0].latched);
    assert_eq!(zones[2].id, "Lobby 2");
    assert!(!zones[2].latched);
}

#[test]
fn latch_of_a_removed_zone_is_not_displaced_by_a_zone_that_takes_its_name() {
    for_reload_and_restart(|apply_config| {
        let mut harness = TestHarness::with_baselines(create_two_zone_site());
        harness.run_for(5, [CLEAN, CLEAN, HOT]);
        let mut site = create_one_zone_site(create_co_model());
        site.zones[0].name = "Loft".into();
        apply_config(&mut harness, site);
        assert_eq!(harness.run_for(60, [CLEAN; 2]).state, State::Critical);
        assert_eq!(harness.reset_all().unwrap_err().code(), "no_evidence");
    });
}

#[test]
fn node_removed_at_warning_holds_the_warning_until_a_forced_reset() {
    for_reload_and_restart(|apply_config| {
        let mut harness = TestHarness::with_baselines(create_two_zone_site());
        assert_eq!(harness.run_for(60, [LOW_CO, CLEAN, CLEAN]).state, State::Warning);
        let mut site = create_two_zone_site();
        site.zones[0].nodes.remove(0);
        apply_config(&mut harness, site);
        assert_eq!(harness.run_for(600, [SILENT, CLEAN, CLEAN]).state, State::Warning);
        let error = harness.reset_all().unwrap_err();
        assert!(error.to_string().contains("co_ppm 4.5"), "{error}");
        harness.force_reset_all().unwrap();
        assert_eq!(harness.list_energised(), "healthy");
    });
}

#[test]
fn zone_removed_at_warning_keeps_its_alarm() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.run_for(60, [CLEAN, CLEAN, LOW_CO]);
    harness.reload(create_one_zone_site(create_co_model()));
    harness.run_for(600, [CLEAN; 2]);
    assert_eq!(harness.list_energised(), "early healthy");
}

#[test]
fn node_removed_in_clean_air_raises_nothing() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    let mut site = create_two_zone_site();
    site.zones[0].nodes.remove(0);
    harness.reload(site);
    assert_eq!(harness.run_for(60, [SILENT, CLEAN, CLEAN]).state, State::Normal);
    assert_eq!(harness.list_energised(), "healthy");
}

#[test]
fn trial_stays_with_its_output_when_two_outputs_swap_pins() {
    for_reload_and_restart(|apply_config| {
        let mut harness = TestHarness::with_baselines(create_two_zone_site());
        let trial = Override::Trial { output: "early".into() };
        harness.begin_override(trial.clone(), None).unwrap();
        let mut site = create_two_zone_site();
        site.outputs[0].connection = "pin-panel".into();
        site.outputs[1].connection = "pin-early".into();
        apply_config(&mut harness, site);
        assert_eq!(harness.get_status().overrides[0].target, trial);
    });
}
