//! Conversions between relative humidity and the water content of air.

/// Returns the partial pressure of the water vapour in air at `temperature_c` and `humidity_pct`.
pub(super) fn compute_vapour_pressure_hpa(temperature_c: f32, humidity_pct: f32) -> f32 {
    compute_saturation_pressure_hpa(temperature_c) * humidity_pct / 100.0
}

/// Returns the relative humidity of air at `temperature_c` with `vapour_pressure_hpa`, limited to 0 to 100%.
pub(super) fn compute_humidity_pct(temperature_c: f32, vapour_pressure_hpa: f32) -> f32 {
    (100.0 * vapour_pressure_hpa / compute_saturation_pressure_hpa(temperature_c)).clamp(0.0, 100.0)
}

/// The Magnus formula.
fn compute_saturation_pressure_hpa(temperature_c: f32) -> f32 {
    6.112 * (17.62 * temperature_c / (243.12 + temperature_c)).exp()
}
