use core::fmt;

use crate::quantity::Quantity;

/// A value in its quantity's unit, or the reason that there is no value.
pub type Reading = Result<f32, ReadingError>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadingError {
    /// The source did not report this quantity.
    NotReported,
    /// The source reported the quantity without a numeric value, for example as `nan`.
    SensorError,
    /// No healthy sensor could produce the reported value.
    Implausible,
    /// The last value is older than the stale timeout, which is a few of the source's sample intervals.
    Stale,
    /// The value has been constant for so long that the sensor must have stopped measuring.
    Stuck,
    /// The sensor has not stabilised since it started.
    WarmingUp,
}

/// A predicate that follows the name of a channel, as in "co_ppm is warming up".
impl fmt::Display for ReadingError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotReported => "is not reported",
            Self::SensorError => "reports no number",
            Self::Implausible => "reports impossible values",
            Self::Stale => "has stopped reporting",
            Self::Stuck => "is stuck at one value",
            Self::WarmingUp => "is warming up",
        })
    }
}

/// The readings of one source at one time: a line from a node, or a row of a recording.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample([Reading; Quantity::COUNT]);

impl Sample {
    pub const EMPTY: Self = Self([Err(ReadingError::NotReported); Quantity::COUNT]);

    pub fn get(&self, quantity: Quantity) -> Reading {
        self.0[quantity as usize]
    }

    pub fn set(&mut self, quantity: Quantity, reading: Reading) {
        self.0[quantity as usize] = reading;
    }

    /// Returns each quantity that the source reported, with or without a value.
    pub fn iter_reported(&self) -> impl Iterator<Item = (Quantity, Reading)> + '_ {
        // Iterating over the arrays by value would copy them several times.
        let readings = Quantity::ALL.iter().map(|quantity| (*quantity, self.get(*quantity)));
        readings.filter(|(_, reading)| *reading != Err(ReadingError::NotReported))
    }

    pub fn is_empty(&self) -> bool {
        self.iter_reported().next().is_none()
    }
}

impl FromIterator<(Quantity, f32)> for Sample {
    fn from_iter<I: IntoIterator<Item = (Quantity, f32)>>(values: I) -> Self {
        let mut sample = Self::EMPTY;
        for (quantity, value) in values {
            sample.set(quantity, Ok(value));
        }
        sample
    }
}
