//! The state file: reserved space, torn writes, lost files, failed saves and a changed data directory.
#![cfg(test)]

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use emberwatch_core::{Diagnostic, PersistentState};
use emberwatch_store::{FallbackFiles, StateFile, export_state, parse_exported_state, recover_state};
use jiff::Timestamp;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

const STORED_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/stored");
const NOW: Timestamp = Timestamp::UNIX_EPOCH;

fn build_latch() -> Value {
    json!({
        "state": "critical", "source": "limit", "reason": "Temperature at or above 57 °C",
        "hazards": { "fire": true, "fire_limit": true, "co": false },
    })
}

fn build_state(latched_zones: &[&str]) -> PersistentState {
    let mut state = PersistentState::default();
    for zone in latched_zones {
        state.latches.insert((*zone).into(), serde_json::from_value(build_latch()).unwrap());
    }
    state
}

fn get_state_path(data_dir: &TempDir) -> PathBuf {
    data_dir.path().join(StateFile::FILE_NAME)
}

/// Saves a state with `latched_zones`, and returns the contents of the file.
fn save_latches(data_dir: &TempDir, latched_zones: &[&str]) -> Vec<u8> {
    StateFile::open(data_dir.path(), NOW).0.save(&build_state(latched_zones), NOW).unwrap();
    fs::read(get_state_path(data_dir)).unwrap()
}

/// Returns the latched zones, followed by the codes of the latched faults.
fn summarize_state(state: &PersistentState) -> String {
    let zones = state.latches.keys().map(String::as_str);
    zones.chain(state.latched_faults.iter().map(Diagnostic::code)).collect::<Vec<_>>().join(" ")
}

fn open_summary(data_dir: &TempDir) -> String {
    summarize_state(&StateFile::open(data_dir.path(), NOW).1)
}

/// Starts in `data_dir` after a run in `previous_data_dir`, saves the state, and returns its summary.
fn carry_over_state(previous_data_dir: &Path, data_dir: &TempDir) -> String {
    let mut recovered = recover_state(data_dir.path(), Some(previous_data_dir), &FallbackFiles::default(), NOW);
    recovered.file.save(&recovered.state, NOW).unwrap();
    summarize_state(&recovered.state)
}

#[test]
fn write_torn_at_any_byte_yields_the_new_state_or_a_fault_with_a_complete_state() {
    let data_dir = tempdir().unwrap();
    let old_bytes = save_latches(&data_dir, &["Hall"]);
    let new_bytes = save_latches(&data_dir, &["Hall", "Kitchen"]);
    let slot_bytes = old_bytes.len() / 2;
    let changed_offsets: Vec<usize> = (0..old_bytes.len()).filter(|&i| old_bytes[i] != new_bytes[i]).collect();
    for (index, &offset) in changed_offsets.iter().enumerate() {
        fs::write(get_state_path(&data_dir), [&new_bytes[..=offset], &old_bytes[offset + 1..]].concat()).unwrap();
        let ends_slot = changed_offsets.get(index + 1).is_none_or(|next| next / slot_bytes != offset / slot_bytes);
        let summary = open_summary(&data_dir);
        // The line in the second slot is also valid without its line feed.
        let expected: &[&str] = match (ends_slot, offset < slot_bytes) {
            (true, _) => &["Hall Kitchen"],
            (false, true) => &["Hall state_uncertain"],
            (false, false) => &["Hall Kitchen state_uncertain", "Hall Kitchen"],
        };
        assert!(expected.contains(&summary.as_str()), "offset {offset}: {summary}");
    }
}

#[test]
fn damage_to_either_slot_keeps_the_latch_and_is_quarantined_and_repaired() {
    for slot_index in 0..2 {
        let data_dir = tempdir().unwrap();
        save_latches(&data_dir, &[]);
        let mut bytes = save_latches(&data_dir, &["Kitchen"]);
        let offset = slot_index * bytes.len() / 2 + 100;
        bytes[offset] ^= 1;
        fs::write(get_state_path(&data_dir), &bytes).unwrap();
        assert_eq!(open_summary(&data_dir), "Kitchen state_uncertain");
        assert!(export_state(data_dir.path()).is_err());
        save_latches(&data_dir, &["Kitchen"]);
        assert_eq!(open_summary(&data_dir), "Kitchen");
        assert_eq!(fs::read(data_dir.path().join("damaged/1-panel.json")).unwrap(), bytes);
    }
}

#[test]
fn truncated_file_is_a_fault() {
    let data_dir = tempdir().unwrap();
    let bytes = save_latches(&data_dir, &["Kitchen"]);
    for (length, expected) in [
        (0, "state_file_unreadable"),
        (100, "state_file_unreadable"),
        (8192, "Kitchen state_uncertain"),
        (bytes.len() / 2, "Kitchen state_uncertain"),
    ] {
        fs::write(get_state_path(&data_dir), &bytes[..length]).unwrap();
        assert_eq!(open_summary(&data_dir), expected, "length {length}");
    }
}

#[test]
fn every_zone_of_the_largest_site_latches_within_the_reserved_space() {
    let data_dir = tempdir().unwrap();
    let mut json = serde_json::to_value(PersistentState::default()).unwrap();
    let names: Vec<String> = (0..1024).map(|index| format!("{index:0100}")).collect();
    let labels: Vec<String> = emberwatch_quantities::Quantity::ALL.iter().map(ToString::to_string).collect();
    for name in &names {
        json["channels"][name] = json!([]);
    }
    let (mut file, _) = StateFile::open(data_dir.path(), NOW);
    file.save(&serde_json::from_value(json.clone()).unwrap(), NOW).unwrap();
    // From here on a larger file cannot be created, as on a full disk.
    fs::create_dir(data_dir.path().join("panel.json.new")).unwrap();
    for name in &names {
        json["latches"][name] = build_latch();
        json["channels"][name] = json!(labels);
        for label in &labels {
            json["last_readings"][name][name][label] = json!(12345.678);
            json["learnt"][name][label] = json!([0.0010606984, 0.0010606984, 0.0010606984]);
        }
    }
    let state = serde_json::from_value(json).unwrap();
    file.save(&state, NOW).unwrap();
    assert!(StateFile::open(data_dir.path(), NOW).1 == state);
}

#[test]
fn file_grows_with_the_state_and_is_otherwise_overwritten_in_place() {
    let data_dir = tempdir().unwrap();
    let get_inode = || get_state_path(&data_dir).metadata().unwrap().ino();
    save_latches(&data_dir, &[]);
    let first_inode = get_inode();
    save_latches(&data_dir, &["Kitchen"]);
    assert_eq!(get_inode(), first_inode);
    let long_name = "x".repeat(50_000);
    save_latches(&data_dir, &[&long_name]);
    assert_eq!(open_summary(&data_dir), long_name);
    let bytes = save_latches(&data_dir, &[]);
    assert!(!String::from_utf8(bytes).unwrap().contains("critical"));
}

#[test]
fn failed_save_is_recovered_from_the_fallback_file_with_a_fault() {
    let [data_dir, config_directory] = [(); 2].map(|()| tempdir().unwrap());
    let fallback_files = FallbackFiles { paths: vec![config_directory.path().join("unsaved")] };
    let recover = || recover_state(data_dir.path(), Some(data_dir.path()), &fallback_files, NOW);
    save_latches(&data_dir, &[]);
    fs::create_dir(data_dir.path().join("panel.json.new")).unwrap();
    let long_name = "x".repeat(50_000);
    recover().file.save(&build_state(&[&long_name]), NOW).unwrap_err();
    assert_eq!(open_summary(&data_dir), "");
    assert_eq!(summarize_state(&recover().state), format!("{long_name} state_uncertain"));

    let fallback_bytes = fs::read(&fallback_files.paths[0]).unwrap();
    recover().file.save(&build_state(&[]), NOW).unwrap();
    assert!(!fallback_files.paths[0].exists());
    fs::write(&fallback_files.paths[0], fallback_bytes).unwrap();
    assert_eq!(summarize_state(&recover().state), "", "an outdated fallback file is ignored");
    fs::write(&fallback_files.paths[0], "").unwrap();
    assert_eq!(summarize_state(&recover().state), "state_uncertain");
}

#[test]
fn deleted_overwritten_or_outdated_file_is_detected_but_an_identical_copy_is_not() {
    let data_dir = tempdir().unwrap();
    let path = get_state_path(&data_dir);
    let outdated_bytes = save_latches(&data_dir, &[]);
    let (mut file, _) = StateFile::open(data_dir.path(), NOW);
    let replace_file = |bytes: &[u8]| {
        fs::write(path.with_extension("copy"), bytes).unwrap();
        fs::rename(path.with_extension("copy"), &path).unwrap();
    };
    let changes: [(&dyn Fn(), bool); 5] = [
        (&|| {}, false),
        (&|| replace_file(&fs::read(&path).unwrap()), false),
        (&|| fs::remove_file(&path).unwrap(), true),
        (&|| fs::write(&path, "{}").unwrap(), true),
        (&|| replace_file(&outdated_bytes), true),
    ];
    file.save(&build_state(&["Kitchen"]), NOW).unwrap();
    for (index, (change_file, is_lost)) in changes.into_iter().enumerate() {
        change_file();
        assert_eq!(file.detect_loss().unwrap(), is_lost, "change {index}");
        file.save(&build_state(&["Kitchen"]), NOW).unwrap();
        assert_eq!(open_summary(&data_dir), "Kitchen", "change {index}");
    }
}

#[test]
fn state_is_carried_over_once_from_either_format() {
    for stored_path in ["1/data/panel.json", "2/panel.json"] {
        let [old_data_dir, data_dir] = [(); 2].map(|()| tempdir().unwrap());
        fs::copy(Path::new(STORED_DIRECTORY).join(stored_path), get_state_path(&old_data_dir)).unwrap();
        assert_eq!(carry_over_state(old_data_dir.path(), &data_dir), "Kitchen");
        save_latches(&data_dir, &["Hall"]);
        assert_eq!(carry_over_state(old_data_dir.path(), &data_dir), "Hall");
        assert_eq!(carry_over_state(data_dir.path(), &old_data_dir), "Hall");
    }
}

#[test]
fn unrelated_states_keep_the_latches_of_both() {
    let [old_data_dir, data_dir] = [(); 2].map(|()| tempdir().unwrap());
    save_latches(&old_data_dir, &["Kitchen"]);
    save_latches(&data_dir, &["Hall"]);
    assert_eq!(carry_over_state(old_data_dir.path(), &data_dir), "Hall Kitchen");
    save_latches(&data_dir, &[]);
    assert_eq!(carry_over_state(old_data_dir.path(), &data_dir), "");
}

#[test]
fn missing_previous_data_dir_is_a_fault_unless_its_files_were_moved() {
    let data_dir = tempdir().unwrap();
    let missing_path = data_dir.path().join("missing");
    assert_eq!(carry_over_state(&missing_path, &data_dir), "state_copy_failed");
    save_latches(&data_dir, &["Kitchen"]);
    assert_eq!(carry_over_state(&missing_path, &data_dir), "Kitchen");
}

#[test]
fn format_1_file_is_converted_and_exported_with_every_key_and_value() {
    let data_dir = tempdir().unwrap();
    let stored_bytes = fs::read(Path::new(STORED_DIRECTORY).join("1/data/panel.json")).unwrap();
    fs::write(get_state_path(&data_dir), &stored_bytes).unwrap();
    let stored_json: Value = serde_json::from_slice(&stored_bytes).unwrap();
    let saved_at = stored_json["saved"].as_str().unwrap().parse().unwrap();
    let (mut file, state) = StateFile::open(data_dir.path(), saved_at);
    file.save(&state, saved_at).unwrap();
    let exported_json: Value = serde_json::from_slice(&export_state(data_dir.path()).unwrap()).unwrap();
    for (key, value) in stored_json.as_object().unwrap() {
        assert_eq!(&exported_json[key], value, "{key}");
    }
}

/// The fixture is the state of `tests/stored/1` in format 2, and must never be changed.
#[test]
fn format_2_file_opens_with_its_whole_state() {
    let stored_directory = Path::new(STORED_DIRECTORY);
    let state = parse_exported_state(&export_state(&stored_directory.join("2")).unwrap()).unwrap();
    let expected = parse_exported_state(&fs::read(stored_directory.join("1/data/panel.json")).unwrap()).unwrap();
    assert_eq!(state, expected);
}

#[test]
fn file_of_a_later_format_is_a_fault_that_names_the_format() {
    let data_dir = tempdir().unwrap();
    fs::write(get_state_path(&data_dir), "{\"format\":3}\n{\"format\":3}\n").unwrap();
    let fault = StateFile::open(data_dir.path(), NOW).1.latched_faults.remove(0);
    assert!(fault.to_string().contains("it has format 3"), "{fault}");
}
