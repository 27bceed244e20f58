//! Fills a data directory with a very large log, up to now: `generate_large_log DATA_DIR EVENT_COUNT`.
//!
//! The events are ten seconds apart. They are dropouts of the nodes in eight zones, with an incident in every
//! `INCIDENT_INTERVAL` events. They are followed by a day-long incident in `Zone 0`, where three nodes of eight
//! channels report at 10 Hz, and by two quiet days, so that the next retention pass has to preserve its readings.

use std::error::Error;
use std::path::Path;

use emberwatch_core::{Event, Hazards, PeakRises, Source, State};
use emberwatch_quantities::{Millis, Quantity, Sample};
use emberwatch_store::{EntryBody, Log, LogEntry, Recorder};
use jiff::{SignedDuration, Timestamp};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const EVENT_INTERVAL_S: u64 = 10;
const EVENTS_PER_SEGMENT: u64 = 12_000;
const INCIDENT_INTERVAL: u64 = 1000;
const DAY_S: u64 = 86_400;
const QUANTITIES: [Quantity; 8] = [
    Quantity::TemperatureC,
    Quantity::HumidityPct,
    Quantity::CoPpm,
    Quantity::TvocPpb,
    Quantity::Eco2Ppm,
    Quantity::Pm1Ugm3,
    Quantity::Pm25Ugm3,
    Quantity::Pm10Ugm3,
];

fn create_state_event(zone: String, state: State, reason: &str) -> EntryBody {
    EntryBody::Event(Event::State {
        zone,
        state,
        live_state: state,
        hazards: Hazards::default(),
        hazard: None,
        isolated: false,
        risk: None,
        source: Source::Model,
        reason: reason.into(),
        peak_rises: PeakRises::ZERO,
    })
}

fn create_event(index: u64) -> EntryBody {
    let zone = format!("Zone {}", index / 4 % 8);
    match index % 4 {
        0 if index.is_multiple_of(INCIDENT_INTERVAL) => create_state_event(zone, State::Warning, "PM2.5 up 900"),
        0 => create_state_event(zone, State::Unknown, "No usable readings"),
        2 => create_state_event(zone, State::Normal, ""),
        phase => EntryBody::Event(Event::Output { name: "fault".into(), energised: phase == 3 }),
    }
}

/// Returns the readings and the summary of the minute that ends at `end`.
fn generate_minute(rng: &mut ChaCha8Rng, end: Millis) -> Vec<EntryBody> {
    let mut recorder = Recorder::default();
    recorder.record_state("Zone 0", State::Warning, Some(0.7));
    for node in ["node-0", "node-1", "node-2"] {
        for row_index in (0..600).rev() {
            let generate_reading = |quantity| (quantity, f32::from(rng.random_range(200..210_u8)) / 10.0);
            let sample: Sample = QUANTITIES.into_iter().map(generate_reading).collect();
            recorder.record_sample("Zone 0", node, &sample, end - Millis(100 * row_index));
        }
    }
    recorder.take_entry_bodies(end)
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, data_dir, event_count] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: generate_large_log DATA_DIR EVENT_COUNT, where DATA_DIR is an empty directory".into());
    };
    let event_count: u64 = event_count.parse()?;
    let incident_start_s = event_count * EVENT_INTERVAL_S + 3600;
    let end_s = incident_start_s + 3 * DAY_S;
    let start_time = Timestamp::now() - SignedDuration::from_secs(end_s as i64);
    let create_entry = |elapsed_s: u64, body| LogEntry {
        time: start_time + SignedDuration::from_secs(elapsed_s as i64),
        uptime: Millis::from_secs(elapsed_s),
        body,
    };
    let mut log = Log::open(Path::new(data_dir), &create_entry(0, create_event(0)))?;
    for first_index in (0..event_count).step_by(EVENTS_PER_SEGMENT as usize) {
        let indices = first_index..event_count.min(first_index + EVENTS_PER_SEGMENT);
        let entries: Vec<_> =
            indices.map(|index| create_entry(index * EVENT_INTERVAL_S, create_event(index))).collect();
        log.import_entries(&entries)?;
    }
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let warning = create_state_event("Zone 0".into(), State::Warning, "VOC up 5000 ppb");
    let mut entries = vec![create_entry(incident_start_s, warning)];
    for minute in 1..=DAY_S / 60 {
        let elapsed_s = incident_start_s + 60 * minute;
        let bodies = generate_minute(&mut rng, Millis::from_secs(elapsed_s));
        entries.extend(bodies.into_iter().map(|body| create_entry(elapsed_s, body)));
        if minute.is_multiple_of(30) {
            log.import_entries(&std::mem::take(&mut entries))?;
        }
    }
    let normal = create_state_event("Zone 0".into(), State::Normal, "");
    let stopped = EntryBody::Event(Event::Stopped);
    Ok(log.import_entries(&[create_entry(incident_start_s + DAY_S, normal), create_entry(end_s, stopped)])?)
}
