//! The rises that are expected in a kind of room. While every rise is expected, the state is capped. One rise beyond
//! that lifts the cap, so more smoke never lowers the state.

use emberwatch_quantities::Millis;

use super::state::State;
use crate::features::{Evidence, Feature};
use crate::profile::Profile;

/// Toast or dust can saturate a particle counter for this long.
const MAX_EXPECTED_SATURATION: Millis = Millis::from_mins(10);
/// Where gas is the only sign of smouldering, a surge of this size is never expected.
const MAX_SOLE_GAS_SURGE: f32 = 500.0;

/// Each rise is the smallest that is not expected.
#[derive(Clone, Copy)]
struct ExpectedAir {
    max_state: State,
    smoke_pct_ft: f32,
    ionization_pct: f32,
    co_ppm: f32,
    heat_20s_c: f32,
    heat_5min_c: f32,
}

const QUIET_AIR: ExpectedAir = ExpectedAir {
    max_state: State::Watch,
    smoke_pct_ft: 0.075,
    ionization_pct: 3.0,
    co_ppm: 3.0,
    heat_20s_c: 2.0,
    heat_5min_c: 5.0,
};
const GAS_HOB: ExpectedAir = ExpectedAir { max_state: State::Normal, co_ppm: 18.0, ..QUIET_AIR };
const FRYING: ExpectedAir = ExpectedAir { smoke_pct_ft: 0.95, ionization_pct: 6.0, co_ppm: 18.0, ..QUIET_AIR };
const DUST: ExpectedAir = ExpectedAir { smoke_pct_ft: 1.15, ..QUIET_AIR };
const SHOWER: ExpectedAir =
    ExpectedAir { max_state: State::Normal, smoke_pct_ft: 0.75, heat_20s_c: 3.0, heat_5min_c: 8.0, ..QUIET_AIR };
const EXHAUST: ExpectedAir = ExpectedAir { co_ppm: 70.0, ..QUIET_AIR };
const BOILER: ExpectedAir = ExpectedAir { co_ppm: 13.0, heat_20s_c: 3.0, heat_5min_c: 25.0, ..QUIET_AIR };

/// Returns the highest state that `evidence` may raise in a zone with `profile`, or `None` if it is not expected there.
pub(super) fn find_state_cap(evidence: &Evidence, profile: Option<Profile>, is_cooking: bool) -> Option<State> {
    let by_profile: &[ExpectedAir] = match profile {
        Some(Profile::Kitchen) => &[GAS_HOB, FRYING],
        Some(Profile::Dusty) => &[DUST],
        Some(Profile::Bathroom) => &[SHOWER],
        Some(Profile::Garage) => &[EXHAUST],
        Some(Profile::Boiler) => &[BOILER],
        Some(Profile::Battery) | None => &[],
    };
    let candidates = by_profile.iter().chain(is_cooking.then_some(&FRYING));
    let cap = candidates.filter(|expected| expected.contains(evidence)).map(|expected| expected.max_state).min()?;
    let needs_watch =
        evidence.near_limit.is_some() || evidence.has_reference_gas_rise() || evidence.smoke_saturation > Millis::ZERO;
    Some(if needs_watch { cap.max(State::Watch) } else { cap })
}

impl ExpectedAir {
    fn contains(&self, evidence: &Evidence) -> bool {
        let has_unexpected_rise = evidence.reaches_any(&[
            (Feature::FineSmoke, self.smoke_pct_ft),
            (Feature::IonizationRise, self.ionization_pct),
            (Feature::CoRise, self.co_ppm),
            (Feature::HeatExcess20s, self.heat_20s_c),
            (Feature::HeatExcess5min, self.heat_5min_c),
        ]);
        let has_smoke_or_co = evidence.has_smoke_or_co_sensor();
        let has_sole_gas_surge = !has_smoke_or_co
            && evidence
                .reaches_any(&[(Feature::TvocSurge, MAX_SOLE_GAS_SURGE), (Feature::Eco2Surge, MAX_SOLE_GAS_SURGE)]);
        !has_unexpected_rise && !has_sole_gas_surge && evidence.smoke_saturation < MAX_EXPECTED_SATURATION
    }
}
