use std::fs;
use std::path::{Path, PathBuf};

use emberwatch_core::{Event, Hazards, PeakRises, Source, State};
use emberwatch_quantities::{Millis, Quantity};
use emberwatch_store::{EntryBody, Incident, Log, LogEntry, LogReader, RecordFilter, Recorder, Retention, StoreError};
use jiff::{SignedDuration, Timestamp};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub const START_TIME: &str = "2027-01-01T00:00:00Z";

/// One run of a gateway with one node, on a simulated clock.
pub struct SimulatedGateway {
    pub log: Log,
    pub time: Timestamp,
    pub uptime: Millis,
    pub retention: Retention,
    rng: ChaCha8Rng,
}

impl SimulatedGateway {
    pub fn start(data_dir: &Path, start_time: &str) -> Self {
        let time = start_time.parse().unwrap();
        let uptime = Millis::ZERO;
        let first_entry = LogEntry { time, uptime, body: EntryBody::Event(Event::Started { simulated: false }) };
        let mut log = Log::open(data_dir, &first_entry).unwrap();
        log.append([&first_entry]).unwrap();
        Self { log, time, uptime, retention: Retention::default(), rng: ChaCha8Rng::seed_from_u64(1) }
    }

    pub fn append_bodies(&mut self, bodies: impl IntoIterator<Item = EntryBody>) {
        let entries: Vec<LogEntry> =
            bodies.into_iter().map(|body| LogEntry { time: self.time, uptime: self.uptime, body }).collect();
        self.log.append(&entries).unwrap();
    }

    pub fn append_event(&mut self, event: Event) {
        self.append_bodies([EntryBody::Event(event)]);
    }

    pub fn append_state_event(&mut self, state: State) {
        self.append_event(create_state_event("Hall", state, format!("after {} ms", self.uptime.0)));
    }

    pub fn advance_clock(&mut self, minute_count: u64) {
        self.uptime = self.uptime + Millis::from_mins(minute_count);
        self.time += SignedDuration::from_mins(minute_count as i64);
    }

    /// Advances the clock in steps of five minutes. Each step stores `rows_per_step` samples and runs maintenance.
    pub fn advance_minutes(&mut self, minute_count: u64, rows_per_step: u64) {
        for _ in 0..minute_count / 5 {
            self.advance_clock(5);
            let mut recorder = Recorder::default();
            for row_index in (0..rows_per_step).rev() {
                let sample = [(Quantity::CoPpm, self.rng.random())].into_iter().collect();
                recorder.record_sample("Hall", "a", &sample, self.uptime - Millis(10 * row_index));
            }
            self.append_bodies(recorder.take_entry_bodies(self.uptime));
            self.log.run_maintenance(self.retention).unwrap();
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct LogContent {
    pub events: Vec<String>,
    /// The run time of each summary, in minutes.
    pub summary_minutes: Vec<u64>,
    /// The run time of each record of readings, in minutes.
    pub reading_minutes: Vec<u64>,
}

pub fn read_log(data_dir: &Path) -> LogContent {
    let mut reader = LogReader::new(data_dir);
    let events = reader.read_events(&RecordFilter::ALL).unwrap();
    let mut reading_minutes = Vec::new();
    for node in reader.read_channels(&RecordFilter::ALL).unwrap().keys() {
        reader
            .visit_readings(&RecordFilter::ALL, node, |record| push_item(&mut reading_minutes, record.run_ms / 60_000))
            .unwrap();
    }
    let mut summary_minutes = Vec::new();
    reader.visit_minutes(&RecordFilter::ALL, |record| push_item(&mut summary_minutes, record.run_ms / 60_000)).unwrap();
    LogContent {
        events: events.iter().map(|record| record.body.to_string()).collect(),
        summary_minutes,
        reading_minutes,
    }
}

/// Returns the sorted paths of the files under `directory`, recursively.
pub fn list_files(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<PathBuf> =
        paths.flat_map(|path| if path.is_dir() { list_files(&path) } else { vec![path] }).collect();
    files.sort();
    files
}

pub fn get_directory_bytes(directory: &Path) -> u64 {
    list_files(directory).iter().map(|file| file.metadata().unwrap().len()).sum()
}

pub fn copy_directory(source: &Path, destination: &Path) {
    for file in list_files(source) {
        let target = destination.join(file.strip_prefix(source).unwrap());
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::copy(file, target).unwrap();
    }
}

pub fn create_state_event(zone: &str, state: State, reason: String) -> Event {
    let hazards = Hazards::default();
    Event::State {
        zone: zone.into(),
        state,
        live_state: state,
        hazards,
        hazard: None,
        isolated: false,
        risk: None,
        source: Source::Model,
        reason,
        peak_rises: PeakRises::ZERO,
    }
}

/// The body of a visitor that collects `items`.
pub fn push_item<T>(items: &mut Vec<T>, item: T) -> Result<(), StoreError> {
    items.push(item);
    Ok(())
}

pub fn read_incidents(data_dir: &Path) -> Vec<Incident> {
    let mut incidents = Vec::new();
    LogReader::new(data_dir)
        .visit_incidents(&RecordFilter::ALL, |incident| push_item(&mut incidents, incident))
        .unwrap();
    incidents
}

pub fn create_zone_filter(zone: &str) -> RecordFilter {
    RecordFilter { zone: Some(zone.into()), ..RecordFilter::ALL }
}

/// Returns a copy of `tests/stored/NAME`.
pub fn copy_stored_data_dir(name: &str) -> tempfile::TempDir {
    let data_dir = tempfile::tempdir().unwrap();
    copy_directory(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/stored").join(name), data_dir.path());
    data_dir
}

pub fn read_file_contents(directory: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    list_files(directory).into_iter().map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}
