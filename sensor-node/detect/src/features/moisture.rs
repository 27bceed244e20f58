//! Measures how much water has recently been added to the air. A shower adds heat and mist with the water, whereas a
//! fire adds them while the relative humidity falls.

use emberwatch_quantities::Millis;

use crate::filter::update_ema;
use crate::sampling::ReadingTiming;

/// Longer than a shower.
const BASELINE_TIME_CONSTANT: Millis = Millis::from_mins(60);
// The Magnus approximation of the dew point over water.
const MAGNUS_SLOPE: f32 = 17.62;
const MAGNUS_OFFSET_C: f32 = 243.12;

// Each pair is the value at which a sign of moisture starts to count, and the value at which it counts in full.
const DEW_POINT_RISE_C: [f32; 2] = [0.7, 4.0];
/// Droplets form after a smaller rise than that which explains heat.
const MIST_DEW_POINT_RISE_C: [f32; 2] = [0.5, 1.8];
const HUMIDITY_RISE_PCT: [f32; 2] = [2.0, 7.0];
const HUMID_AIR_PCT: [f32; 2] = [62.0, 72.0];
const CONDENSING_AIR_PCT: [f32; 2] = [85.0, 95.0];

/// `steam` and `mist` are from 0 to 1.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moisture {
    /// How clearly water is being added.
    pub steam: f32,
    /// How likely it is that an optical sensor sees droplets.
    pub mist: f32,
    /// The air has become more humid, and is not merely damp.
    pub has_humidity_risen: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct MoistureTracker {
    dew_point_baseline_c: f32,
    humidity_baseline_pct: f32,
    is_initialized: bool,
    moisture: Moisture,
}

impl MoistureTracker {
    pub fn process_reading(&mut self, humidity_pct: f32, temperature_c: f32, timing: &ReadingTiming) {
        let dew_point_c = compute_dew_point_c(temperature_c, humidity_pct);
        if !self.is_initialized {
            self.dew_point_baseline_c = dew_point_c;
            self.humidity_baseline_pct = humidity_pct;
            self.is_initialized = true;
        }
        // The dew point also seems to rise when a slow humidity sensor lags a fire's heat, and the humidity also rises
        // when dry air cools. Only added water gives both signs.
        let dew_point_rise_c = dew_point_c - self.dew_point_baseline_c;
        let rise_sign = compute_ramp(humidity_pct - self.humidity_baseline_pct, HUMIDITY_RISE_PCT);
        let humidity_sign = rise_sign.max(compute_ramp(humidity_pct, HUMID_AIR_PCT));
        let steam = compute_ramp(dew_point_rise_c, DEW_POINT_RISE_C).min(humidity_sign);
        let fresh_mist = compute_ramp(dew_point_rise_c, MIST_DEW_POINT_RISE_C).min(humidity_sign);
        self.moisture = Moisture {
            steam,
            mist: fresh_mist.max(compute_ramp(humidity_pct, CONDENSING_AIR_PCT)),
            has_humidity_risen: rise_sign > 0.0,
        };
        update_ema(&mut self.dew_point_baseline_c, dew_point_c, timing.gap, BASELINE_TIME_CONSTANT);
        update_ema(&mut self.humidity_baseline_pct, humidity_pct, timing.gap, BASELINE_TIME_CONSTANT);
    }

    pub fn moisture(&self) -> Moisture {
        self.moisture
    }
}

fn compute_dew_point_c(temperature_c: f32, humidity_pct: f32) -> f32 {
    let exponent = libm::logf(humidity_pct.clamp(1.0, 100.0) / 100.0)
        + MAGNUS_SLOPE * temperature_c / (MAGNUS_OFFSET_C + temperature_c);
    MAGNUS_OFFSET_C * exponent / (MAGNUS_SLOPE - exponent)
}

/// Returns 0 up to `start`, 1 from `end`, and a linear interpolation in between.
pub(super) fn compute_ramp(value: f32, [start, end]: [f32; 2]) -> f32 {
    ((value - start) / (end - start)).clamp(0.0, 1.0)
}
