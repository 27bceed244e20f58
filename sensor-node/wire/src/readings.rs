//! The wire form of a sample: only the reported quantities, each identified by its index in `Quantity::ALL`.

use emberwatch_quantities::{Quantity, ReadingError, Sample};
use serde::{Deserialize, Serialize};

/// Leaves room for quantities that a later release may add.
const MAX_READINGS: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum WireValue {
    Number(f32),
    WarmingUp,
    Failed,
}

/// Pairs of a quantity code and a value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Readings(heapless::Vec<(u8, WireValue), MAX_READINGS>);

impl From<&Sample> for Readings {
    fn from(sample: &Sample) -> Self {
        let entries = sample.iter_reported().map(|(quantity, reading)| match reading {
            Ok(number) => (quantity as u8, WireValue::Number(number)),
            Err(ReadingError::WarmingUp) => (quantity as u8, WireValue::WarmingUp),
            Err(_) => (quantity as u8, WireValue::Failed),
        });
        Self(entries.collect())
    }
}

impl Readings {
    /// Skips unknown quantity codes, and converts a non-finite number to `ReadingError::SensorError`.
    pub fn to_sample(&self) -> Sample {
        let mut sample = Sample::EMPTY;
        for (code, value) in &self.0 {
            let Some(quantity) = Quantity::ALL.get(usize::from(*code)) else { continue };
            let reading = match *value {
                WireValue::Number(number) if number.is_finite() => Ok(number),
                WireValue::WarmingUp => Err(ReadingError::WarmingUp),
                _ => Err(ReadingError::SensorError),
            };
            sample.set(*quantity, reading);
        }
        sample
    }

    /// Returns the quantity codes that this release does not define.
    pub fn iter_unknown_codes(&self) -> impl Iterator<Item = u8> {
        self.0.iter().map(|(code, _)| *code).filter(|code| usize::from(*code) >= Quantity::COUNT)
    }
}
