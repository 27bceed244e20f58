//! The ranges of the size and speed of each everyday event.

use emberwatch_quantities::{Quantity, Sample};
use rand::{Rng, RngExt};

use super::air::{compute_humidity_pct, compute_vapour_pressure_hpa};
use super::pulse::{Pulse, Shape, TIME_CONSTANTS_PER_RISE};
use super::random::{draw_linear, draw_logarithmic};
use super::sensor::GAS_FULL_SCALE;

const MINUTE_S: f32 = 60.0;
const HOUR_S: f32 = 3600.0;
const MAX_CLEAN_PM25_UGM3: f32 = 20.0;
/// The largest rise that keeps PM2.5 under 200 µg/m³.
const MAX_EXHAUST_PM25_UGM3: f32 = 195.0 - MAX_CLEAN_PM25_UGM3;
const CLEAN_ECO2_PPM: f32 = 450.0;

/// The lower and the upper bound of a duration, in seconds.
type DurationRange = (f32, f32);

/// A constant level, and the event's rise above it.
#[derive(Clone, Copy)]
struct Signal {
    initial: f32,
    pulse: Pulse,
}

/// The parameters of one instance of an event.
pub(super) struct EventParameters {
    temperature_c: Signal,
    /// The relative humidity before the event.
    initial_humidity_pct: f32,
    /// The relative change of the air's water content.
    water_change: Pulse,
    /// The relative humidity that steam leads to, and the progress towards it from 0 to 1.
    steam: Option<(f32, Pulse)>,
    pm25_ugm3: Signal,
    /// PM10 divided by PM2.5, in the air before the event.
    initial_size_ratio: f32,
    /// PM10 divided by PM2.5, in the particles that the event adds.
    added_size_ratio: f32,
    co_ppm: Signal,
    tvoc_ppb: Signal,
    eco2_ppm: Option<Signal>,
}

impl Signal {
    fn from_level(initial: f32) -> Self {
        Self { initial, pulse: Pulse::ZERO }
    }

    fn compute_value(&self, elapsed_s: f32) -> f32 {
        self.initial + self.pulse.compute_value(elapsed_s)
    }
}

impl EventParameters {
    /// Returns the true air at `elapsed_s` from the onset, which is negative during the lead-in.
    pub fn compute_air(&self, elapsed_s: f32) -> Sample {
        let temperature_c = self.temperature_c.compute_value(elapsed_s);
        let added_pm25_ugm3 = self.pm25_ugm3.pulse.compute_value(elapsed_s);
        let pm10_ugm3 = self.pm25_ugm3.initial * self.initial_size_ratio + added_pm25_ugm3 * self.added_size_ratio;
        let values = [
            (Quantity::TemperatureC, temperature_c),
            (Quantity::HumidityPct, self.compute_humidity_pct(temperature_c, elapsed_s)),
            (Quantity::Pm25Ugm3, self.pm25_ugm3.initial + added_pm25_ugm3),
            (Quantity::Pm10Ugm3, pm10_ugm3),
            (Quantity::CoPpm, self.co_ppm.compute_value(elapsed_s)),
            (Quantity::TvocPpb, self.tvoc_ppb.compute_value(elapsed_s)),
        ];
        let eco2 = self.eco2_ppm.map(|signal| (Quantity::Eco2Ppm, signal.compute_value(elapsed_s)));
        values.into_iter().chain(eco2).collect()
    }

    /// Returns the time from the onset at which the last source stops.
    pub fn get_decay_start_s(&self) -> f32 {
        self.iter_pulses().map(|pulse| pulse.decay_start_s).fold(0.0, f32::max)
    }

    /// Returns the time from the onset at which every quantity has decayed.
    pub fn get_end_s(&self) -> f32 {
        self.iter_pulses().map(|pulse| pulse.get_end_s()).fold(0.0, f32::max)
    }

    fn iter_pulses(&self) -> impl Iterator<Item = Pulse> {
        let signals = [self.temperature_c, self.pm25_ugm3, self.co_ppm, self.tvoc_ppb];
        signals.into_iter().chain(self.eco2_ppm).map(|signal| signal.pulse)
    }

    fn compute_humidity_pct(&self, temperature_c: f32, elapsed_s: f32) -> f32 {
        let initial_hpa = compute_vapour_pressure_hpa(self.temperature_c.initial, self.initial_humidity_pct);
        let vapour_hpa = initial_hpa * (1.0 + self.water_change.compute_value(elapsed_s));
        let humidity_pct = compute_humidity_pct(temperature_c, vapour_hpa);
        self.steam.map_or(humidity_pct, |(final_pct, progress)| {
            humidity_pct + (final_pct - humidity_pct) * progress.compute_value(elapsed_s)
        })
    }

    /// Draws a room with clean, constant air.
    pub fn draw_room(rng: &mut impl Rng) -> Self {
        Self {
            temperature_c: Signal::from_level(draw_linear(rng, 16.0, 28.0)),
            initial_humidity_pct: draw_linear(rng, 25.0, 70.0),
            water_change: Pulse::ZERO,
            steam: None,
            pm25_ugm3: Signal::from_level(draw_logarithmic(rng, 1.0, MAX_CLEAN_PM25_UGM3)),
            initial_size_ratio: draw_linear(rng, 1.0, 2.0),
            added_size_ratio: draw_linear(rng, 1.0, 1.4),
            co_ppm: Signal::from_level(draw_linear(rng, 0.0, 1.0)),
            tvoc_ppb: Signal::from_level(draw_logarithmic(rng, 20.0, 400.0)),
            eco2_ppm: None,
        }
    }

    pub fn add_open_door(&mut self, rng: &mut impl Rng) {
        let cooling = Pulse {
            amplitude: -draw_linear(rng, 5.0, 15.0),
            shape: Shape::FirstOrder,
            rise_s: draw_logarithmic(rng, 30.0, 2.0 * MINUTE_S),
            decay_start_s: draw_logarithmic(rng, 2.0 * MINUTE_S, 20.0 * MINUTE_S),
            decay_time_constant_s: draw_logarithmic(rng, 40.0, 5.0 * MINUTE_S),
        };
        self.temperature_c.pulse = cooling;
        // Winter air is dry, so the dew point may fall and then rise again with the temperature.
        if rng.random() {
            self.water_change = cooling.with_amplitude(-draw_linear(rng, 0.0, 0.5));
        }
    }

    pub fn add_cold_room_heating(&mut self, rng: &mut impl Rng) {
        let pulse = draw_first_order_pulse(rng, (180.0, 1200.0), (300.0, 1800.0), (300.0, 600.0));
        let initial = draw_linear(rng, 5.0, 15.0);
        let final_c = if rng.random() { 25.0 } else { draw_linear(rng, 18.0, 25.0) };
        self.temperature_c = Signal { initial, pulse: pulse.with_amplitude(final_c - initial) };
    }

    pub fn add_fan_heater(&mut self, rng: &mut impl Rng) {
        let pulse = draw_first_order_pulse(rng, (240.0, 1200.0), (120.0, 1800.0), (180.0, 600.0));
        self.temperature_c.pulse = pulse.with_amplitude(draw_linear(rng, 3.0, 12.0));
    }

    pub fn add_warm_draught(&mut self, rng: &mut impl Rng) {
        let pulse = draw_pulse(rng, (2.0, 40.0), (2.0, 120.0), (2.0, 60.0));
        self.temperature_c.pulse = pulse.with_amplitude(draw_linear(rng, 1.0, 2.5));
    }

    pub fn add_shower(&mut self, rng: &mut impl Rng) {
        let pulse = draw_first_order_pulse(rng, (45.0, 300.0), (120.0, 1200.0), (120.0, 600.0));
        self.temperature_c.pulse = pulse.draw_related(rng, 0.5, 7.0);
        self.steam = Some((draw_linear(rng, 75.0, 100.0), pulse.draw_related(rng, 1.0, 1.0)));
        self.pm25_ugm3.pulse = pulse.draw_related(rng, 0.0, 2500.0);
        self.added_size_ratio = draw_logarithmic(rng, 1.0, 3.0);
        self.tvoc_ppb.pulse = pulse.draw_related(rng, 0.0, 300.0);
    }

    pub fn add_gas_hob(&mut self, rng: &mut impl Rng) {
        let pulse = draw_pulse(rng, (5.0 * MINUTE_S, 10.0 * MINUTE_S), (300.0, HOUR_S), (300.0, 900.0));
        self.co_ppm.pulse = pulse.with_amplitude(draw_linear(rng, 4.0, 15.0));
        self.pm25_ugm3.pulse = pulse.draw_related(rng, 0.0, MAX_EXHAUST_PM25_UGM3);
        self.add_cooking_by_products(rng, pulse);
    }

    pub fn add_cooking_smoke(&mut self, rng: &mut impl Rng, min_co_ppm: f32, max_co_ppm: f32) {
        let pulse = draw_first_order_pulse(rng, (20.0, 240.0), (30.0, 900.0), (120.0, 600.0));
        self.pm25_ugm3.pulse = pulse.with_amplitude(draw_linear(rng, 300.0, 3000.0));
        self.co_ppm.pulse = pulse.draw_related(rng, min_co_ppm, max_co_ppm);
        self.add_cooking_by_products(rng, pulse);
    }

    fn add_cooking_by_products(&mut self, rng: &mut impl Rng, pulse: Pulse) {
        self.temperature_c.pulse = pulse.draw_related(rng, 0.0, 4.0);
        self.tvoc_ppb.pulse = pulse.draw_related(rng, 0.0, 3000.0);
        if rng.random() {
            self.water_change = pulse.draw_related(rng, 0.0, 0.4);
        }
    }

    pub fn add_car_exhaust(&mut self, rng: &mut impl Rng) {
        let pulse = draw_pulse(rng, (MINUTE_S, 2.0 * MINUTE_S), (30.0, 600.0), (120.0, 900.0));
        self.co_ppm.pulse = pulse.with_amplitude(draw_linear(rng, 15.0, 60.0));
        self.pm25_ugm3.pulse = pulse.draw_related(rng, 0.0, MAX_EXHAUST_PM25_UGM3);
        self.tvoc_ppb.pulse = pulse.draw_related(rng, 0.0, 1000.0);
    }

    /// In half of the draws the room is already hot, and in the others it starts at an ordinary temperature.
    pub fn add_boiler(&mut self, rng: &mut impl Rng) {
        let pulse = draw_first_order_pulse(rng, (300.0, 1200.0), (300.0, 1800.0), (300.0, 600.0));
        let final_c = draw_linear(rng, 35.0, 50.0);
        let initial = if rng.random() { self.temperature_c.initial } else { draw_linear(rng, 35.0, final_c) };
        self.initial_humidity_pct = self.compute_humidity_pct(initial, 0.0);
        self.temperature_c = Signal { initial, pulse: pulse.with_amplitude(final_c - initial) };
        let co_rise_s = draw_logarithmic(rng, 2.0 * MINUTE_S, pulse.rise_s);
        self.co_ppm.pulse = Pulse { amplitude: draw_linear(rng, 0.0, 10.0), rise_s: co_rise_s, ..pulse };
    }

    pub fn add_dust(&mut self, rng: &mut impl Rng) {
        let pulse = draw_first_order_pulse(rng, (10.0, 180.0), (60.0, 1800.0), (60.0, 600.0));
        let pm10_ugm3 = draw_linear(rng, 2000.0, 20_000.0);
        let fine_fraction = draw_linear(rng, 0.05, 0.19);
        self.pm25_ugm3.pulse = pulse.with_amplitude(pm10_ugm3 * fine_fraction);
        self.added_size_ratio = fine_fraction.recip();
    }

    pub fn add_outdoor_smoke(&mut self, rng: &mut impl Rng) {
        let time_constant_s = (10.0 * MINUTE_S, 3.0 * HOUR_S);
        let pulse = draw_first_order_pulse(rng, time_constant_s, (12.0 * HOUR_S, 72.0 * HOUR_S), time_constant_s);
        self.pm25_ugm3.pulse = pulse.with_amplitude(draw_linear(rng, 300.0, 800.0) - self.pm25_ugm3.initial);
        self.co_ppm.pulse = pulse.draw_related(rng, 0.0, 6.0 - self.co_ppm.initial);
        self.tvoc_ppb.pulse = pulse.draw_related(rng, 0.0, 500.0);
    }

    /// TVOC drifts, or eCO2, or both. The level exceeds full scale, so that the sensor saturates despite its noise.
    pub fn add_gas_drift(&mut self, rng: &mut impl Rng) {
        let pulse = draw_pulse(rng, (3.0 * HOUR_S, 72.0 * HOUR_S), (HOUR_S, 6.0 * HOUR_S), (600.0, HOUR_S));
        let drift = pulse.with_amplitude(1.1 * GAS_FULL_SCALE);
        let has_eco2: bool = rng.random();
        self.eco2_ppm = has_eco2.then_some(Signal { initial: CLEAN_ECO2_PPM, pulse: drift });
        if !has_eco2 || rng.random() {
            self.tvoc_ppb.pulse = drift;
        }
    }

    pub fn add_battery_venting(&mut self, rng: &mut impl Rng) {
        let pulse = draw_pulse(rng, (15.0, 2.0 * MINUTE_S), (120.0, 900.0), (180.0, 600.0));
        self.tvoc_ppb.pulse = pulse.with_amplitude(draw_logarithmic(rng, 10_000.0, GAS_FULL_SCALE));
        self.pm25_ugm3.pulse = pulse.draw_related(rng, 0.0, 100.0);
        self.temperature_c.pulse = pulse.draw_related(rng, 0.0, 1.0);
    }
}

/// Draws a pulse of amplitude 1 from the ranges of its rise time, its plateau and the time constant of its decay.
fn draw_pulse(rng: &mut impl Rng, rise_s: DurationRange, plateau_s: DurationRange, decay_s: DurationRange) -> Pulse {
    let [rise_s, plateau_s, decay_s] = [rise_s, plateau_s, decay_s].map(|(min, max)| draw_logarithmic(rng, min, max));
    Pulse::draw(rng, rise_s, plateau_s, decay_s)
}

/// Like [`draw_pulse`], with the rise time of a first-order approach that has `time_constant_s`.
fn draw_first_order_pulse(
    rng: &mut impl Rng,
    time_constant_s: DurationRange,
    plateau_s: DurationRange,
    decay_s: DurationRange,
) -> Pulse {
    let (min_s, max_s) = time_constant_s;
    draw_pulse(rng, (TIME_CONSTANTS_PER_RISE * min_s, TIME_CONSTANTS_PER_RISE * max_s), plateau_s, decay_s)
}
