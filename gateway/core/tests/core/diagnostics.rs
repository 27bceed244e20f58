//! De-duplication by type, and the serialised form of faults, notices and command errors.

use emberwatch_core::*;
use serde_json::{Value, json};

use crate::harness::*;

fn create_worker_fault(component: Component, cause: &str) -> Fault {
    Fault::WorkerFailed { component, cause: cause.into() }
}

fn count_events(harness: &TestHarness, kind: &str) -> usize {
    harness.events.iter().filter(|event| event.kind() == kind).count()
}

#[test]
fn fault_whose_cause_changes_is_logged_once_and_shows_the_latest_cause() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    for cause in ["1.tmp: no space", "2.tmp: no space", "read-only file system"] {
        harness.set_daemon_faults(vec![create_worker_fault(Component::Log, cause)]);
    }
    assert_eq!(count_events(&harness, "fault"), 1);
    assert_eq!(count_events(&harness, "fault_cleared"), 0);
    assert_eq!(harness.get_status().faults[0].to_string(), "The log is not working: read-only file system");
    harness.set_daemon_faults(Vec::new());
    assert_eq!(count_events(&harness, "fault_cleared"), 1);
}

#[test]
fn faults_with_one_code_and_different_subjects_are_logged_separately() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    let components = [Component::Log, Component::StateFile, Component::Log];
    harness.set_daemon_faults(components.map(|component| create_worker_fault(component, "no space")).into());
    assert_eq!(count_events(&harness, "fault"), 2);
    assert_eq!(harness.get_status().faults.len(), 2);
}

#[test]
fn status_json_keeps_the_fault_texts_and_adds_their_codes() {
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.run_for(10, [SILENT, CLEAN, CLEAN]);
    let status = serde_json::to_value(harness.get_status()).unwrap();
    let text = "Node a is silent; check its cable and power";
    assert_eq!(status["zones"][0]["faults"], json!([text]));
    assert_eq!(status["zones"][0]["fault_details"], json!([{ "code": "node_silent", "subject": "a", "text": text }]));
    assert_eq!(status["zones"][0]["nodes"][0]["troubles"]["co_ppm"]["code"], "channel_stale");

    let parsed: Status = serde_json::from_value(status.clone()).unwrap();
    assert_eq!(serde_json::to_value(parsed).unwrap(), status);
}

#[test]
fn logged_events_keep_their_text_field_and_add_a_code() {
    let fault = Event::FaultRaised { zone: None, fault: Fault::MainsFailed { input: "ups".into() } };
    let rejection = Event::CommandRejected { error: CommandError::NothingLatched, actor: "tester".into() };
    let expected = json!([
        {
            "event": "fault", "zone": null, "fault": "Input ups: the mains supply has failed",
            "code": "mains_failed", "subject": "ups",
        },
        { "event": "declined", "why": "nothing was latched", "code": "nothing_latched", "by": "tester" },
    ]);
    assert_eq!(serde_json::to_value([fault, rejection]).unwrap(), expected);
}

#[test]
fn events_stored_without_a_code_are_read_and_written_unchanged() {
    for stored in [
        json!({ "event": "fault", "zone": "Hall", "fault": "Some text" }),
        json!({ "event": "fault_cleared", "zone": null, "fault": "Some text" }),
        json!({ "event": "notice", "notice": "Some text" }),
        json!({ "event": "declined", "why": "Some text", "by": "tester" }),
    ] {
        let event: Event = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(event.code(), Some("unknown"));
        assert!(event.to_string().ends_with("Some text"), "{event}");
        assert_eq!(serde_json::to_value(event).unwrap(), stored);
    }
}

#[test]
fn latched_fault_is_not_duplicated_after_a_restart_with_or_without_a_stored_code() {
    let fault = Fault::NodeAlarmedOffline { node: "a".into() };
    let mut harness = TestHarness::with_baselines(create_two_zone_site());
    harness.gateway.raise_latched_fault(fault.clone());
    harness.apply_actions();
    let with_code = serde_json::to_value(&harness.saved_state).unwrap();
    let mut without_code: Value = with_code.clone();
    without_code.as_object_mut().unwrap().remove("damage_details").unwrap();
    for stored in [with_code, without_code] {
        let mut harness = TestHarness::start(create_two_zone_site(), serde_json::from_value(stored).unwrap());
        harness.gateway.raise_latched_fault(fault.clone());
        assert_eq!(harness.get_status().faults.len(), 1);
    }
}
