//! The readings that low-cost sensors produce from the true air.

use emberwatch_quantities::{Millis, Quantity, Sample};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::random::draw_linear;
use crate::corpus::LabelledRecording;
use crate::corpus::transform::{convert_smoke_to_particles, iter_valid_values};

/// Each entry is equally likely.
const DRAWN_INTERVALS_S: [u64; 10] = [1, 1, 1, 1, 2, 2, 2, 5, 5, 10];
/// The top of an SGP30's range, in ppb of TVOC and in ppm of eCO2.
pub(super) const GAS_FULL_SCALE: f32 = 60_000.0;
const NOISY_CEILING_UGM3: f32 = 3300.0;
/// The relative standard deviation of the readings at [`NOISY_CEILING_UGM3`].
const NOISY_CEILING_SCATTER: f32 = 0.03;

/// The response of one kind of sensor. Values are in the unit of its quantity.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ChannelModel {
    /// The time constant of the first-order lag, or 0 for none.
    pub lag_s: f32,
    /// The standard deviation of the noise that is independent of the value.
    pub absolute_noise: f32,
    /// The standard deviation of the noise that is proportional to the value, as a fraction of it.
    pub relative_noise: f32,
    /// The step between two readings, or 0 for no rounding.
    pub resolution: f32,
    pub min_reading: f32,
    pub max_reading: f32,
}

/// The highest reading of a particle counter, which applies to each particle size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParticleCeiling {
    /// Exactly 1,000 µg/m³.
    Flat1000,
    /// About 3,300 µg/m³, scattering by 3%.
    Noisy3300,
    /// Exactly 6,553.4 µg/m³.
    Flat6553,
    Unlimited,
}

/// The sensors of one node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SensorModel {
    /// The sample interval, which must not be 0. `None` keeps the times of the recording.
    pub interval: Option<Millis>,
    pub heat: ChannelModel,
    pub humidity: ChannelModel,
    pub co: ChannelModel,
    /// For TVOC and eCO2. Gas resistance has only its lag.
    pub gas: ChannelModel,
    /// For particle mass. Obscuration has only its lag.
    pub particles: ChannelModel,
    /// With `Some`, smoke is measured by a particle counter with that ceiling, so obscuration becomes PM2.5 mass.
    pub particle_counter: Option<ParticleCeiling>,
}

/// The state of one channel's first-order lag.
struct LagFilter {
    updated_at: Millis,
    input: f32,
    output: f32,
}

impl ChannelModel {
    /// Reports the true value.
    pub const IDEAL: Self = Self {
        lag_s: 0.0,
        absolute_noise: 0.0,
        relative_noise: 0.0,
        resolution: 0.0,
        min_reading: f32::NEG_INFINITY,
        max_reading: f32::INFINITY,
    };

    /// Returns a model that has a lag of `lag_s` and is otherwise ideal.
    pub const fn from_lag(lag_s: f32) -> Self {
        Self { lag_s, ..Self::IDEAL }
    }

    /// Adds noise to `value`, rounds it, and limits it to the sensor's range.
    fn draw_reading(&self, value: f32, rng: &mut impl Rng) -> f32 {
        let deviation = self.absolute_noise.hypot(self.relative_noise * value);
        let noisy = if deviation > 0.0 { value + deviation * rng.sample::<f32, _>(StandardNormal) } else { value };
        let rounded = if self.resolution > 0.0 { (noisy / self.resolution).round() * self.resolution } else { noisy };
        rounded.clamp(self.min_reading, self.max_reading)
    }
}

impl ParticleCeiling {
    pub const ALL: [Self; 4] = [Self::Flat1000, Self::Noisy3300, Self::Flat6553, Self::Unlimited];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Flat1000 => "ceiling 1,000",
            Self::Noisy3300 => "noisy ceiling 3,300",
            Self::Flat6553 => "ceiling 6,553.4",
            Self::Unlimited => "no ceiling",
        }
    }

    fn draw_max_reading(self, rng: &mut impl Rng) -> f32 {
        match self {
            Self::Flat1000 => 1000.0,
            Self::Noisy3300 => {
                (NOISY_CEILING_UGM3 * (1.0 + NOISY_CEILING_SCATTER * rng.sample::<f32, _>(StandardNormal))).round()
            }
            Self::Flat6553 => 6553.4,
            Self::Unlimited => f32::INFINITY,
        }
    }
}

impl SensorModel {
    /// Leaves a recording unchanged.
    pub const IDEAL: Self = Self {
        interval: None,
        heat: ChannelModel::IDEAL,
        humidity: ChannelModel::IDEAL,
        co: ChannelModel::IDEAL,
        gas: ChannelModel::IDEAL,
        particles: ChannelModel::IDEAL,
        particle_counter: None,
    };

    /// Draws the sensors of a low-cost node, which measures smoke with a particle counter.
    pub fn draw(rng: &mut impl Rng) -> Self {
        let non_negative = ChannelModel { min_reading: 0.0, ..ChannelModel::IDEAL };
        Self {
            interval: Some(Millis::from_secs(draw_element(rng, DRAWN_INTERVALS_S))),
            heat: ChannelModel {
                lag_s: draw_linear(rng, 0.0, 40.0),
                absolute_noise: draw_linear(rng, 0.01, 0.1),
                resolution: draw_element(rng, [0.01, 0.0625, 0.1]),
                ..ChannelModel::IDEAL
            },
            humidity: ChannelModel {
                lag_s: draw_linear(rng, 5.0, 40.0),
                absolute_noise: draw_linear(rng, 0.05, 0.5),
                resolution: draw_element(rng, [0.01, 0.1, 1.0]),
                max_reading: 100.0,
                ..non_negative
            },
            co: ChannelModel {
                lag_s: draw_linear(rng, 5.0, 30.0),
                absolute_noise: draw_linear(rng, 0.05, 0.5),
                relative_noise: draw_linear(rng, 0.0, 0.03),
                resolution: draw_element(rng, [0.01, 0.1, 0.5]),
                ..non_negative
            },
            gas: ChannelModel {
                lag_s: draw_linear(rng, 2.0, 15.0),
                absolute_noise: draw_linear(rng, 1.0, 10.0),
                relative_noise: draw_linear(rng, 0.0, 0.04),
                resolution: 1.0,
                max_reading: GAS_FULL_SCALE,
                ..non_negative
            },
            particles: ChannelModel {
                lag_s: draw_linear(rng, 1.0, 8.0),
                absolute_noise: draw_linear(rng, 0.3, 3.0),
                relative_noise: draw_linear(rng, 0.01, 0.08),
                resolution: draw_element(rng, [0.1, 1.0]),
                ..non_negative
            },
            particle_counter: Some(draw_element(rng, ParticleCeiling::ALL)),
        }
    }

    /// Returns the readings of the true air in `recording`. No reading depends on a later row of `recording`.
    pub fn apply(&self, recording: &LabelledRecording, rng: &mut impl Rng) -> LabelledRecording {
        let has_obscuration = recording.columns().any(|(quantity, _)| quantity == Quantity::ObscurationPctFt);
        let converted =
            (has_obscuration && self.particle_counter.is_some()).then(|| convert_smoke_to_particles(recording));
        let air = converted.as_ref().unwrap_or(recording);

        let channels = Quantity::ALL.map(|quantity| self.get_channel(quantity));
        let mut filters = [const { None::<LagFilter> }; Quantity::COUNT];
        let mut rows = air.iter_samples().peekable();
        let mut readings = air.with_samples(self.list_sample_times(air).into_iter().map(|now| {
            while let Some((time, row)) = rows.next_if(|(time, _)| *time <= now) {
                for (quantity, input) in iter_valid_values(&row) {
                    let filter =
                        filters[quantity as usize].get_or_insert(LagFilter { updated_at: time, input, output: input });
                    filter.input = input;
                    filter.advance_to(time, channels[quantity as usize].lag_s);
                }
            }
            let mut sample = Sample::EMPTY;
            for (quantity, _) in air.columns() {
                let channel = &channels[quantity as usize];
                let Some(filter) = &mut filters[quantity as usize] else { continue };
                // At the recording's own times, a missing reading stays missing.
                if self.interval.is_some() || filter.updated_at == now {
                    filter.advance_to(now, channel.lag_s);
                    let reading = channel.draw_reading(filter.output, rng);
                    sample.set(quantity, Ok(self.limit_particle_mass(quantity, reading, rng)));
                }
            }
            (now, sample)
        }));
        readings.interval = self.interval.unwrap_or(recording.interval);
        readings
    }

    fn list_sample_times(&self, recording: &LabelledRecording) -> Vec<Millis> {
        match (self.interval, recording.times().last()) {
            (Some(interval), Some(end)) => (0..=end.0).step_by(interval.0 as usize).map(Millis).collect(),
            _ => recording.times().to_vec(),
        }
    }

    fn get_channel(&self, quantity: Quantity) -> ChannelModel {
        use Quantity::*;
        match quantity {
            TemperatureC => self.heat,
            HumidityPct => self.humidity,
            CoPpm => self.co,
            TvocPpb | Eco2Ppm => self.gas,
            GasResistanceOhm => ChannelModel::from_lag(self.gas.lag_s),
            Pm1Ugm3 | Pm25Ugm3 | Pm10Ugm3 => self.particles,
            ObscurationPctFt | TransmittancePct => ChannelModel::from_lag(self.particles.lag_s),
            _ => ChannelModel::IDEAL,
        }
    }

    /// Limits `reading` to the range of the particle counter, if `quantity` is a particle mass.
    fn limit_particle_mass(&self, quantity: Quantity, reading: f32, rng: &mut impl Rng) -> f32 {
        match (quantity, self.particle_counter) {
            (Quantity::Pm1Ugm3 | Quantity::Pm25Ugm3 | Quantity::Pm10Ugm3, Some(ceiling)) => {
                reading.clamp(0.0, ceiling.draw_max_reading(rng))
            }
            _ => reading,
        }
    }
}

impl LagFilter {
    /// Advances the output to `now`, assuming that the input was constant since the last update.
    fn advance_to(&mut self, now: Millis, lag_s: f32) {
        let decay = if lag_s > 0.0 { (-(now - self.updated_at).as_secs_f32() / lag_s).exp() } else { 0.0 };
        self.output = self.input + (self.output - self.input) * decay;
        self.updated_at = now;
    }
}

fn draw_element<T: Copy, const N: usize>(rng: &mut impl Rng, elements: [T; N]) -> T {
    elements[rng.random_range(0..N)]
}
