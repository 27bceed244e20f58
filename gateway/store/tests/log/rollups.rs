use std::fs;
use std::path::Path;

use emberwatch_core::State;
use emberwatch_quantities::Millis;
use emberwatch_store::{
    EntryBody, Log, LogEntry, LogReader, MinuteSummary, Record, RecordFilter, Retention, RollupPeriod,
};
use jiff::Timestamp;

use crate::support::*;

/// Returns the summary of one minute, at 90 °C if `minute_index` is 70 and at 21 °C otherwise.
fn create_minute_entry(minute_index: u64) -> LogEntry {
    let temperature_c = if minute_index == 70 { 90.0 } else { 21.0 };
    let nodes = [("n".to_owned(), [("temperature_c".to_owned(), [temperature_c; 3])].into())].into();
    LogEntry {
        time: Timestamp::from_second(60 * minute_index as i64).unwrap(),
        uptime: Millis::from_mins(minute_index),
        body: EntryBody::Minute { zone: "z".into(), minute: MinuteSummary { state: State::Normal, risk: None, nodes } },
    }
}

fn read_peak_temperatures(data_dir: &Path, period: RollupPeriod) -> Vec<f32> {
    let mut peaks = Vec::new();
    let push_peak = |record: Record<MinuteSummary>| push_item(&mut peaks, record.body.nodes["n"]["temperature_c"][2]);
    LogReader::new(data_dir).visit_rollups(period, &RecordFilter::ALL, push_peak).unwrap();
    peaks
}

#[test]
fn rollups_retain_the_maximum_across_compactions_and_are_recomputed_after_damage() {
    let data_dir = tempfile::tempdir().unwrap();
    let mut log = Log::open(data_dir.path(), &create_minute_entry(0)).unwrap();
    for first_index in (0..180).step_by(20) {
        log.append(&(first_index..first_index + 20).map(create_minute_entry).collect::<Vec<_>>()).unwrap();
        log.compact_journal().unwrap();
    }
    assert_eq!(read_peak_temperatures(data_dir.path(), RollupPeriod::Hour), [21.0, 90.0, 21.0]);
    assert_eq!(read_peak_temperatures(data_dir.path(), RollupPeriod::Day), [90.0]);

    let day_segment = data_dir.path().join("log/v1/days").read_dir().unwrap().next().unwrap().unwrap().path();
    fs::write(day_segment.join("db"), "").unwrap();
    Log::open(data_dir.path(), &create_minute_entry(180)).unwrap().run_maintenance(Retention::default()).unwrap();
    assert_eq!(read_peak_temperatures(data_dir.path(), RollupPeriod::Day), [90.0]);
}
