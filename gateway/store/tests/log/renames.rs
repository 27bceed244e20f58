use std::path::Path;

use emberwatch_core::{EntityKind, Event, Rename, State};
use emberwatch_quantities::Quantity;
use emberwatch_store::{LogReader, MinuteSummary, Record, Recorder, RollupPeriod};

use crate::support::*;

fn append_renames(gateway: &mut SimulatedGateway, renames: &[(EntityKind, &str, &str)]) {
    let renames = renames.iter().map(|&(kind, from, to)| Rename { kind, from: from.into(), to: to.into() });
    gateway.append_event(Event::Renamed { renames: renames.collect() });
}

/// Stores a minute in which each `(zone, node)` reads the given CO concentration.
fn append_minute(gateway: &mut SimulatedGateway, readings: &[(&str, &str, f32)]) {
    gateway.advance_clock(1);
    let mut recorder = Recorder::default();
    for &(zone, node, co_ppm) in readings {
        recorder.record_sample(zone, node, &[(Quantity::CoPpm, co_ppm)].into_iter().collect(), gateway.uptime);
    }
    gateway.append_bodies(recorder.take_entry_bodies(gateway.uptime));
}

fn format_summary(record: &Record<MinuteSummary>) -> Vec<String> {
    record
        .body
        .nodes
        .iter()
        .map(|(node, channels)| format!("{} {node} {}", record.zone, channels["co_ppm"][2]))
        .collect()
}

fn read_history(data_dir: &Path, zone: &str) -> Vec<String> {
    let mut rows = Vec::new();
    let mut reader = LogReader::new(data_dir);
    reader.visit_minutes(&create_zone_filter(zone), |record| push_item(&mut rows, format_summary(&record))).unwrap();
    rows.concat()
}

#[test]
fn history_and_rollups_follow_a_swap_of_zones_and_nodes() {
    let data_dir = tempfile::tempdir().unwrap();
    let mut gateway = SimulatedGateway::start(data_dir.path(), START_TIME);
    append_minute(&mut gateway, &[("A", "x", 1.0), ("B", "y", 8.0)]);
    let (zone, node) = (EntityKind::Zone, EntityKind::Node);
    append_renames(&mut gateway, &[(zone, "A", "B"), (zone, "B", "A"), (node, "x", "y"), (node, "y", "x")]);
    append_minute(&mut gateway, &[("B", "y", 2.0), ("A", "x", 9.0)]);
    assert_eq!(read_history(data_dir.path(), "B"), ["B y 1", "B y 2"]);
    gateway.log.compact_journal().unwrap();
    assert_eq!(read_history(data_dir.path(), "A"), ["A x 8", "A x 9"]);
    let mut rows = Vec::new();
    let push_row = |record| push_item(&mut rows, format_summary(&record));
    LogReader::new(data_dir.path()).visit_rollups(RollupPeriod::Day, &create_zone_filter("B"), push_row).unwrap();
    assert_eq!(rows.concat(), ["B y 1", "B y 2"]);
}

#[test]
fn a_reused_name_does_not_inherit_the_history_of_another_zone() {
    let data_dir = tempfile::tempdir().unwrap();
    let mut gateway = SimulatedGateway::start(data_dir.path(), START_TIME);
    append_minute(&mut gateway, &[("A", "x", 1.0), ("Removed", "y", 8.0)]);
    append_renames(&mut gateway, &[(EntityKind::Zone, "A", "B")]);
    append_renames(&mut gateway, &[(EntityKind::Zone, "B", "Removed")]);
    append_minute(&mut gateway, &[("A", "z", 5.0)]);
    gateway.log.compact_journal().unwrap();
    assert_eq!(read_history(data_dir.path(), "A"), ["A z 5"]);
    assert_eq!(read_history(data_dir.path(), "Removed"), ["Removed x 1"]);
    assert_eq!(read_history(data_dir.path(), "Removed (former)"), ["Removed (former) y 8"]);
}

#[test]
fn an_incident_and_its_retained_readings_span_a_rename() {
    let data_dir = tempfile::tempdir().unwrap();
    let mut gateway = SimulatedGateway::start(data_dir.path(), START_TIME);
    gateway.append_state_event(State::Warning);
    append_minute(&mut gateway, &[("Hall", "x", 1.0)]);
    append_renames(&mut gateway, &[(EntityKind::Zone, "Hall", "Lobby"), (EntityKind::Node, "x", "y")]);
    append_minute(&mut gateway, &[("Lobby", "y", 2.0)]);
    gateway.append_event(create_state_event("Lobby", State::Normal, String::new()));
    gateway.log.compact_journal().unwrap();
    gateway.advance_clock(48 * 60);
    gateway.log.free_disk_space(gateway.retention, gateway.uptime).unwrap();

    let [incident] = &read_incidents(data_dir.path())[..] else { panic!("expected one incident") };
    assert_eq!(incident.zone, "Lobby");
    assert_eq!(incident.get_duration_s(), Some(120));
    let mut reader = LogReader::new(data_dir.path());
    let mut values = Vec::new();
    reader
        .visit_readings(&incident.to_filter(), "y", |record| push_item(&mut values, record.body.columns["co_ppm"][0]))
        .unwrap();
    assert_eq!(values, [Some(1.0), Some(2.0)]);
    let mut kinds = Vec::new();
    reader.visit_timeline(incident, |record| push_item(&mut kinds, record.body.kind())).unwrap();
    assert_eq!(kinds, ["state", "renamed", "state"]);
}
