//! The air at one node, and the sensors that measure it.

use emberwatch_quantities::Quantity;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

/// Levels are in °C, %/ft, ppm and ppb.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Heat,
    Smoke,
    Co,
    Gas,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Heat, Self::Smoke, Self::Co, Self::Gas];

    pub fn get_clean_level(self) -> f64 {
        [21.0, 0.0, 0.0, 100.0][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sensor {
    Temperature,
    Particles,
    Obscuration,
    Co,
    Tvoc,
}

/// From the manual: particle mass `C` in g/m³ is `100 * (1 - exp(-8.7 * C * 0.3048))` %/ft.
const EXTINCTION_PER_UGM3: f64 = 8.7e-6 * 0.3048;

impl Sensor {
    pub const ALL: [Self; 5] = [Self::Temperature, Self::Particles, Self::Obscuration, Self::Co, Self::Tvoc];

    pub fn kind(self) -> Kind {
        [Kind::Heat, Kind::Smoke, Kind::Smoke, Kind::Co, Kind::Gas][self as usize]
    }

    pub fn label(self) -> &'static str {
        ["temperature_c", "pm2_5_ugm3", "obscuration_pct_ft", "co_ppm", "tvoc_ppb"][self as usize]
    }

    pub fn to_quantity(self) -> Quantity {
        use Quantity::*;
        [TemperatureC, Pm25Ugm3, ObscurationPctFt, CoPpm, TvocPpb][self as usize]
    }

    pub fn convert_to_value(self, level: f64) -> f64 {
        if self == Self::Particles { (1.0 - level / 100.0).ln().abs() / EXTINCTION_PER_UGM3 } else { level }
    }

    pub fn convert_to_level(self, value: f64) -> f64 {
        if self == Self::Particles { 100.0 * (1.0 - (-EXTINCTION_PER_UGM3 * value).exp()) } else { value }
    }
}

/// The level of `kind` moves to `level` at `rate_per_min`, and stays there.
#[derive(Clone, Copy, Debug)]
pub struct Transition {
    kind: Kind,
    level: f64,
    rate_per_min: f64,
}

/// Returns clean air, or levels on either side of a fixed limit or of a clear sign.
pub fn generate_transitions(rng: &mut ChaCha8Rng) -> Vec<Transition> {
    let ramp = |kind, level, rate_per_min| Transition { kind, level, rate_per_min };
    let step = |kind, level| ramp(kind, level, f64::INFINITY);
    match rng.random_range(0..20) {
        0 => vec![step(Kind::Heat, *[56.0, 57.5, 90.0].choose(rng).unwrap())],
        1 | 2 => vec![ramp(Kind::Heat, *[55.0, 150.0].choose(rng).unwrap(), rng.random_range(9.0..20.0))],
        3 => vec![ramp(Kind::Heat, *[56.0, 70.0].choose(rng).unwrap(), rng.random_range(1.0..7.0))],
        4 | 5 => vec![step(Kind::Smoke, *[0.8, 2.2, 3.9, 4.1, 9.0].choose(rng).unwrap())],
        6 => vec![ramp(Kind::Smoke, *[0.8, 2.2].choose(rng).unwrap(), rng.random_range(0.01..0.5))],
        7..=9 => vec![step(Kind::Co, *[6.0, 29.0, 70.5, 151.0, 402.0].choose(rng).unwrap())],
        10 => vec![step(Kind::Gas, 45_000.0)],
        11 | 12 => vec![step(Kind::Smoke, 2.2), step(Kind::Co, 29.0)],
        _ => list_clearing_transitions(),
    }
}

pub fn list_clearing_transitions() -> Vec<Transition> {
    Kind::ALL.map(|kind| Transition { kind, level: kind.get_clean_level(), rate_per_min: f64::INFINITY }).to_vec()
}

pub struct Air {
    /// For each kind: the start time, the level at that time, and the transition.
    transitions: [(u64, f64, Transition); 4],
}

impl Air {
    pub fn new() -> Self {
        let hold_clean_level = |kind: Kind| {
            let level = kind.get_clean_level();
            (0, level, Transition { kind, level, rate_per_min: 0.0 })
        };
        Self { transitions: Kind::ALL.map(hold_clean_level) }
    }

    pub fn begin_transition(&mut self, transition: Transition, now: u64) {
        self.transitions[transition.kind as usize] = (now, self.get_level(transition.kind, now), transition);
    }

    pub fn get_level(&self, kind: Kind, now: u64) -> f64 {
        let (started_at, start_level, transition) = self.transitions[kind as usize];
        let max_change = (now - started_at).max(1) as f64 / 60_000.0 * transition.rate_per_min;
        transition.level.clamp(start_level - max_change, start_level + max_change)
    }
}
