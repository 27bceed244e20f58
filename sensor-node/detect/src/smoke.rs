//! Conversions between particle mass, transmittance and the common unit of smoke, percent obscuration per foot.

/// Mass extinction coefficient of flaming smoke (Mulholland). That of smouldering smoke is about half as
/// large, so its obscuration is overestimated and detection errs on the early side.
const EXTINCTION_M2_PER_G: f32 = 8.7;
const METRES_PER_FOOT: f32 = 0.3048;
const EXTINCTION_PER_FT_PER_UGM3: f32 = EXTINCTION_M2_PER_G * 1e-6 * METRES_PER_FOOT;
/// The optical path length that `transmittance_pct` refers to, as in a standard smoke box.
const PATH_LENGTH_FT: f32 = 5.0;

pub fn mass_to_obscuration(mass_ugm3: f32) -> f32 {
    -100.0 * libm::expm1f(-EXTINCTION_PER_FT_PER_UGM3 * mass_ugm3)
}

pub fn obscuration_to_mass(obscuration_pct_ft: f32) -> f32 {
    -libm::log1pf(-obscuration_pct_ft.min(99.9) / 100.0) / EXTINCTION_PER_FT_PER_UGM3
}

pub fn transmittance_to_obscuration(transmittance_pct: f32) -> f32 {
    100.0 * (1.0 - libm::powf(transmittance_pct.max(0.0) / 100.0, 1.0 / PATH_LENGTH_FT))
}

pub fn obscuration_to_transmittance(obscuration_pct_ft: f32) -> f32 {
    100.0 * libm::powf(1.0 - obscuration_pct_ft.min(100.0) / 100.0, PATH_LENGTH_FT)
}
