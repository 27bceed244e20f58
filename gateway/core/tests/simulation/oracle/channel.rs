//! What one sensor has reported, and what the manual therefore requires or permits.
//!
//! Each rule has a `must_` and a `may_` form. Where only the second holds, the manual allows either result.

use std::collections::VecDeque;

use crate::air::{Kind, Sensor};
use crate::device::Measurement;

pub const SECOND: u64 = 1000;
pub const MINUTE: u64 = 60 * SECOND;
pub const DAY: u64 = 24 * 60 * MINUTE;

/// Samples at least this far apart must count as distinct.
const DISTINCT_SPACING: u64 = 900;
/// Samples closer together than this must not count as distinct.
const BURST_SPACING: u64 = 100;
/// The time beyond 30 s in which the rate limit must trip, since a rate is measured over a window.
const RATE_ALLOWANCE: u64 = 12 * SECOND;
/// Each CO concentration in ppm, with the manual's response time rounded up.
pub const CO_DEADLINES: [(f64, u64); 3] = [(70.0, 89 * MINUTE), (150.0, 29 * MINUTE), (400.0, 10 * MINUTE)];
/// UL 2034 forbids an alarm before 10 min at 150 ppm, and before 4 min at 400 ppm.
const MIN_CO_EXPOSURE_PPM_MIN: f64 = 1500.0;
/// 950 µg/m³ in %/ft.
const MAX_SMOKE_BASELINE: f64 = 0.252;

/// After this many gaps at one rate, slowing down cannot lengthen a learned timeout.
const STEADY_GAP_COUNT: u32 = 6;

/// Returns the shortest and the longest permitted timeout. `timeout` is `None` if the gateway learns the interval.
fn get_timeout_range(timeout: Option<u64>, is_steady: bool) -> (u64, u64) {
    match timeout {
        Some(timeout) => (timeout, timeout),
        None if is_steady => (4 * SECOND, 9 * SECOND),
        None => (4 * SECOND, 45 * MINUTE + 3 * SECOND),
    }
}

/// Consecutive samples that met a condition.
#[derive(Clone, Copy, Debug, Default)]
pub struct Run {
    started_at: u64,
    last_at: u64,
    pub count: u32,
    pub min_level: f64,
    /// A dropout or a timeout occurred during the run.
    pub was_interrupted: bool,
}

impl Run {
    fn record_sample(&mut self, meets_condition: bool, level: f64, is_distinct: bool, now: u64) {
        if !meets_condition {
            *self = Self::default();
        } else if self.count > 0 {
            self.min_level = self.min_level.min(level);
            self.count += u32::from(is_distinct);
            self.last_at = if is_distinct { now } else { self.last_at };
        } else if is_distinct {
            *self = Self { started_at: now, last_at: now, count: 1, min_level: level, was_interrupted: false };
        }
    }

    pub fn has_lasted(&self, min_count: u32, min_duration: u64) -> bool {
        self.count >= min_count && self.last_at - self.started_at >= min_duration
    }
}

/// Upper bounds on what the gateway can have accumulated. They are never reset.
#[derive(Clone, Debug, Default)]
struct Totals {
    co_exposure_ppm_min: f64,
    co_exposure_duration: u64,
    max_level: f64,
    smoke_baseline: f64,
    last_elevated_at: Option<u64>,
    samples_since_elevated: u32,
    last_glitch_at: Option<u64>,
    samples_since_glitch: u32,
}

#[derive(Clone, Debug)]
pub struct Channel {
    pub sensor: Sensor,
    /// Whether the last status showed a reading.
    pub is_valid: bool,
    /// The shortest and longest timeout that has been configured since the last sample.
    timeout_range: (u64, u64),
    /// Consecutive gaps of at most 2 s, up to `STEADY_GAP_COUNT`, if the gateway learns the interval.
    fast_gap_count: u32,
    last_sample_at: Option<u64>,
    last_distinct_at: Option<u64>,
    last_value: Option<f32>,
    pub last_measurement: Option<Measurement>,
    /// The last level that was not a dropout.
    pub level: f64,
    /// When the first and the last report of the current warm-up arrived.
    warm_up: Option<(u64, u64)>,
    unchanged_since: u64,
    /// The samples since the last timeout.
    pub continuous: Run,
    /// The samples since the last reset that may count as distinct.
    pub sample_count: u32,
    /// At or above the heat or smoke limit.
    pub above_limit: Run,
    /// Rising faster than the rate limit.
    pub rising: Run,
    /// Well above a clear sign, with no timeout in between.
    pub above_sign: Run,
    pub saturated: Run,
    co_runs: [Run; 3],
    /// For each of `CO_DEADLINES`, a lower bound on the time spent at that concentration.
    pub co_durations: [u64; 3],
    /// The highest level of the last 30 min, and its time.
    peak: (f64, u64),
    /// The time and level of the last 70 s, and of at least 8 samples, without dropouts and bursts.
    history: VecDeque<(u64, f64)>,
    totals: Totals,
}

impl Channel {
    pub fn new(sensor: Sensor, timeout: Option<u64>) -> Self {
        Self {
            sensor,
            is_valid: false,
            timeout_range: get_timeout_range(timeout, false),
            fast_gap_count: 0,
            last_sample_at: None,
            last_distinct_at: None,
            last_value: None,
            last_measurement: None,
            level: sensor.kind().get_clean_level(),
            warm_up: None,
            unchanged_since: 0,
            continuous: Run::default(),
            sample_count: 0,
            above_limit: Run::default(),
            rising: Run::default(),
            above_sign: Run::default(),
            saturated: Run::default(),
            co_runs: [Run::default(); 3],
            co_durations: [0; 3],
            peak: (0.0, 0),
            history: VecDeque::new(),
            totals: Totals::default(),
        }
    }

    pub fn reset_history(&mut self, timeout: Option<u64>) {
        *self = Self { totals: self.totals.clone(), ..Self::new(self.sensor, timeout) };
    }

    pub fn set_timeout(&mut self, timeout: Option<u64>) {
        let (min, max) = get_timeout_range(timeout, false);
        self.timeout_range = (self.timeout_range.0.min(min), self.timeout_range.1.max(max));
        self.fast_gap_count = 0;
    }

    /// `is_frozen` is whether the zone is at Watch or above, so that its baselines must not move.
    pub fn record_measurement(
        &mut self,
        measurement: Measurement,
        value: f32,
        timeout: Option<u64>,
        is_frozen: bool,
        now: u64,
    ) {
        self.last_measurement = Some(measurement);
        let level = match measurement {
            Measurement::Level(level) | Measurement::Saturated(level) | Measurement::Outlier(level) => Some(level),
            // With no sample before it, a low temperature cannot be told from a cold room.
            Measurement::Dropout if self.history.is_empty() && self.sensor.kind() == Kind::Heat => Some(value.into()),
            Measurement::Dropout => None,
            Measurement::Invalid => return,
            Measurement::WarmingUp => {
                self.warm_up = Some((self.warm_up.map_or(now, |(first_at, _)| first_at), now));
                return;
            }
        };
        let gap = self.last_sample_at.map_or(0, |last_at| now - last_at);
        let is_distinct = self.last_distinct_at.is_none_or(|last_at| now - last_at >= DISTINCT_SPACING);
        let has_timed_out = gap >= self.timeout_range.0;
        self.sample_count += u32::from(self.last_sample_at.is_none() || gap >= BURST_SPACING);
        if has_timed_out {
            self.continuous = Run::default();
            self.above_sign = Run::default();
            self.saturated = Run::default();
        }
        self.continuous.record_sample(true, 0.0, is_distinct, now);
        if self.last_value.replace(value) != Some(value) {
            self.unchanged_since = now;
        }
        self.record_totals(measurement, gap, is_distinct, is_frozen, now);
        match level {
            Some(level) => self.record_level(measurement, level, is_distinct, now),
            None => self.saturated = Run::default(),
        }
        self.record_co_duration(level, gap, is_distinct, now);
        if has_timed_out || level.is_none() {
            self.above_limit.was_interrupted = true;
            self.rising.was_interrupted = true;
        }
        self.last_distinct_at = if is_distinct { Some(now) } else { self.last_distinct_at };
        self.last_sample_at = Some(now);
        if self.fast_gap_count < STEADY_GAP_COUNT {
            let is_fast = timeout.is_none() && (500..=2 * SECOND).contains(&gap);
            self.fast_gap_count = if is_fast { self.fast_gap_count + 1 } else { 0 };
        }
        self.timeout_range = get_timeout_range(timeout, self.has_steady_learned_interval());
        self.warm_up = None;
    }

    fn record_level(&mut self, measurement: Measurement, level: f64, is_distinct: bool, now: u64) {
        let is_outlier = matches!(measurement, Measurement::Outlier(_));
        let is_saturated = matches!(measurement, Measurement::Saturated(_));
        let sign_level = [47.0, 0.75, 25.0, f64::MAX][self.sensor.kind() as usize];
        self.above_limit.record_sample(level >= self.get_limit() && !is_outlier, level, is_distinct, now);
        self.above_sign.record_sample(level >= sign_level && !is_outlier, level, is_distinct, now);
        self.saturated.record_sample(is_saturated, level, is_distinct, now);

        let previous = self.history.back().copied();
        if previous.is_some_and(|(previous_at, _)| now - previous_at < BURST_SPACING) && level <= self.level {
            self.level = level;
            return;
        }
        if self.sensor.kind() == Kind::Heat {
            // A return to the room's recent temperature is not a rise.
            let is_rising = previous.is_some_and(|(previous_at, previous_level)| {
                let rate = (level - previous_level) * MINUTE as f64 / (now - previous_at).max(1) as f64;
                (8.9..25.0).contains(&rate) && previous_level >= self.peak.0 - 0.5
            });
            self.rising.record_sample(is_rising && !is_outlier, level, is_distinct, now);
        }
        if !is_outlier && (level >= self.peak.0 || now - self.peak.1 > 30 * MINUTE) {
            self.peak = (level, now);
        }
        self.history.push_back((now, level));
        while self.history.len() > 8 && now - self.history[0].0 > 70 * SECOND {
            self.history.pop_front();
        }
        self.level = level;
    }

    /// `level` is `None` for a dropout, which does not interrupt an exposure.
    fn record_co_duration(&mut self, level: Option<f64>, gap: u64, is_distinct: bool, now: u64) {
        if self.sensor != Sensor::Co {
            return;
        }
        for (index, (concentration, _)) in CO_DEADLINES.into_iter().enumerate() {
            let run = &mut self.co_runs[index];
            let is_established = run.count >= 3;
            let is_exposed = level.map_or(is_established, |level| level >= concentration);
            run.record_sample(is_exposed, concentration, is_distinct, now);
            let increment = if is_established { gap } else { 0 };
            self.co_durations[index] = if is_exposed { self.co_durations[index] + increment } else { 0 };
        }
    }

    fn record_totals(&mut self, measurement: Measurement, gap: u64, is_distinct: bool, is_frozen: bool, now: u64) {
        let totals = &mut self.totals;
        totals.samples_since_elevated += u32::from(is_distinct);
        totals.samples_since_glitch += u32::from(is_distinct);
        let mut level = 0.0;
        if let Measurement::Level(true_level) | Measurement::Saturated(true_level) = measurement {
            level = true_level;
        } else {
            totals.last_glitch_at = Some(now);
            totals.samples_since_glitch = 0;
        }
        if level > 1.05 * self.sensor.kind().get_clean_level() {
            totals.last_elevated_at = Some(now);
            totals.samples_since_elevated = 0;
        }
        totals.max_level = totals.max_level.max(level);
        let max_level = totals.max_level;
        let recent_levels = self.history.iter().map(|(_, level)| *level).filter(|level| *level <= max_level);
        let recent_level = recent_levels.fold(level, f64::max);
        match self.sensor.kind() {
            Kind::Co if recent_level > 15.0 => {
                totals.co_exposure_ppm_min += recent_level * gap as f64 / MINUTE as f64;
                totals.co_exposure_duration += gap;
            }
            Kind::Smoke if self.sample_count <= 4 && level <= MAX_SMOKE_BASELINE => {
                totals.smoke_baseline = totals.smoke_baseline.max(level);
            }
            _ => {}
        }
        if self.sensor.kind() == Kind::Smoke && !is_frozen && self.was_recently_elevated(now) {
            // A baseline rises with a time constant of two hours.
            let increase = max_level * gap as f64 / (120 * MINUTE) as f64;
            self.totals.smoke_baseline = (self.totals.smoke_baseline + increase).min(MAX_SMOKE_BASELINE);
        }
    }

    fn get_limit(&self) -> f64 {
        [57.0, 4.0, f64::MAX, f64::MAX][self.sensor.kind() as usize]
    }

    pub fn has_steady_learned_interval(&self) -> bool {
        self.fast_gap_count >= STEADY_GAP_COUNT
    }

    pub fn has_sample(&self) -> bool {
        self.last_sample_at.is_some()
    }

    pub fn is_timed_out(&self, now: u64) -> bool {
        self.last_sample_at.is_none_or(|last_at| now - last_at >= self.timeout_range.1)
    }

    pub fn is_fresh(&self, now: u64) -> bool {
        self.last_sample_at.is_some_and(|last_at| now - last_at < self.timeout_range.0)
    }

    pub fn is_unchanged_for_a_day(&self, now: u64) -> bool {
        self.has_sample() && now - self.unchanged_since >= DAY
    }

    pub fn is_at_floor(&self) -> bool {
        self.sensor.kind() != Kind::Heat && self.level == self.sensor.kind().get_clean_level()
    }

    pub fn must_be_stuck(&self) -> bool {
        let is_above_floor = self.level > [0.0, 0.1, 5.0, 1000.0][self.sensor.kind() as usize];
        is_above_floor && self.continuous.has_lasted(3, DAY) && self.continuous.last_at >= self.unchanged_since + DAY
    }

    /// Warm-up is a notice for up to 3 min.
    pub fn may_be_warming_up(&self, now: u64) -> bool {
        self.warm_up
            .is_some_and(|(first_at, last_at)| now - first_at < 3 * MINUTE && now - last_at < self.timeout_range.1)
    }

    pub fn must_trip_level_limit(&self) -> bool {
        let min_duration = if self.sensor.kind() == Kind::Smoke { 10 * SECOND } else { 0 };
        self.above_limit.has_lasted(3, min_duration)
    }

    pub fn must_trip_rate_limit(&self) -> bool {
        self.rising.has_lasted(4, 30 * SECOND + RATE_ALLOWANCE)
    }

    pub fn must_trip_co_limit(&self, deadline_index: usize) -> bool {
        self.co_runs[deadline_index].count >= 3 && self.co_durations[deadline_index] >= CO_DEADLINES[deadline_index].1
    }

    /// Whether a recent sample ends three or more above the limit, with at most single lower ones between them. For
    /// smoke they must span 10 s, counted from the sample before the first.
    pub fn may_trip_level_limit(&self) -> bool {
        let min_duration = if self.sensor.kind() == Kind::Smoke { 10 * SECOND } else { 0 };
        let mut high_count = 0;
        let mut started_at = self.history.front().map_or(0, |(time, _)| *time);
        let mut low_since = None;
        let mut may_trip = false;
        for &(time, level) in &self.history {
            if level >= 0.999 * self.get_limit() {
                high_count += 1;
                low_since = None;
                may_trip |= high_count >= 3 && time - started_at >= min_duration;
            } else if high_count == 0 || time - *low_since.get_or_insert(time) >= 2 * DISTINCT_SPACING {
                (high_count, started_at, may_trip) = (0, time, false);
            }
        }
        may_trip
    }

    /// Whether the history has more than one increase, and a rise near 8.3 °C a minute over most of 30 s.
    pub fn may_trip_rate_limit(&self) -> bool {
        if self.sensor.kind() != Kind::Heat {
            return false;
        }
        let pairs = self.history.iter().zip(self.history.iter().skip(1));
        let increase_count = pairs.filter(|(earlier, later)| later.1 > earlier.1).count();
        let is_fast_rise = |(start_at, start_level): (u64, f64), (end_at, end_level): (u64, f64)| {
            end_at >= start_at + 25 * SECOND
                && (end_level - start_level) * MINUTE as f64 >= 7.8 * (end_at - start_at) as f64
        };
        let mut recent_samples = self.history.iter().rev().take(3);
        increase_count >= 2 && recent_samples.any(|end| self.history.iter().any(|start| is_fast_rise(*start, *end)))
    }

    /// UL 2034 also forbids an alarm at 30 ppm, and before 60 min at 70 ppm.
    pub fn may_trip_co_limit(&self) -> bool {
        let Totals { co_exposure_ppm_min, co_exposure_duration, max_level, .. } = self.totals;
        self.sensor == Sensor::Co
            && max_level > 30.0
            && co_exposure_ppm_min >= MIN_CO_EXPOSURE_PPM_MIN
            && (max_level > 71.0 || co_exposure_duration >= 60 * MINUTE)
    }

    /// Returns how far smoke has stayed above the highest possible baseline for the last 30 s, in %/ft.
    pub fn get_sustained_smoke_rise(&self) -> f64 {
        let is_sustained = self.sensor.kind() == Kind::Smoke && self.above_sign.has_lasted(6, 30 * SECOND);
        if is_sustained { self.above_sign.min_level - self.totals.smoke_baseline } else { 0.0 }
    }

    /// Whether the air itself, outliers aside, differed from clean air recently enough to show in a feature.
    pub fn was_recently_elevated(&self, now: u64) -> bool {
        self.totals.last_elevated_at.is_some_and(|at| now - at < 12 * MINUTE || self.totals.samples_since_elevated < 6)
    }

    pub fn had_recent_glitch(&self, now: u64) -> bool {
        self.totals.last_glitch_at.is_some_and(|at| now - at < 12 * MINUTE || self.totals.samples_since_glitch < 6)
    }
}
