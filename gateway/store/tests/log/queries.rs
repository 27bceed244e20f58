use std::fs::{self, File};
use std::path::Path;
use std::time::SystemTime;

use emberwatch_core::State;
use emberwatch_store::{EntryBody, LogReader, RecordFilter};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::*;

/// Stores 6000 events of 12 zones in one segment. Their random text fills every value of its database.
fn write_many_events(data_dir: &Path) {
    let mut gateway = SimulatedGateway::start(data_dir, START_TIME);
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..20 {
        gateway.advance_clock(1);
        gateway.append_bodies((0..300).map(|_| {
            let zone = format!("Zone {}", rng.random_range(0..12));
            EntryBody::Event(create_state_event(&zone, State::Watch, rng.random::<u128>().to_string()))
        }));
    }
    gateway.log.compact_journal().unwrap();
}

fn read_numbers(data_dir: &Path, filter: &RecordFilter) -> Vec<u64> {
    LogReader::new(data_dir).read_events(filter).unwrap().iter().map(|record| record.number).collect()
}

fn open_events_database_file(data_dir: &Path) -> File {
    let path = list_files(&data_dir.join("log/v1/events")).into_iter().find(|path| path.ends_with("db"));
    File::open(path.unwrap()).unwrap()
}

#[test]
fn a_range_read_returns_exactly_the_matching_records() {
    let data_dir = tempfile::tempdir().unwrap();
    write_many_events(data_dir.path());
    let all_records = LogReader::new(data_dir.path()).read_events(&RecordFilter::ALL).unwrap();
    assert_eq!(all_records.len(), 6001);
    for index in 0..12 {
        let zone = format!("Zone {index}");
        let run_ms_range = 60_000 * index..=60_000 * (index + 8);
        let filter = RecordFilter { run_ms_range: run_ms_range.clone(), ..create_zone_filter(&zone.to_uppercase()) };
        let expected = all_records.iter().filter(|record| record.zone == zone && run_ms_range.contains(&record.run_ms));
        assert_eq!(read_numbers(data_dir.path(), &filter), expected.map(|record| record.number).collect::<Vec<_>>());
    }
}

#[test]
fn a_query_opens_the_database_in_place_and_changes_no_byte() {
    let data_dir = tempfile::tempdir().unwrap();
    write_many_events(data_dir.path());
    let expected = read_file_contents(data_dir.path());
    // sled rewrites its padding when it opens a database, which the modification time shows.
    let database_file = open_events_database_file(data_dir.path());
    database_file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    read_numbers(data_dir.path(), &create_zone_filter("Zone 3"));
    assert_ne!(database_file.metadata().unwrap().modified().unwrap(), SystemTime::UNIX_EPOCH);
    assert!(read_file_contents(data_dir.path()) == expected);
}

#[test]
fn a_query_of_a_locked_database_returns_the_same_records() {
    let data_dir = tempfile::tempdir().unwrap();
    write_many_events(data_dir.path());
    let expected = read_numbers(data_dir.path(), &create_zone_filter("Zone 3"));
    let database_file = open_events_database_file(data_dir.path());
    database_file.lock().unwrap();
    assert_eq!(read_numbers(data_dir.path(), &create_zone_filter("Zone 3")), expected);
}

#[test]
fn readings_that_expire_during_a_query_are_read_from_the_incident() {
    let data_dir = tempfile::tempdir().unwrap();
    let mut gateway = SimulatedGateway::start(data_dir.path(), START_TIME);
    gateway.append_state_event(State::Warning);
    gateway.advance_minutes(200, 1);
    gateway.advance_clock(48 * 60);
    let mut minutes = Vec::new();
    let mut reader = LogReader::new(data_dir.path());
    let result = reader.visit_readings(&RecordFilter::ALL, "a", |record| {
        gateway.log.free_disk_space(gateway.retention, gateway.uptime)?;
        push_item(&mut minutes, record.run_ms / 60_000)
    });
    result.unwrap();
    assert!(fs::exists(data_dir.path().join("log/v1/incidents")).unwrap());
    assert_eq!(minutes, (1..=40).map(|step| 5 * step).collect::<Vec<_>>());
}
