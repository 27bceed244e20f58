use std::fs;
use std::io::Read;
use std::path::Path;

use emberwatch_store::get_journal_path;
use serde_json::Value;

use crate::support::*;

fn list_keys(object: &Value) -> Vec<String> {
    object.as_object().unwrap().keys().cloned().collect()
}

fn read_journal_text(data_dir: &Path) -> String {
    let mut text = String::new();
    let file = fs::File::open(get_journal_path(data_dir)).unwrap();
    flate2::read::MultiGzDecoder::new(file).read_to_string(&mut text).unwrap();
    text
}

/// Returns the summary in the manifest of the newest segment of events.
fn read_events_summary(data_dir: &Path) -> Value {
    let manifest_path =
        list_files(&data_dir.join("log/v1/events")).into_iter().rfind(|path| path.ends_with("seal.json"));
    let manifest = fs::read_to_string(manifest_path.unwrap()).unwrap();
    serde_json::from_str::<Value>(manifest.lines().nth(1).unwrap()).unwrap()[0].take()
}

#[test]
fn a_format_1_log_opens_without_damage_and_is_extended_with_the_same_keys() {
    let data_dir = copy_stored_data_dir("1/data");
    let stored_summary = read_events_summary(data_dir.path());
    let mut expected_content = read_log(data_dir.path());
    expected_content.events.push("Started".into());

    let mut gateway = SimulatedGateway::start(data_dir.path(), START_TIME);
    let journal_text = read_journal_text(data_dir.path());
    let records: Vec<Value> = journal_text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(records.len() > 1);
    assert_eq!(list_keys(&records[records.len() - 1]), list_keys(&records[0]));

    gateway.log.compact_journal().unwrap();
    assert!(gateway.log.take_damage_reports().is_empty());
    assert_eq!(read_log(data_dir.path()), expected_content);
    let summary = read_events_summary(data_dir.path());
    assert_ne!(summary, stored_summary);
    for key in list_keys(&stored_summary) {
        assert!(summary.get(&key).is_some(), "{key}");
    }
}
