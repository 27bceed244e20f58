use emberwatch_core::State;
use emberwatch_store::{LogReader, RecordFilter};
use jiff::{SignedDuration, Timestamp};

use crate::support::*;

#[test]
fn expired_readings_are_deleted_except_from_ten_minutes_before_an_incident() {
    let data_dir = tempfile::tempdir().unwrap();
    let mut gateway = SimulatedGateway::start(data_dir.path(), START_TIME);
    gateway.retention.readings_hours = 1;
    gateway.advance_minutes(60, 1);
    gateway.append_state_event(State::Warning);
    gateway.advance_minutes(10, 1);
    gateway.append_state_event(State::Normal);
    gateway.advance_minutes(290, 1);
    let LogContent { summary_minutes, reading_minutes, .. } = read_log(data_dir.path());
    assert_eq!(reading_minutes[..7], [50, 55, 60, 65, 70, 75, 80]);
    assert!((180..=300).contains(&reading_minutes[7]), "{reading_minutes:?}");
    assert_eq!(reading_minutes.last(), Some(&360));
    assert_eq!(summary_minutes, (1..=72).map(|step| 5 * step).collect::<Vec<_>>());
}

#[test]
fn the_size_limit_frees_disk_space_and_retains_events() {
    let data_dir = tempfile::tempdir().unwrap();
    let mut gateway = SimulatedGateway::start(data_dir.path(), START_TIME);
    gateway.advance_minutes(240, 6000);
    let initial_bytes = get_directory_bytes(data_dir.path());
    assert!(initial_bytes > 1_500_000, "{initial_bytes}");
    gateway.retention.max_mb = 1;
    gateway.advance_minutes(60, 1);
    let final_bytes = get_directory_bytes(data_dir.path());
    assert!(final_bytes < 1_000_000, "{final_bytes}");
    assert_eq!(read_log(data_dir.path()).events, ["Started"]);
}

#[test]
fn wall_clock_jumps_neither_delete_nor_reorder_records() {
    let data_dir = tempfile::tempdir().unwrap();
    for start_time in [START_TIME, "1970-01-01T00:00:00Z", "2199-01-01T00:00:00Z"] {
        let mut gateway = SimulatedGateway::start(data_dir.path(), start_time);
        for jump_days in [4000, -8000] {
            gateway.advance_minutes(70, 1);
            gateway.time += SignedDuration::from_hours(24 * jump_days);
            gateway.append_state_event(State::Watch);
        }
    }
    let content = read_log(data_dir.path());
    assert_eq!(content.events, ["Started", "watch: after 4200000 ms", "watch: after 8400000 ms"].repeat(3));
    assert_eq!(content.reading_minutes.len(), 84);
    assert!(content.reading_minutes.is_sorted());
    assert_eq!(content.summary_minutes, content.reading_minutes);
    let time_range = Timestamp::MIN..="1971-01-01T00:00:00Z".parse().unwrap();
    let filter = RecordFilter { time_range, ..RecordFilter::ALL };
    assert_eq!(LogReader::new(data_dir.path()).read_events(&filter).unwrap().len(), 2);
}

#[test]
fn retention_runs_on_a_gateway_that_never_stays_up_for_an_hour() {
    let data_dir = tempfile::tempdir().unwrap();
    for _ in 0..5 {
        let mut gateway = SimulatedGateway::start(data_dir.path(), START_TIME);
        gateway.retention.readings_hours = 1;
        gateway.advance_minutes(30, 1);
        gateway.log.compact_journal().unwrap();
    }
    assert_eq!(read_log(data_dir.path()).reading_minutes[0], 65);
}
