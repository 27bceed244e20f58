use emberwatch_quantities::{Quantity, Reading, ReadingError};

/// An open circuit is detectable only if `zero_v` is at least this far above ground.
const MIN_LIVE_ZERO_V: f32 = 0.2;
/// A voltage below this fraction of `zero_v` indicates an open circuit.
const OPEN_CIRCUIT_FRACTION: f32 = 0.25;

/// The linear conversion of an analog input's voltage to `quantity`: `value = (volts - zero_v) * per_volt`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    pub quantity: Quantity,
    pub zero_v: f32,
    pub per_volt: f32,
}

impl Scale {
    /// Converts `volts` to a reading. A voltage at the ADC's rail is valid, and is a lower bound of the true value.
    ///
    /// Returns `SensorError` for an open circuit, for a result that is not finite, and for a `per_volt` of zero, which
    /// would always report clean air.
    pub fn convert_volts(&self, volts: f32) -> Reading {
        let value = (volts - self.zero_v) * self.per_volt;
        let is_open_circuit =
            self.zero_v >= MIN_LIVE_ZERO_V && self.per_volt > 0.0 && volts < OPEN_CIRCUIT_FRACTION * self.zero_v;
        if value.is_finite() && self.per_volt != 0.0 && !is_open_circuit {
            Ok(value)
        } else {
            Err(ReadingError::SensorError)
        }
    }
}
