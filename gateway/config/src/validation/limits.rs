//! The limits that the rules enforce and their error messages state.

use std::ops::RangeInclusive;

pub(super) const MAX_NODES: usize = 1024;
/// Applies to outputs and to inputs separately.
pub(super) const MAX_OUTPUTS_OR_INPUTS: usize = 256;
pub(super) const MAX_RECIPIENTS: usize = 32;
/// For one zone.
pub(super) const MAX_SCHEDULE_ENTRIES: usize = 32;
pub(super) const MAX_NAME_LENGTH: usize = 100;
pub(super) const MAX_PWM_CHANNEL: u8 = 3;
pub(super) const MAX_REGISTER_BLOCK: u16 = 6000;
pub(super) const MIN_LOG_SIZE_MB: u32 = 10;
pub(super) const BAUD_RATE_RANGE: RangeInclusive<u32> = 300..=4_000_000;
pub(super) const INTERVAL_RANGE_S: RangeInclusive<f64> = 0.01..=86_400.0;
pub(super) const TONE_RANGE_HZ: RangeInclusive<u32> = 100..=10_000;
