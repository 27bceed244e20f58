//! Synthetic readings, for the demo and for comparing two models when no recorded fire is available.
//!
//! Results on these curves are no evidence of how well real fires are detected.

use emberwatch_quantities::{Millis, Quantity, Sample};

use super::fire_times::FireTimes;
use super::recording::LabelledRecording;

pub const QUANTITIES: [Quantity; 4] = [Quantity::TemperatureC, Quantity::Pm25Ugm3, Quantity::CoPpm, Quantity::TvocPpb];
/// One value for each of [`QUANTITIES`].
pub type Readings = [f32; QUANTITIES.len()];

pub const CLEAN_AIR: Readings = [21.0, 6.0, 0.4, 90.0];
pub const COOKING_RISE: Readings = [0.8, 450.0, 0.8, 700.0];
pub const SMOULDERING_RISE: Readings = [0.6, 18e3, 45.0, 6e3];
pub const FLAMING_RISE: Readings = [45.0, 22e3, 60.0, 9e3];

const DECAY_TIME_CONSTANT_S: f32 = 45.0;

/// A rise above [`CLEAN_AIR`] that grows quadratically from `start_s`, reaches `peak_rise` at `peak_s`, and then
/// decays exponentially.
#[derive(Clone, Copy)]
pub struct Episode {
    pub start_s: f32,
    pub peak_s: f32,
    pub peak_rise: Readings,
}

impl Episode {
    pub fn compute_readings(&self, now_s: f32) -> Readings {
        let growth = ((now_s - self.start_s) / (self.peak_s - self.start_s)).clamp(0.0, 1.0).powi(2);
        let decay = (-(now_s - self.peak_s).max(0.0) / DECAY_TIME_CONSTANT_S).exp();
        std::array::from_fn(|index| CLEAN_AIR[index] + self.peak_rise[index] * growth * decay)
    }
}

/// Simulates a smouldering fire and a flaming fire, with only the quantities for which `has_sensor` is true.
pub(crate) fn simulate_fires(has_sensor: impl Fn(Quantity) -> bool) -> [LabelledRecording; 2] {
    [
        simulate_fire("smouldering", 1800, SMOULDERING_RISE, &has_sensor),
        simulate_fire("flaming", 120, FLAMING_RISE, &has_sensor),
    ]
}

/// Simulates a 1 Hz recording that ends at `peak_s`, which is also its alarm time.
fn simulate_fire(
    kind: &str,
    peak_s: u64,
    peak_rise: Readings,
    has_sensor: impl Fn(Quantity) -> bool,
) -> LabelledRecording {
    let episode = Episode { start_s: 0.0, peak_s: peak_s as f32, peak_rise };
    let samples = (0..=peak_s).map(|second| {
        let readings = QUANTITIES.into_iter().zip(episode.compute_readings(second as f32));
        let sample: Sample = readings.filter(|(quantity, _)| has_sensor(*quantity)).collect();
        (Millis::from_secs(second), sample)
    });
    let mut recording = LabelledRecording::default().with_samples(samples);
    recording.name = format!("simulated {kind} fire");
    recording.kind = kind.into();
    recording.interval = Millis::from_secs(1);
    recording.fire = Some(FireTimes::from_alarm(peak_s as f64));
    recording
}
