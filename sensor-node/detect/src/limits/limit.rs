use emberwatch_quantities::Millis;

/// A fixed limit. The limits that indicate fire sort before `CoDose`, and the first is the one reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    Heat,
    /// Replaces `Heat` in a boiler room.
    BoilerHeat,
    HeatRate,
    Smoke,
    CoDose,
}

impl Limit {
    /// The number of distinct samples that must exceed a heat or smoke limit. A single dropout may separate them.
    pub const MIN_CONSECUTIVE_READINGS: u32 = 3;
    pub const HEAT_C: f32 = 57.0;
    pub const BOILER_HEAT_C: f32 = 77.0;
    pub const HEAT_RATE_C_PER_MIN: f32 = 8.3;
    /// How long the temperature must rise at `HEAT_RATE_C_PER_MIN`.
    pub const HEAT_RATE_PERIOD: Millis = Millis::from_secs(30);
    pub const SMOKE_PCT_FT: f32 = 4.0;
    /// How long the obscuration must stay at or above `SMOKE_PCT_FT`.
    pub const SMOKE_PERIOD: Millis = Millis::from_secs(10);
}

#[derive(Clone, Copy)]
pub(crate) struct LimitStatus {
    pub limit: Limit,
    pub is_reached: bool,
    /// The value is close to the limit or above it, however briefly.
    pub is_near: bool,
}
