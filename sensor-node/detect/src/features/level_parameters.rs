//! The filter and baseline parameters of each kind of smoke or gas channel.

use emberwatch_quantities::Millis;

use super::feature::Feature;

/// Levels are in the unit of `rise_feature`.
#[derive(Debug)]
pub(super) struct LevelParameters {
    pub rise_feature: Feature,
    pub sustained_feature: Option<Feature>,
    pub fast_time_constant: Millis,
    /// The level of clean air, which is also the minimum baseline.
    pub clean_level: f32,
    /// The highest level that may be learned as normal air.
    pub max_baseline: f32,
}

pub(super) const SMOKE: LevelParameters = LevelParameters {
    rise_feature: Feature::SmokeRise,
    sustained_feature: Some(Feature::SmokeSustained),
    fast_time_constant: Millis::from_secs(5),
    clean_level: 0.0,
    // About 950 µg/m³, which covers heavy outdoor smoke.
    max_baseline: 0.25,
};

pub(super) const IONIZATION: LevelParameters = LevelParameters {
    rise_feature: Feature::IonizationRise,
    sustained_feature: None,
    fast_time_constant: Millis::from_secs(5),
    clean_level: 0.0,
    max_baseline: 5.0,
};

pub(super) const CO: LevelParameters = LevelParameters {
    rise_feature: Feature::CoRise,
    sustained_feature: Some(Feature::CoSustained),
    fast_time_constant: Millis::from_secs(15),
    clean_level: 0.0,
    max_baseline: 5.0,
};

pub(super) const TVOC: LevelParameters = LevelParameters {
    rise_feature: Feature::TvocRise,
    sustained_feature: None,
    fast_time_constant: Millis::from_secs(10),
    clean_level: 0.0,
    max_baseline: 1500.0,
};

pub(super) const ECO2: LevelParameters = LevelParameters {
    rise_feature: Feature::Eco2Rise,
    sustained_feature: None,
    fast_time_constant: Millis::from_secs(10),
    clean_level: 400.0,
    max_baseline: 2000.0,
};

pub(super) const H2: LevelParameters = LevelParameters {
    rise_feature: Feature::H2Rise,
    sustained_feature: None,
    fast_time_constant: Millis::from_secs(10),
    clean_level: 0.0,
    max_baseline: 20.0,
};
