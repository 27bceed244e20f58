//! The health, features and limits of all channels of one node. Rates and baselines are computed for each sensor,
//! never for a zone.

use emberwatch_quantities::{Millis, Quantity, Reading, ReadingError, Sample};

use crate::features::{
    BaselineMode, ChannelCheckpoint, Evidence, HeatTracker, LevelChannel, LevelTracker, Modality, MoistureTracker,
    NodeContext, WeightCache,
};
use crate::health::ChannelHealth;
use crate::profile::Profile;
use crate::sampling::{DEFAULT_INTERVAL, SampleInterval, TimeoutPolicy};

/// PM10 is dust, not smoke, while PM2.5 is below this fraction of it.
const MAX_DUST_SIZE_RATIO: f32 = 0.3;
/// From this PM10 on, the smoke limit applies whatever the size of the particles.
const MAX_DUST_UGM3: f32 = 30_000.0;
/// To save RAM, a node keeps no state for the quantities after `VocIndex`, which detection does not use.
const TRACKED_QUANTITY_COUNT: usize =
    if cfg!(target_os = "none") { Quantity::VocIndex as usize + 1 } else { Quantity::COUNT };

#[derive(Clone, Debug)]
pub struct NodeDetector {
    interval: SampleInterval,
    health: [ChannelHealth; TRACKED_QUANTITY_COUNT],
    level_trackers: [LevelTracker; LevelTracker::QUANTITIES.len()],
    heat_tracker: HeatTracker,
    moisture_tracker: MoistureTracker,
    profile: Option<Profile>,
}

impl NodeDetector {
    /// Suits sketches that report every one or two seconds, and still detects a silent node within 10 s.
    pub const DEFAULT_INTERVAL: Millis = DEFAULT_INTERVAL;

    /// `expected_interval` is the initial estimate of each channel's sample interval, under `TimeoutPolicy::Learned`.
    pub fn new(expected_interval: Millis) -> Self {
        let interval = SampleInterval { expected: expected_interval, policy: TimeoutPolicy::Learned };
        Self {
            interval,
            health: core::array::from_fn(|index| ChannelHealth::new(Quantity::ALL[index], interval)),
            level_trackers: LevelTracker::QUANTITIES.map(LevelTracker::new),
            heat_tracker: HeatTracker::default(),
            moisture_tracker: MoistureTracker::default(),
            profile: None,
        }
    }

    pub fn interval(&self) -> SampleInterval {
        self.interval
    }

    /// Restarts each channel's interval estimate from `interval`, and keeps its readings, baseline and limit.
    pub fn set_interval(&mut self, interval: SampleInterval) {
        self.interval = interval;
        for channel in &mut self.health {
            channel.set_interval(interval);
        }
    }

    /// Selects the fixed limit on heat, from the next reading on.
    pub fn set_profile(&mut self, profile: Option<Profile>) {
        self.profile = profile;
    }

    /// Sets the top of a channel's range, or with `None` leaves it to the table of common sensors.
    pub fn set_full_scale(&mut self, quantity: Quantity, full_scale: Option<f32>) {
        if let Some(health) = self.health.get_mut(quantity as usize) {
            health.set_full_scale(full_scale);
        }
    }

    pub fn process_sample(&mut self, sample: &Sample, baseline_mode: BaselineMode, now: Millis) {
        self.process_readings(sample.iter_reported(), baseline_mode, now);
    }

    /// Gives the same evidence as [`Self::process_sample`] in less time, by ignoring the quantities that are only
    /// displayed. [`Self::get_reading`] then treats those as not reported.
    pub fn process_detection_inputs(&mut self, sample: &Sample, baseline_mode: BaselineMode, now: Millis) {
        let is_input = |quantity| Modality::from_quantity(quantity).is_some() || quantity == Quantity::HumidityPct;
        self.process_readings(sample.iter_reported().filter(|(quantity, _)| is_input(*quantity)), baseline_mode, now);
    }

    fn process_readings(
        &mut self,
        readings: impl Iterator<Item = (Quantity, Reading)>,
        baseline_mode: BaselineMode,
        now: Millis,
    ) {
        let mut weights = WeightCache::default();
        for (quantity, reading) in readings {
            let Some(health) = self.health.get_mut(quantity as usize) else { continue };
            let Some(accepted) = health.process_reading(reading, self.interval, now) else {
                continue;
            };
            if quantity == Quantity::TemperatureC {
                self.heat_tracker.process_reading(accepted.value, &accepted.timing, self.profile);
            } else if quantity == Quantity::HumidityPct {
                if let Ok(temperature_c) = self.get_reading(Quantity::TemperatureC, now) {
                    self.moisture_tracker.process_reading(accepted.value, temperature_c, &accepted.timing);
                }
            } else if let Some(tracker) = self.find_level_tracker(quantity) {
                tracker.process_reading(accepted.value, &accepted.timing, baseline_mode, &mut weights);
            }
        }
    }

    /// Returns a checkpoint for each channel whose baseline has been initialised.
    pub fn iter_checkpoints(&self) -> impl Iterator<Item = (Quantity, ChannelCheckpoint)> {
        self.level_trackers.iter().filter_map(|tracker| Some((tracker.quantity(), tracker.to_checkpoint()?)))
    }

    /// Restores a `checkpoint` from an earlier run. It has no effect on a quantity without a baseline.
    pub fn restore_channel(&mut self, quantity: Quantity, checkpoint: ChannelCheckpoint) {
        if let Some(tracker) = self.find_level_tracker(quantity) {
            tracker.restore_checkpoint(checkpoint);
        }
    }

    /// Discards all state of the channel, as if it had never been reported.
    pub fn reset_channel(&mut self, quantity: Quantity) {
        let Some(health) = self.health.get_mut(quantity as usize) else { return };
        let full_scale = health.full_scale();
        *health = ChannelHealth::new(quantity, self.interval);
        health.set_full_scale(full_scale);
        if quantity == Quantity::TemperatureC {
            self.heat_tracker = HeatTracker::default();
        } else if quantity == Quantity::HumidityPct {
            self.moisture_tracker = MoistureTracker::default();
        } else if let Some(tracker) = self.find_level_tracker(quantity) {
            *tracker = LevelTracker::new(quantity);
        }
    }

    /// Returns the channels that have drifted to a high level.
    pub fn iter_drifted_channels(&self) -> impl Iterator<Item = Quantity> {
        self.level_trackers.iter().filter(|tracker| tracker.has_drifted()).map(LevelTracker::quantity)
    }

    /// Returns the channel's last value if it is usable at `now`, or else the reason that it is not.
    pub fn get_reading(&self, quantity: Quantity, now: Millis) -> Reading {
        self.health.get(quantity as usize).map_or(Err(ReadingError::NotReported), |health| health.get_reading(now))
    }

    /// Returns every channel that the node has ever reported, with its reading at `now`.
    pub fn iter_channels(&self, now: Millis) -> impl Iterator<Item = (Quantity, Reading)> + '_ {
        let readings = Quantity::ALL.into_iter().map(move |quantity| (quantity, self.get_reading(quantity, now)));
        readings.filter(|(_, reading)| *reading != Err(ReadingError::NotReported))
    }

    /// Returns the first time after `now` at which a channel becomes stale. Until then, only a new sample can change
    /// the evidence.
    pub fn get_next_expiry(&self, now: Millis) -> Millis {
        let stale_times = self.health.iter().map(ChannelHealth::get_stale_time);
        stale_times.filter(|stale_time| *stale_time > now).min().unwrap_or(Millis::NEVER)
    }

    pub fn compute_evidence(&self, now: Millis) -> Evidence {
        let mut evidence = Evidence::default();
        let mut context = self.build_context(now);
        if self.report_health(Quantity::TemperatureC, &mut evidence, now) {
            self.heat_tracker.report_evidence(&mut evidence);
            context.report_heat(&self.heat_tracker.compute_excess(), &mut evidence);
        }
        // PM10 also measures dust, so the other particle sizes provide features only if PM2.5 is unavailable.
        let has_pm25 = self.get_reading(Quantity::Pm25Ugm3, now).is_ok();
        let is_dust = self.is_pm10_dust(now);
        for tracker in &self.level_trackers {
            let quantity = tracker.quantity();
            if !self.report_health(quantity, &mut evidence, now) {
                continue;
            }
            if quantity != Quantity::Pm10Ugm3 || !is_dust {
                tracker.report_limit(&mut evidence);
            }
            let is_superseded = has_pm25 && matches!(quantity, Quantity::Pm1Ugm3 | Quantity::Pm10Ugm3);
            if !is_superseded {
                self.report_level(tracker, is_dust, &mut context, &mut evidence);
            }
        }
        evidence
    }

    fn build_context(&self, now: Millis) -> NodeContext {
        let is_usable = |quantity| self.get_reading(quantity, now).is_ok();
        let has_moisture = is_usable(Quantity::HumidityPct) && is_usable(Quantity::TemperatureC);
        let mut context =
            NodeContext::new(if has_moisture { self.moisture_tracker.moisture() } else { Default::default() });
        let compute_rise = |quantity| {
            let tracker = &self.level_trackers[LevelTracker::find_index(quantity)?];
            is_usable(quantity).then(|| tracker.compute_rises().current)
        };
        if let Some(pm10_pct_ft) = compute_rise(Quantity::Pm10Ugm3)
            && let Some(pm25_pct_ft) = compute_rise(Quantity::Pm25Ugm3)
        {
            context.record_particle_sizes(pm25_pct_ft, pm10_pct_ft);
        }
        context
    }

    /// Whether a working PM2.5 channel within its range shows that PM10 is mostly coarse particles.
    fn is_pm10_dust(&self, now: Millis) -> bool {
        let (Ok(pm25), Ok(pm10)) =
            (self.get_reading(Quantity::Pm25Ugm3, now), self.get_reading(Quantity::Pm10Ugm3, now))
        else {
            return false;
        };
        pm25 < MAX_DUST_SIZE_RATIO * pm10
            && pm10 < MAX_DUST_UGM3
            && !self.health[Quantity::Pm25Ugm3 as usize].is_clipped()
    }

    fn find_level_tracker(&mut self, quantity: Quantity) -> Option<&mut LevelTracker> {
        self.level_trackers.get_mut(LevelTracker::find_index(quantity)?)
    }

    /// Adds a healthy channel and its modality to `evidence`, and returns whether the channel contributes
    /// features and limits. A stuck channel is not healthy but does contribute: its value cannot show that the air is
    /// clean, but a high one is still a lower bound.
    fn report_health(&self, quantity: Quantity, evidence: &mut Evidence, now: Millis) -> bool {
        let Some(modality) = Modality::from_quantity(quantity) else { return false };
        match self.get_reading(quantity, now) {
            Ok(_) => {
                evidence.healthy.insert(modality);
                evidence.healthy_channels.insert(quantity);
            }
            Err(ReadingError::Stuck) => {}
            Err(_) => return false,
        }
        true
    }

    fn report_level(&self, tracker: &LevelTracker, is_dust: bool, context: &mut NodeContext, evidence: &mut Evidence) {
        let quantity = tracker.quantity();
        let rises = tracker.compute_rises();
        // Steady dust can resemble a noisy ceiling, but a counter at its ceiling could not read a much higher PM10.
        let is_steady_dust = is_dust && quantity == Quantity::Pm25Ugm3;
        let saturation = self.health[quantity as usize].get_saturation_duration().filter(|_| !is_steady_dust);
        tracker.report_features(rises, evidence);
        let is_persistently_high = tracker.is_persistently_high();
        context.report_level(&LevelChannel { quantity, rises, saturation, is_persistently_high }, evidence);
        if saturation.is_some()
            && let Some(modality) = Modality::from_quantity(quantity)
        {
            evidence.saturated.insert(modality);
            evidence.merge_normalized_level(quantity, 1.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_without_state_on_a_node_have_no_modality() {
        let untracked = &Quantity::ALL[Quantity::VocIndex as usize + 1..];
        assert!(untracked.iter().all(|quantity| Modality::from_quantity(*quantity).is_none()));
    }

    #[test]
    fn quantities_that_are_only_displayed_do_not_affect_the_evidence() {
        let mut complete = NodeDetector::new(Millis::from_secs(1));
        let mut reduced = complete.clone();
        for second in 0..600_u16 {
            let compute_value = |quantity| {
                let clean_air_value =
                    if matches!(quantity, Quantity::PressureHpa | Quantity::Eco2Ppm) { 500.0 } else { 20.0 };
                (quantity, clean_air_value + 0.1 * f32::from(second))
            };
            let sample: Sample = Quantity::ALL.into_iter().map(compute_value).collect();
            let now = Millis::from_secs(second.into());
            complete.process_sample(&sample, BaselineMode::Adaptive, now);
            reduced.process_detection_inputs(&sample, BaselineMode::Adaptive, now);
            assert_eq!(reduced.compute_evidence(now), complete.compute_evidence(now), "second {second}");
        }
    }
}
