use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use emberwatch_core::{Event, IncidentLabel, PeakRises, State};
use emberwatch_store::{EntryBody, Incident, LogEntry, LogReader};

use crate::support::*;

/// Stores `count` incidents of one minute each, 20 minutes apart.
fn import_incidents(gateway: &mut SimulatedGateway, count: usize) {
    let mut entries = Vec::new();
    for (minute_count, state) in [(19, State::Critical), (1, State::Normal)].repeat(count) {
        gateway.advance_clock(minute_count);
        let body = EntryBody::Event(create_state_event("Hall", state, String::new()));
        entries.push(LogEntry { time: gateway.time, uptime: gateway.uptime, body });
    }
    gateway.log.import_entries(&entries).unwrap();
}

fn create_label_event(incident: u64) -> Event {
    Event::IncidentLabelled { incident, label: Some(IncidentLabel::Steam), note: None, actor: "owner".into() }
}

fn list_numbers(incidents: &[Incident]) -> Vec<u64> {
    incidents.iter().map(|incident| incident.number).collect()
}

fn read_timeline_kinds(data_dir: &Path, number: u64) -> Vec<&'static str> {
    let mut reader = LogReader::new(data_dir);
    let incident = reader.find_incident(number).unwrap().unwrap();
    let mut kinds = Vec::new();
    reader.visit_timeline(&incident, |record| push_item(&mut kinds, record.body.kind())).unwrap();
    kinds
}

#[test]
fn the_index_returns_the_incidents_that_the_events_give() {
    let data_dir = tempfile::tempdir().unwrap();
    let mut gateway = SimulatedGateway::start(data_dir.path(), START_TIME);
    import_incidents(&mut gateway, 1200);
    gateway.append_event(create_label_event(2));
    import_incidents(&mut gateway, 1000);
    gateway.append_event(create_label_event(4));
    gateway.append_state_event(State::Warning);
    let indexed = read_incidents(data_dir.path());
    assert_eq!(indexed.len(), 2200);
    assert_eq!(indexed.iter().filter(|incident| incident.label.is_some()).count(), 2);
    fs::remove_dir_all(data_dir.path().join("log/v1/index")).unwrap();
    assert!(read_incidents(data_dir.path()) == indexed);
}

#[test]
fn an_incident_has_the_peak_rises_of_all_its_changes_of_state_unless_the_zone_was_isolated() {
    let data_dir = tempfile::tempdir().unwrap();
    let mut gateway = SimulatedGateway::start(data_dir.path(), START_TIME);
    for (state, is_isolated, rises) in [
        (State::Warning, false, PeakRises { smoke: 60, ..PeakRises::ZERO }),
        (State::Critical, true, PeakRises { heat: 500, ..PeakRises::ZERO }),
        (State::Watch, false, PeakRises { smoke: 50, co: 400, ..PeakRises::ZERO }),
    ] {
        let mut event = create_state_event("Hall", state, String::new());
        if let Event::State { isolated, peak_rises, .. } = &mut event {
            (*isolated, *peak_rises) = (is_isolated, rises);
        }
        gateway.append_event(event);
    }
    assert_eq!(read_incidents(data_dir.path())[0].peak_rises, PeakRises { smoke: 60, co: 400, ..PeakRises::ZERO });
}

#[test]
fn incidents_are_paged_from_the_index_without_reading_events() {
    let data_dir = tempfile::tempdir().unwrap();
    import_incidents(&mut SimulatedGateway::start(data_dir.path(), START_TIME), 1200);
    for path in list_files(&data_dir.path().join("log/v1/events")) {
        fs::write(path, "").unwrap();
    }
    let mut reader = LogReader::new(data_dir.path());
    assert_eq!(list_numbers(&reader.read_latest_incidents(u64::MAX, 2).unwrap()), [2400, 2398]);
    assert_eq!(list_numbers(&reader.read_latest_incidents(2004, 3).unwrap()), [2002, 2000, 1998]);
    assert_eq!(reader.find_incident(3).unwrap(), None);
    assert!(reader.damaged_paths.is_empty());
}

#[test]
#[ignore = "stores 20,100 incidents; .ci/run runs it"]
fn without_an_index_more_incidents_than_fit_in_memory_are_all_listed() {
    let data_dir = tempfile::tempdir().unwrap();
    import_incidents(&mut SimulatedGateway::start(data_dir.path(), START_TIME), 20_100);
    fs::remove_dir_all(data_dir.path().join("log/v1/index")).unwrap();
    let expected: Vec<u64> = (1..=20_100).map(|index| 2 * index).collect();
    assert!(list_numbers(&read_incidents(data_dir.path())) == expected);
    assert_eq!(list_numbers(&LogReader::new(data_dir.path()).read_latest_incidents(u64::MAX, 1).unwrap()), [40_200]);
}

#[test]
fn a_timeline_includes_a_late_reset_and_label() {
    let data_dir = tempfile::tempdir().unwrap();
    let mut gateway = SimulatedGateway::start(data_dir.path(), START_TIME);
    import_incidents(&mut gateway, 2);
    gateway.advance_clock(600);
    for _ in 0..2 {
        gateway.append_event(Event::Reset { zone: Some("Hall".into()), actor: "owner".into() });
    }
    gateway.append_event(create_label_event(2));
    assert_eq!(read_timeline_kinds(data_dir.path(), 2), ["state", "state", "reset", "marked"]);
    gateway.log.compact_journal().unwrap();
    assert_eq!(read_timeline_kinds(data_dir.path(), 2), ["state", "state", "reset", "marked"]);
    assert_eq!(read_timeline_kinds(data_dir.path(), 4), ["state", "state", "reset"]);
}

#[test]
fn the_latest_test_report_of_a_zone_outlives_fifty_of_another() {
    let data_dir = tempfile::tempdir().unwrap();
    let mut gateway = SimulatedGateway::start(data_dir.path(), START_TIME);
    gateway.append_bodies(["Cellar"].into_iter().chain(["Hall"; 60]).map(|zone| {
        EntryBody::Event(Event::TestReport {
            zone: zone.into(),
            tested: vec![],
            unresponsive: vec![],
            untested: vec![],
        })
    }));
    gateway.log.compact_journal().unwrap();
    let reports = LogReader::new(data_dir.path()).read_test_reports().unwrap();
    assert_eq!(reports.len(), 51);
    assert_eq!(reports[0].zone, "Cellar");
}

/// The test runs itself as the process that is killed, with this variable naming the data directory.
const MIGRATED_DIRECTORY_VARIABLE: &str = "EMBERWATCH_TEST_MIGRATED_DIRECTORY";

/// Starts a gateway and stops it, which builds the index and rewrites the small last segments in format 2.
fn migrate_log(data_dir: &Path) {
    let mut gateway = SimulatedGateway::start(data_dir, START_TIME);
    assert_eq!(gateway.log.take_damage_reports(), []);
    gateway.log.compact_journal().unwrap();
    assert_eq!(gateway.log.take_damage_reports(), []);
}

/// Returns what a migration must preserve. A start adds an event, and ends the fixture's active incident.
fn read_migrated_content(data_dir: &Path) -> (LogContent, Vec<(u64, Option<String>)>) {
    let mut content = read_log(data_dir);
    content.events.retain(|event| event != "Started");
    (content, read_incidents(data_dir).into_iter().map(|incident| (incident.number, incident.note)).collect())
}

#[test]
fn a_migration_of_format_1_survives_a_kill_at_any_step() {
    if let Some(data_dir) = env::var_os(MIGRATED_DIRECTORY_VARIABLE) {
        return migrate_log(data_dir.as_ref());
    }
    let expected = read_migrated_content(copy_stored_data_dir("1/data").path());
    // Each round kills the process once it has changed the list of files `change_count` times.
    for change_count in (1..).step_by(3) {
        let data_dir = copy_stored_data_dir("1/data");
        let mut child = Command::new(env::current_exe().unwrap())
            .arg("a_migration_of_format_1_survives_a_kill_at_any_step")
            .env(MIGRATED_DIRECTORY_VARIABLE, data_dir.path())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let mut listings = vec![list_files(data_dir.path())];
        while listings.len() <= change_count && child.try_wait().unwrap().is_none() {
            thread::sleep(Duration::from_millis(1));
            listings.push(list_files(data_dir.path()));
            listings.dedup();
        }
        child.kill().unwrap();
        let has_finished = child.wait().unwrap().success();
        assert_eq!(read_migrated_content(data_dir.path()), expected, "killed after {change_count} changes");
        migrate_log(data_dir.path());
        assert_eq!(read_migrated_content(data_dir.path()), expected, "resumed after {change_count} changes");
        assert!(data_dir.path().join("log/v1/index/head.2.json").exists());
        if has_finished {
            assert!(change_count > 1, "no kill interrupted the migration");
            println!("{} kills", change_count / 3);
            break;
        }
    }
}
