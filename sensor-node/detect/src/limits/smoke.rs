use super::exceedance::Exceedance;
use super::limit::{Limit, LimitStatus};
use crate::sampling::ReadingTiming;

/// The fixed limit on smoke obscuration.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SmokeLimit {
    above_limit: Exceedance,
}

impl SmokeLimit {
    pub fn process_reading(&mut self, obscuration_pct_ft: f32, timing: &ReadingTiming) {
        self.above_limit.record_reading(obscuration_pct_ft >= Limit::SMOKE_PCT_FT, timing);
    }

    pub fn get_status(&self) -> LimitStatus {
        LimitStatus {
            limit: Limit::Smoke,
            is_reached: self.above_limit.has_lasted(Limit::SMOKE_PERIOD - self.above_limit.missed_before()),
            is_near: self.above_limit.is_active(),
        }
    }
}
