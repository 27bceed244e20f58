use std::fs;
use std::path::{Path, PathBuf};

use emberwatch_core::{Fault, State};
use emberwatch_store::{LogVerifier, StoreError, copy_log, get_journal_path, verify_log};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::*;

/// Empties, truncates, partly inverts or overwrites a random file in `data_dir`. Returns its path and its new content.
fn damage_random_file(data_dir: &Path, seed: u64) -> (PathBuf, Vec<u8>) {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let path = list_files(&data_dir.join("log")).choose(&mut rng).unwrap().clone();
    let mut bytes = fs::read(&path).unwrap();
    let offset = rng.random_range(0..bytes.len());
    match seed % 4 {
        0 => bytes.clear(),
        1 => bytes.truncate(offset),
        2 => {
            for byte in bytes.iter_mut().skip(offset).take(64) {
                *byte = !*byte;
            }
        }
        _ => rng.fill(&mut bytes[..]),
    }
    fs::write(&path, &bytes).unwrap();
    (path, bytes)
}

#[test]
fn a_damaged_file_is_reported_and_quarantined_and_loses_only_its_own_records() {
    let intact_data_dir = tempfile::tempdir().unwrap();
    let mut gateway = SimulatedGateway::start(intact_data_dir.path(), START_TIME);
    for _ in 0..5 {
        gateway.advance_minutes(20, 50);
        gateway.append_state_event(State::Critical);
    }
    let intact_content = read_log(intact_data_dir.path());
    for seed in 0..100 {
        let data_dir = tempfile::tempdir().unwrap();
        copy_directory(intact_data_dir.path(), data_dir.path());
        let (damaged_path, damaged_bytes) = damage_random_file(data_dir.path(), seed);
        let readable_content = read_log(data_dir.path());

        let mut gateway = SimulatedGateway::start(data_dir.path(), START_TIME);
        assert_eq!(gateway.log.take_damage_reports().len(), 1, "seed {seed}: {damaged_path:?}");
        let quarantined_files = list_files(&data_dir.path().join("damaged"));
        assert!(quarantined_files.iter().any(|file| fs::read(file).unwrap() == damaged_bytes), "seed {seed}");

        gateway.log.compact_journal().unwrap();
        let mut repaired_content = read_log(data_dir.path());
        assert_eq!(repaired_content.events.pop().unwrap(), "Started", "seed {seed}");
        assert_eq!(repaired_content, readable_content, "seed {seed}");
        let is_unaffected = |partition: &str| {
            !damaged_path.to_string_lossy().contains(partition) && !damaged_path.ends_with("journal.gz")
        };
        if is_unaffected("events") {
            assert_eq!(repaired_content.events, intact_content.events, "seed {seed}");
            assert_eq!(read_incidents(data_dir.path()).len(), 1, "seed {seed}");
        }
        if is_unaffected("minutes") {
            assert_eq!(repaired_content.summary_minutes, intact_content.summary_minutes, "seed {seed}");
        }

        let mut restarted_gateway = SimulatedGateway::start(data_dir.path(), START_TIME);
        assert!(restarted_gateway.log.take_damage_reports().is_empty(), "seed {seed}");
    }
}

/// Starts a gateway whose log has a journal, and a segment in every partition but that of incidents.
fn start_with_segments(data_dir: &Path) -> SimulatedGateway {
    let mut gateway = SimulatedGateway::start(data_dir, START_TIME);
    gateway.advance_minutes(65, 1);
    gateway
}

fn get_first_segment_path(data_dir: &Path, partition: &str) -> PathBuf {
    data_dir.join("log/v1").join(partition).read_dir().unwrap().next().unwrap().unwrap().path()
}

/// Deletes the journal, the whole log, or the first segment of the partition `target`. Returns the expected fault.
fn delete_log_part(data_dir: &Path, target: &str) -> Fault {
    let path = match target {
        "journal" => get_journal_path(data_dir),
        "all" => data_dir.join("log/v1"),
        partition => get_first_segment_path(data_dir, partition),
    };
    if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) }.unwrap();
    Fault::LogLost { path }
}

#[test]
fn a_file_that_is_lost_between_runs_is_reported_once() {
    for target in ["journal", "events", "readings", "hours", "all"] {
        let data_dir = tempfile::tempdir().unwrap();
        drop(start_with_segments(data_dir.path()));
        let expected = delete_log_part(data_dir.path(), target);
        assert!(matches!(verify_log(data_dir.path()), Err(StoreError::Lost { .. })), "{target}");
        assert_eq!(SimulatedGateway::start(data_dir.path(), START_TIME).log.take_damage_reports(), [expected]);
        assert_eq!(SimulatedGateway::start(data_dir.path(), START_TIME).log.take_damage_reports(), [], "{target}");
    }
}

#[test]
fn a_file_that_is_lost_under_a_running_gateway_is_reported_once() {
    for target in ["journal", "events", "minutes", "days"] {
        let data_dir = tempfile::tempdir().unwrap();
        let mut gateway = start_with_segments(data_dir.path());
        let expected = delete_log_part(data_dir.path(), target);
        gateway.advance_minutes(5, 1);
        assert_eq!(gateway.log.take_damage_reports(), [expected]);
        gateway.advance_minutes(65, 1);
        assert_eq!(gateway.log.take_damage_reports(), [], "{target}");
    }
}

#[test]
fn segments_that_expired_just_before_a_kill_are_not_reported_as_lost() {
    let data_dir = tempfile::tempdir().unwrap();
    let mut gateway = start_with_segments(data_dir.path());
    gateway.advance_clock(48 * 60);
    gateway.log.free_disk_space(gateway.retention, gateway.uptime).unwrap();
    assert_eq!(read_log(data_dir.path()).reading_minutes, [65]);
    verify_log(data_dir.path()).unwrap();
    assert_eq!(SimulatedGateway::start(data_dir.path(), START_TIME).log.take_damage_reports(), []);
}

fn verify_copy(data_dir: &Path) -> Result<(), StoreError> {
    let mut verifier = LogVerifier::default();
    copy_log(data_dir, |path, bytes| {
        verifier.add_file(path, bytes);
        Ok(())
    })?;
    verifier.finish()
}

#[test]
fn verification_of_a_directory_and_of_its_copy_names_the_damaged_segment() {
    let data_dir = tempfile::tempdir().unwrap();
    drop(start_with_segments(data_dir.path()));
    verify_log(data_dir.path()).unwrap();
    verify_copy(data_dir.path()).unwrap();
    let segment_path = get_first_segment_path(data_dir.path(), "events");
    fs::write(segment_path.join("db"), [0; 100]).unwrap();
    for result in [verify_log(data_dir.path()), verify_copy(data_dir.path())] {
        assert!(matches!(&result, Err(StoreError::Damaged { path }) if *path == segment_path), "{result:?}");
    }
}
