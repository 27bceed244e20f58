//! A simulated node: its sensors, their failures, its timing and its firmware.

use std::collections::BTreeMap;

use emberwatch_core::{NodeMessage, State};
use emberwatch_quantities::{ReadingError, Sample};
use emberwatch_wire::NodeHealth;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use crate::air::{Air, Kind, Sensor, list_clearing_transitions};

const PARTICLE_FULL_SCALE_UGM3: f64 = 1000.0;
/// Outliers and dropouts are single: this many good samples, about a second or more apart, lie between two.
const MIN_GLITCH_DISTANCE: u32 = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SensorMode {
    Working,
    Dead,
    NotANumber,
    Implausible,
    /// Repeats its last level.
    Stuck,
    WarmingUp,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Timing {
    Regular,
    Jittered,
    /// Four times as fast as configured.
    Fast,
    /// Slower than configured, and sometimes slower than the timeout.
    Slow,
    /// Three samples within milliseconds, then a gap.
    Bursty,
    /// Each sample arrives up to four times.
    Duplicated,
    /// Short series of samples between outages.
    Intermittent,
    Silent,
    /// A firmware node repeats its last report.
    Hung,
}

/// What a sensor reported, together with the ground truth that only the oracle sees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measurement {
    Level(f64),
    /// The level is the sensor's full scale.
    Saturated(f64),
    /// One wrong value far above the air's level.
    Outlier(f64),
    /// One wrong value at or below clean air.
    Dropout,
    Invalid,
    WarmingUp,
}

#[derive(Clone, Debug)]
pub struct Report {
    pub message: NodeMessage,
    pub measurements: Vec<(Sensor, Measurement)>,
    /// Equal for two copies of one report.
    pub serial_number: u64,
}

pub struct SensorState {
    pub mode: SensorMode,
    last_value: Option<f64>,
    samples_since_glitch: u32,
}

pub struct Firmware {
    pub sequence: u32,
    pub booted_at: u64,
    pub press_count: u8,
    pub is_latched: bool,
}

pub struct Device {
    pub air: Air,
    pub sensors: BTreeMap<Sensor, SensorState>,
    pub timing: Timing,
    pub board_id: String,
    pub firmware: Option<Firmware>,
    pub next_report_at: u64,
    glitch_probability: f64,
    has_low_particle_range: bool,
    last_report: Option<Report>,
    last_spaced_sample_at: u64,
    report_count: u64,
    remaining_burst_count: u32,
}

impl Device {
    pub fn generate(board_id: String, rng: &mut ChaCha8Rng, now: u64) -> Self {
        let sensor_count = rng.random_range(1..=4);
        // A stuck sensor takes a day to show, so some are stuck from the start.
        let mode = if rng.random_bool(0.15) { SensorMode::Stuck } else { SensorMode::Working };
        let create_state = || SensorState { mode, last_value: None, samples_since_glitch: 0 };
        let firmware = Firmware { sequence: 0, booted_at: now, press_count: 0, is_latched: false };
        Self {
            air: Air::new(),
            sensors: Sensor::ALL.sample(rng, sensor_count).map(|sensor| (*sensor, create_state())).collect(),
            timing: Timing::Regular,
            board_id,
            firmware: rng.random_bool(0.4).then_some(firmware),
            next_report_at: now + rng.random_range(0..1000),
            glitch_probability: *[0.0, 0.0, 0.02, 0.3].choose(rng).unwrap(),
            has_low_particle_range: rng.random_bool(0.3),
            last_report: None,
            last_spaced_sample_at: now,
            report_count: 0,
            remaining_burst_count: 0,
        }
    }

    pub fn set_all_sensors_stuck(&mut self) {
        self.glitch_probability = 0.0;
        for state in self.sensors.values_mut() {
            state.mode = SensorMode::Stuck;
        }
    }

    pub fn repair(&mut self, now: u64) {
        self.timing = Timing::Regular;
        self.glitch_probability = 0.0;
        for state in self.sensors.values_mut() {
            state.mode = SensorMode::Working;
        }
        for transition in list_clearing_transitions() {
            self.air.begin_transition(transition, now);
        }
    }

    /// Returns the report that is due at `now`, if the node sends one, and schedules the next.
    pub fn take_report(&mut self, interval_ms: u64, rng: &mut ChaCha8Rng, now: u64) -> Option<Report> {
        let is_copy = match self.timing {
            Timing::Duplicated => self.remaining_burst_count > 0,
            Timing::Hung => self.firmware.is_some(),
            _ => false,
        };
        self.next_report_at = now + self.generate_delay(interval_ms, rng);
        if self.timing == Timing::Silent {
            return None;
        }
        if !is_copy {
            self.last_report = Some(self.generate_report(rng, now));
        }
        self.last_report.clone()
    }

    fn generate_delay(&mut self, interval_ms: u64, rng: &mut ChaCha8Rng) -> u64 {
        if matches!(self.timing, Timing::Bursty | Timing::Duplicated) {
            if self.remaining_burst_count != 1 {
                self.remaining_burst_count =
                    self.remaining_burst_count.checked_sub(1).unwrap_or_else(|| rng.random_range(1..=3));
                return rng.random_range(0..10);
            }
            self.remaining_burst_count = 0;
        }
        match self.timing {
            Timing::Jittered => rng.random_range(interval_ms / 2..2 * interval_ms),
            Timing::Fast => interval_ms / 4,
            Timing::Slow => rng.random_range(2 * interval_ms..4 * interval_ms + 4000),
            Timing::Bursty => 2 * interval_ms,
            Timing::Intermittent if rng.random_bool(0.3) => rng.random_range(5 * interval_ms..12 * interval_ms),
            _ => interval_ms,
        }
    }

    fn generate_report(&mut self, rng: &mut ChaCha8Rng, now: u64) -> Report {
        let is_spaced = now - self.last_spaced_sample_at >= 900;
        if is_spaced {
            self.last_spaced_sample_at = now;
        }
        let is_glitch = is_spaced && rng.random_bool(self.glitch_probability);
        let is_outlier = rng.random_bool(0.5);
        let mut sample = Sample::EMPTY;
        let mut measurements = Vec::new();
        for (&sensor, state) in &mut self.sensors {
            let (reading, measurement) = match state.mode {
                SensorMode::Dead => continue,
                SensorMode::NotANumber => (Err(ReadingError::SensorError), Measurement::Invalid),
                SensorMode::Implausible => {
                    (Ok(*[-127.0, -9999.0, f64::NAN].choose(rng).unwrap()), Measurement::Invalid)
                }
                SensorMode::WarmingUp => (Err(ReadingError::WarmingUp), Measurement::WarmingUp),
                SensorMode::Working if is_glitch && state.samples_since_glitch >= MIN_GLITCH_DISTANCE => {
                    state.samples_since_glitch = 0;
                    let (value, measurement) = create_glitch(sensor, is_outlier);
                    (Ok(value), measurement)
                }
                SensorMode::Working | SensorMode::Stuck => {
                    state.samples_since_glitch += u32::from(is_spaced);
                    let level = self.air.get_level(sensor.kind(), now);
                    let (value, measurement) = state.measure_level(sensor, level, self.has_low_particle_range, rng);
                    (Ok(value), measurement)
                }
            };
            sample.set(sensor.to_quantity(), reading.map(|value| value as f32));
            measurements.push((sensor, measurement));
        }
        self.report_count += 1;
        let health = self.firmware.as_mut().map(|firmware| firmware.create_health_report(now));
        let message = NodeMessage { id: Some(self.board_id.clone()), health, ..sample.into() };
        Report { message, measurements, serial_number: self.report_count }
    }
}

impl SensorState {
    fn measure_level(
        &mut self,
        sensor: Sensor,
        level: f64,
        has_low_particle_range: bool,
        rng: &mut ChaCha8Rng,
    ) -> (f64, Measurement) {
        let full_scale =
            if sensor == Sensor::Particles && has_low_particle_range { PARTICLE_FULL_SCALE_UGM3 } else { f64::MAX };
        let stuck_value = self.last_value.filter(|_| self.mode == SensorMode::Stuck);
        let value = stuck_value.unwrap_or(sensor.convert_to_value(level).min(full_scale));
        self.last_value = Some(value);
        if value == full_scale {
            return (value, Measurement::Saturated(sensor.convert_to_level(value)));
        }
        // Clean air for smoke and CO is exactly 0, so those readings are flat at the sensor's floor.
        let noise = if stuck_value.is_some() { 1.0 } else { rng.random_range(1.0001..1.0004) };
        (value * noise, Measurement::Level(sensor.convert_to_level(value)))
    }
}

impl Firmware {
    fn create_health_report(&mut self, now: u64) -> NodeHealth {
        self.sequence += 1;
        NodeHealth {
            sequence: self.sequence,
            uptime_s: ((now - self.booted_at) / 1000) as u32,
            state: State::Normal,
            risk_pct: 0,
            is_latched: self.is_latched,
            press_count: self.press_count,
            failing_sensor_count: 0,
        }
    }
}

fn create_glitch(sensor: Sensor, is_outlier: bool) -> (f64, Measurement) {
    if !is_outlier {
        return (if sensor.kind() == Kind::Heat { 10.5 } else { 0.0 }, Measurement::Dropout);
    }
    // An exact repeat of a temperature this high is rejected as implausible, unless it is a multiple of 10.
    let level = [300.0, 30.5, 5000.5, 55_000.5][sensor.kind() as usize];
    (sensor.convert_to_value(level), Measurement::Outlier(level))
}
