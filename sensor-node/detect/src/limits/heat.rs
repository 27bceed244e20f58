use emberwatch_quantities::Millis;

use super::exceedance::Exceedance;
use super::limit::{Limit, LimitStatus};
use crate::filter::ConsecutiveSamples;
use crate::profile::Profile;
use crate::sampling::ReadingTiming;

/// Heat detectors give a pre-alarm this far below their limit.
const PRE_ALARM_MARGIN_C: f32 = 11.0;
/// A rise that starts this far below the room's recent temperature is a return to it, until it is this far above.
const RETURN_MARGIN_C: f32 = 2.0;
const MIN_HISTORY_INTERVAL: Millis = Millis(1800);
/// The sample before a gap of this length is always kept, so that a step just before the gap is not spread over it.
const MIN_HISTORY_GAP: Millis = Millis::from_secs(5);
/// A single temperature step affects the rate over this window for no longer than the window, which is much shorter
/// than `Limit::HEAT_RATE_PERIOD`. A step therefore cannot trip the rate limit.
const SHORT_RATE_WINDOW: Millis = Millis::from_secs(10);
/// A reading may be this much younger than a rate's window and still serve as its start.
const MAX_SAMPLE_JITTER: Millis = Millis(500);
/// Flames flicker, so a rise that has started continues down to this fraction of the rate limit.
const CONTINUED_RISE_RATIO: f32 = 0.5;
/// A gap before a rise counts towards `Limit::HEAT_RATE_PERIOD`, but the rise must be observed for this long. It
/// exceeds `SHORT_RATE_WINDOW`, so that a step during the gap is not a rise.
const MIN_OBSERVED_RISE_PERIOD: Millis = Millis::from_secs(12);
/// A sample that is this far below both of its neighbours is a dropout, and no rate is measured from it.
const MIN_DROPOUT_DEPTH_C: f32 = 1.0;

/// The fixed limits on temperature and on its rate of rise.
#[derive(Clone, Debug, Default)]
pub(crate) struct HeatLimits {
    is_boiler_limit: bool,
    above_limit: Exceedance,
    above_pre_alarm: ConsecutiveSamples,
    /// The time and temperature of the latest sample. It enters `history` when the next shows if it was a dropout.
    latest: Option<(Millis, f32)>,
    /// The temperature of the sample before `latest`.
    previous_c: Option<f32>,
    /// Samples at which the rate over `SHORT_RATE_WINDOW` was high enough to start or continue a rise.
    rising: Exceedance,
    /// The temperature before the first of `rising`.
    rise_start_c: f32,
    is_rate_limit_reached: bool,
    /// Times and temperatures about `MIN_HISTORY_INTERVAL` apart, covering more than `Limit::HEAT_RATE_PERIOD`.
    history: heapless::HistoryBuf<(Millis, f32), 20>,
}

impl HeatLimits {
    /// `room_c` is the highest temperature that the room has held recently.
    pub fn process_reading(
        &mut self,
        temperature_c: f32,
        room_c: f32,
        profile: Option<Profile>,
        timing: &ReadingTiming,
    ) {
        let now = timing.now;
        let limit_c = profile.map_or(Limit::HEAT_C, Profile::get_heat_limit_c);
        self.is_boiler_limit = profile == Some(Profile::Boiler);
        self.above_limit.record_reading(temperature_c >= limit_c, timing);
        self.above_pre_alarm.record_sample(temperature_c >= limit_c - PRE_ALARM_MARGIN_C, now);
        if timing.is_new_sample {
            self.update_history(temperature_c, now);
        }
        self.latest = Some((now, temperature_c));

        let min_rate = Limit::HEAT_RATE_C_PER_MIN * if self.rising.is_open() { CONTINUED_RISE_RATIO } else { 1.0 };
        let is_rising = self.compute_rate_c_per_min(SHORT_RATE_WINDOW, temperature_c, now) >= min_rate;
        if is_rising && !self.rising.is_open() {
            self.rise_start_c = self.find_start(SHORT_RATE_WINDOW, now).map_or(temperature_c, |(_, start_c)| start_c);
        }
        self.rising.record_reading(is_rising, timing);
        // Only a fall can be a dropout. A temperature that has levelled off ends the rise at once.
        if !is_rising && self.previous_c.is_none_or(|previous_c| temperature_c >= previous_c) {
            self.rising.end_run();
        }
        // The rise started one sample interval before the first reading that shows it.
        let min_duration = Limit::HEAT_RATE_PERIOD - timing.get_elapsed().unwrap_or(Millis::ZERO);
        let min_duration_after_gap = (min_duration - self.rising.missed_before()).max(MIN_OBSERVED_RISE_PERIOD);
        let is_return = self.rise_start_c < room_c - RETURN_MARGIN_C && temperature_c < room_c + RETURN_MARGIN_C;
        self.is_rate_limit_reached = self.rising.has_lasted(min_duration.min(min_duration_after_gap))
            && !is_return
            && self.compute_rate_c_per_min(Limit::HEAT_RATE_PERIOD, temperature_c, now) >= Limit::HEAT_RATE_C_PER_MIN;
    }

    pub fn get_temperature_status(&self) -> LimitStatus {
        LimitStatus {
            limit: if self.is_boiler_limit { Limit::BoilerHeat } else { Limit::Heat },
            is_reached: self.above_limit.has_lasted(Millis::ZERO),
            is_near: self.above_pre_alarm.is_active(),
        }
    }

    pub fn get_rate_status(&self) -> LimitStatus {
        LimitStatus { limit: Limit::HeatRate, is_reached: self.is_rate_limit_reached, is_near: false }
    }

    /// Whether the last `Limit::MIN_CONSECUTIVE_READINGS` readings were at or above the pre-alarm temperature.
    pub fn is_pre_alarm_confirmed(&self) -> bool {
        self.above_pre_alarm.has_lasted(Limit::MIN_CONSECUTIVE_READINGS, Millis::ZERO)
    }

    /// Moves `latest` into `history`. `next_c` is the temperature of the sample that follows it at `now`.
    fn update_history(&mut self, next_c: f32, now: Millis) {
        let Some((sampled_at, sample_c)) = self.latest else { return };
        let neighbour_c = self.previous_c.replace(sample_c).map_or(sample_c, |previous_c| previous_c.min(next_c));
        let is_dropout = neighbour_c - sample_c >= MIN_DROPOUT_DEPTH_C;
        let is_due = self.history.recent().is_none_or(|(stored_at, _)| sampled_at - *stored_at >= MIN_HISTORY_INTERVAL);
        if is_due || now - sampled_at >= MIN_HISTORY_GAP {
            self.history.write((sampled_at, if is_dropout { neighbour_c } else { sample_c }));
        }
    }

    /// Returns the mean rate since the newest reading that is at least `window` old, or 0 if there is none.
    fn compute_rate_c_per_min(&self, window: Millis, temperature_c: f32, now: Millis) -> f32 {
        let start = self.find_start(window, now);
        start.map_or(0.0, |(start_at, start_c)| (temperature_c - start_c) * 60.0 / (now - start_at).as_secs_f32())
    }

    /// Returns the time and temperature of the newest reading that is at least `window` old.
    fn find_start(&self, window: Millis, now: Millis) -> Option<(Millis, f32)> {
        let min_age = window - MAX_SAMPLE_JITTER;
        self.history.oldest_ordered().take_while(|(received_at, _)| now - *received_at >= min_age).last().copied()
    }
}
