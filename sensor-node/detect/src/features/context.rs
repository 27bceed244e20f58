//! Features with context: what remains of each rise after the other sensors of the same node have explained part of
//! it. Every explanation is bounded, and none crosses nodes, so clean air at one node never hides a fire at another.

use emberwatch_quantities::{Millis, Quantity};

use super::evidence::Evidence;
use super::feature::Feature;
use super::heat::HeatExcess;
use super::level::LevelRises;
use super::moisture::{Moisture, compute_ramp};

/// The most smoke that mist can explain, about 3,000 µg/m³.
const MAX_MIST_PCT_FT: f32 = 0.8;
/// A counter that is saturated by mist for longer than this counts as saturated by smoke.
const MAX_MIST_SATURATION: Millis = Millis::from_mins(30);
/// The same in air that is damp without having become more humid.
const MAX_DAMP_SATURATION: Millis = Millis::from_mins(3);
/// The most heat that steam can explain.
const MAX_STEAM_HEAT_C: f32 = 7.0;
/// Dust brings up to this much PM2.5 for each unit of the mass between 2.5 and 10 µm.
const DUST_FINE_TO_COARSE_RATIO: f32 = 0.25;
/// The most smoke that dust can explain, about 4,200 µg/m³.
const MAX_DUST_PCT_FT: f32 = 1.1;
/// A particle counter starts to confirm CO at the first rise, about 200 µg/m³, and confirms all of it at the second.
const CO_CONFIRMATION_PCT_FT: [f32; 2] = [0.053, 0.12];
/// A gas surge is the rise minus this multiple of its ten-minute average. Above 1, a steady drift has no surge.
const GAS_TREND_WEIGHT: f32 = 1.25;
const ROOM_TEMPERATURE_C: f32 = 20.0;

// The rises that count as a sign of fire towards Critical. Each is above what cooking, a heater or a shower gives.
const SMOKE_SIGN_PCT_FT: f32 = 1.0;
const CO_SIGN_PPM: f32 = 20.0;
const HEAT_SIGN_1MIN_C: f32 = 5.0;
const HEAT_SIGN_5MIN_C: f32 = 10.0;

/// What the sensors of one node say about each other.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct NodeContext {
    pub moisture: Moisture,
    /// The part of the PM2.5 rise that coarse dust explains.
    dust_pct_ft: f32,
    /// The highest fine smoke rise of a working particle counter, or `None` if the node has none.
    counted_smoke_pct_ft: Option<f32>,
}

impl NodeContext {
    pub fn new(moisture: Moisture) -> Self {
        Self { moisture, ..Self::default() }
    }

    /// Both arguments are rises of the same counter.
    pub fn record_particle_sizes(&mut self, pm25_pct_ft: f32, pm10_pct_ft: f32) {
        self.dust_pct_ft = (DUST_FINE_TO_COARSE_RATIO * (pm10_pct_ft - pm25_pct_ft)).clamp(0.0, MAX_DUST_PCT_FT);
    }

    /// Merges the context features and the sign of fire of one channel into `evidence`. Smoke channels must be reported
    /// before CO.
    pub fn report_level(&mut self, channel: &LevelChannel, evidence: &mut Evidence) {
        match channel.quantity {
            Quantity::IonizationDropPct => {
                let level = channel.rises.confirmed / Feature::IonizationRise.reference_rise();
                evidence.merge_fire_sign(channel.quantity, level);
            }
            Quantity::CoPpm => self.report_co(channel, evidence),
            Quantity::TvocPpb | Quantity::GasResistanceOhm | Quantity::VocIndex => {
                report_gas(Feature::TvocSurge, channel, evidence)
            }
            Quantity::Eco2Ppm => report_gas(Feature::Eco2Surge, channel, evidence),
            Quantity::H2Ppm => report_gas(Feature::H2Surge, channel, evidence),
            _ => self.report_smoke(channel, evidence),
        }
    }

    /// Merges the context features and the sign of fire of the thermometer into `evidence`.
    pub fn report_heat(&self, heat: &HeatExcess, evidence: &mut Evidence) {
        let steam_c = self.moisture.steam * MAX_STEAM_HEAT_C;
        let recent_c = heat.above_room_2min_c - steam_c;
        let excess_1min_c = heat.rise_1min_c.min(recent_c);
        let excess_5min_c = heat.rise_5min_c.min(heat.above_room_6min_c - steam_c);
        evidence.merge_feature(Feature::HeatExcess10s, heat.rise_10s_c.min(recent_c));
        evidence.merge_feature(Feature::HeatExcess20s, heat.rise_20s_c.min(recent_c));
        evidence.merge_feature(Feature::HeatExcess1min, excess_1min_c);
        evidence.merge_feature(Feature::HeatExcess5min, excess_5min_c);
        evidence.merge_feature(Feature::HeatExcess15min, heat.above_room_16min_c - steam_c);
        evidence.merge_feature(Feature::HeatExcessAbove20c, excess_5min_c.min(heat.temperature_c - ROOM_TEMPERATURE_C));
        let level_1min = (excess_1min_c - heat.unconfirmed_c) / HEAT_SIGN_1MIN_C;
        let level_5min = (excess_5min_c - heat.unconfirmed_c) / HEAT_SIGN_5MIN_C;
        evidence.merge_fire_sign(Quantity::TemperatureC, level_1min.max(level_5min));
    }

    fn report_smoke(&mut self, channel: &LevelChannel, evidence: &mut Evidence) {
        let LevelChannel { quantity, rises, saturation, .. } = *channel;
        let mist_pct_ft = self.moisture.mist * MAX_MIST_PCT_FT;
        // The size ratio of a saturated counter is meaningless.
        let has_size_ratio = quantity == Quantity::Pm25Ugm3 && saturation.is_none();
        let explained_pct_ft = mist_pct_ft + if has_size_ratio { self.dust_pct_ft } else { 0.0 };
        let fine_pct_ft = rises.current - explained_pct_ft;
        let sustained_pct_ft = rises.sustained - explained_pct_ft;
        evidence.merge_feature(Feature::FineSmoke, fine_pct_ft);
        evidence.merge_feature(Feature::FineSmokeSustained, sustained_pct_ft);
        evidence.merge_feature(Feature::FineSmokePersistent, rises.trend.min(rises.sustained) - explained_pct_ft);
        evidence.merge_feature(Feature::FineSmokeGrowth, (rises.sustained - rises.trend).min(sustained_pct_ft));
        evidence.merge_fire_sign(quantity, (rises.confirmed - explained_pct_ft) / SMOKE_SIGN_PCT_FT);

        let is_counter = matches!(quantity, Quantity::Pm1Ugm3 | Quantity::Pm25Ugm3 | Quantity::Pm10Ugm3);
        // Mist does not count against CO, which no shower makes. A stuck counter cannot show that the air is clean.
        if is_counter && evidence.healthy_channels.contains(quantity) {
            let counted_pct_ft = if saturation.is_some() { f32::INFINITY } else { fine_pct_ft + mist_pct_ft };
            self.counted_smoke_pct_ft = Some(self.counted_smoke_pct_ft.unwrap_or(0.0).max(counted_pct_ft));
        }
        if let Some(duration) = saturation {
            let max_duration = if self.moisture.has_humidity_risen { MAX_MIST_SATURATION } else { MAX_DAMP_SATURATION };
            let mist_duration = if rises.current <= mist_pct_ft { max_duration } else { Millis::ZERO };
            if duration > mist_duration {
                evidence.smoke_saturation = evidence.smoke_saturation.max(duration - mist_duration);
                evidence.merge_saturated_fire_sign(quantity);
            }
        }
    }

    fn report_co(&self, channel: &LevelChannel, evidence: &mut Evidence) {
        let rises = channel.rises;
        // Another kind of smoke sensor on the node may see what the counter misses.
        let confirmation = match self.counted_smoke_pct_ft {
            Some(counted_pct_ft) if !evidence.has_smoke_sign() => compute_ramp(counted_pct_ft, CO_CONFIRMATION_PCT_FT),
            _ => 1.0,
        };
        evidence.merge_feature(Feature::CoWithSmoke, confirmation * rises.sustained.max(0.0));
        evidence.merge_feature(Feature::CoGrowthWithSmoke, confirmation * (rises.current - rises.trend.max(0.0)));
        // A clean-burning fire, or one beside a blocked counter, shows only as heat and CO.
        let confirmation = if evidence.has_heat_sign() { 1.0 } else { confirmation };
        evidence.merge_fire_sign(channel.quantity, confirmation * rises.confirmed / CO_SIGN_PPM);
        if channel.saturation.is_some() {
            evidence.merge_saturated_fire_sign(channel.quantity);
        }
    }
}

/// The state of one smoke, CO or gas channel.
#[derive(Clone, Copy)]
pub(crate) struct LevelChannel {
    pub quantity: Quantity,
    pub rises: LevelRises,
    /// How long the sensor has been saturated.
    pub saturation: Option<Millis>,
    /// The level has been high for hours.
    pub is_persistently_high: bool,
}

fn report_gas(surge_feature: Feature, channel: &LevelChannel, evidence: &mut Evidence) {
    let rises = channel.rises;
    // A metal-oxide sensor responds in proportion to its level, so a high background makes a small change look large.
    let surge = rises.current - GAS_TREND_WEIGHT * rises.trend.max(0.0) - rises.background;
    evidence.merge_feature(surge_feature, surge);
    // A sensor that has drifted upward would otherwise confirm every nuisance.
    let rise = if channel.is_persistently_high { surge.min(rises.confirmed) } else { rises.confirmed };
    evidence.merge_fire_sign(channel.quantity, rise / surge_feature.reference_rise());
    if channel.saturation.is_some() && !channel.is_persistently_high {
        evidence.merge_saturated_fire_sign(channel.quantity);
    }
}
