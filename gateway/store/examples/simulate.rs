//! Fills a data directory with the log of a simulated building, up to now: `simulate DATA_DIR DAYS ZONES`.
//!
//! The last 36 hours are sampled and stored as the gateway does it. Earlier readings would have expired, so that period
//! has three samples a minute, and its summaries are appended every eight hours.

use std::error::Error;
use std::path::Path;

use emberwatch_core::{Event, Hazards, PeakRises, PersistentState, Source, State};
use emberwatch_quantities::{Millis, Quantity, Sample};
use emberwatch_store::{EntryBody, Log, LogEntry, Recorder, Retention, StateFile};
use jiff::{SignedDuration, Timestamp};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const DAY_S: u64 = 86_400;
const FULL_RATE_PERIOD_S: u64 = 36 * 3600;
/// Each channel's quantity, minimum value and noise amplitude.
const CHANNELS: [(Quantity, f32, f32); 8] = [
    (Quantity::TemperatureC, 21.0, 0.2),
    (Quantity::HumidityPct, 45.0, 1.0),
    (Quantity::CoPpm, 0.5, 0.5),
    (Quantity::TvocPpb, 150.0, 30.0),
    (Quantity::Eco2Ppm, 450.0, 30.0),
    (Quantity::Pm1Ugm3, 4.0, 3.0),
    (Quantity::Pm25Ugm3, 6.0, 4.0),
    (Quantity::Pm10Ugm3, 8.0, 5.0),
];

struct SimulatedZone {
    index: u64,
    name: String,
    node_name: String,
}

impl SimulatedZone {
    fn new(index: u64) -> Self {
        Self { index, name: format!("Zone {index}"), node_name: format!("node-{index}") }
    }

    /// The zone is at Watch for five minutes twice a day, and at Warning once in three weeks.
    fn get_state(&self, elapsed_s: u64) -> State {
        let phase_s = elapsed_s + 3600 * self.index;
        if phase_s % (21 * DAY_S) < 300 {
            State::Warning
        } else if phase_s % (DAY_S / 2) < 300 {
            State::Watch
        } else {
            State::Normal
        }
    }
}

/// Returns the number after `key` in `/proc/self/FILE_NAME`.
fn read_process_statistic(file_name: &str, key: &str) -> Result<f64, Box<dyn Error>> {
    let path = Path::new("/proc/self").join(file_name);
    let text = std::fs::read_to_string(&path)?;
    let value = text.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next());
    Ok(value.ok_or_else(|| format!("{} has no line {key}", path.display()))?.parse()?)
}

/// Rounds to two decimals, as a sketch prints its values.
fn generate_value(rng: &mut ChaCha8Rng, minimum: f32, noise_amplitude: f32) -> f32 {
    ((minimum + noise_amplitude * rng.random::<f32>()) * 100.0).round() / 100.0
}

fn generate_sample(rng: &mut ChaCha8Rng) -> Sample {
    CHANNELS.into_iter().map(|(quantity, minimum, noise)| (quantity, generate_value(rng, minimum, noise))).collect()
}

fn create_state_event(zone: &str, state: State) -> EntryBody {
    EntryBody::Event(Event::State {
        zone: zone.into(),
        state,
        live_state: state,
        hazards: Hazards::default(),
        hazard: None,
        isolated: false,
        risk: Some(0.4),
        source: Source::Model,
        reason: "Simulated".into(),
        peak_rises: PeakRises::ZERO,
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, data_dir, day_count, zone_count] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: simulate DATA_DIR DAYS ZONES, where DATA_DIR is an empty directory".into());
    };
    let data_dir = Path::new(data_dir);
    let duration_s = day_count.parse::<u64>()? * DAY_S;
    let zones: Vec<_> = (0..zone_count.parse()?).map(SimulatedZone::new).collect();
    let start_time = Timestamp::now() - SignedDuration::from_secs(duration_s as i64);
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut recorder = Recorder::default();
    let mut opened_log = None;
    let (mut state_file, _) = StateFile::open(data_dir, start_time);
    let mut entries = Vec::new();
    let mut bytes_before_last_day = 0.0;
    for elapsed_s in 1..=duration_s {
        let is_full_rate = elapsed_s + FULL_RATE_PERIOD_S > duration_s;
        if !is_full_rate && elapsed_s % 20 != 0 {
            continue;
        }
        let uptime = Millis::from_secs(elapsed_s);
        let time = start_time + SignedDuration::from_secs(elapsed_s as i64);
        for zone in &zones {
            let sample = generate_sample(&mut rng);
            let state = zone.get_state(elapsed_s);
            recorder.record_state(&zone.name, state, Some(generate_value(&mut rng, 0.0, 0.05)));
            recorder.record_sample(&zone.name, &zone.node_name, &sample, uptime - Millis(rng.random_range(0..20)));
            if elapsed_s % 60 == 0 && state != zone.get_state(elapsed_s - 60) {
                entries.push(LogEntry { time, uptime, body: create_state_event(&zone.name, state) });
            }
        }
        if elapsed_s % 60 == 0 {
            let mut bodies = recorder.take_entry_bodies(uptime);
            bodies.retain(|body| is_full_rate || matches!(body, EntryBody::Minute { .. }));
            entries.extend(bodies.into_iter().map(|body| LogEntry { time, uptime, body }));
        }
        let append_interval_s = if is_full_rate { 60 } else { DAY_S / 3 };
        if elapsed_s % append_interval_s == 0 {
            let log = match &mut opened_log {
                Some(log) => log,
                None => opened_log.insert(Log::open(data_dir, &entries[0])?),
            };
            log.append(&std::mem::take(&mut entries))?;
            log.run_maintenance(Retention::default())?;
        }
        if is_full_rate && elapsed_s % 600 == 0 {
            state_file.save(&PersistentState::default(), time)?;
        }
        if elapsed_s + DAY_S == duration_s {
            bytes_before_last_day = read_process_statistic("io", "write_bytes:")?;
        }
        if elapsed_s % (30 * DAY_S) == 0 {
            let resident_mib = read_process_statistic("status", "VmRSS:")? / 1024.0;
            println!("day {}: {resident_mib:.1} MiB resident", elapsed_s / DAY_S);
        }
    }
    let last_day_bytes = read_process_statistic("io", "write_bytes:")? - bytes_before_last_day;
    println!("{:.1} MB written on the last day", last_day_bytes / 1e6);
    Ok(())
}
