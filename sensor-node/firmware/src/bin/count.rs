//! Counts the instructions that one sample's features, formula and limits take. Run it in QEMU with `-icount shift=0`.
//!
//! The input is ten minutes of clean air and ten of a growing fire, on every channel that one node can have. It also
//! compares the compiled formula with the interpreter that the gateway runs.
#![no_std]
#![no_main]

use core::fmt::Write;

use cortex_m::peripheral::syst::SystClkSource;
use cortex_m::peripheral::{SCB, SYST};
use emberwatch_firmware::mps2::{CLOCK_HZ, Uart};
use emberwatch_firmware::{init_node, settings};
use emberwatch_formula::FormulaView;
use emberwatch_quantities::Quantity::{self, *};
use emberwatch_quantities::{Millis, Sample};
use emberwatch_wire::NodeId;

/// With `-icount shift=0`, each instruction advances the clock by one nanosecond.
const INSTRUCTIONS_PER_TICK: u32 = 1_000_000_000 / CLOCK_HZ;
/// SysTick is a 24-bit down counter.
const MAX_SYSTICK_VALUE: u32 = 0xff_ffff;
const FIRE_START_S: u16 = 600;
const DURATION_S: u16 = 1200;

/// Each entry is a quantity, its value in clean air, and its change per second of the fire.
const CHANNELS: [(Quantity, f32, f32); 16] = [
    (TemperatureC, 21.0, 0.08),
    (HumidityPct, 40.0, 0.0),
    (PressureHpa, 1000.0, 0.0),
    (CoPpm, 0.3, 0.2),
    (TvocPpb, 50.0, 20.0),
    (Eco2Ppm, 420.0, 10.0),
    (H2Raw, 13_000.0, -1.0),
    (EthanolRaw, 18_000.0, -1.0),
    (GasResistanceOhm, 90_000.0, -100.0),
    (Pm1Ugm3, 3.0, 20.0),
    (Pm25Ugm3, 4.0, 30.0),
    (Pm10Ugm3, 5.0, 35.0),
    (Nc05Cm3, 20.0, 100.0),
    (Nc1Cm3, 24.0, 120.0),
    (Nc25Cm3, 25.0, 130.0),
    (H2Ppm, 0.5, 0.3),
];

#[cortex_m_rt::entry]
fn main() -> ! {
    // SAFETY: no other code takes the core peripherals.
    let mut systick = unsafe { cortex_m::Peripherals::steal() }.SYST;
    systick.set_clock_source(SystClkSource::Core);
    systick.set_reload(MAX_SYSTICK_VALUE);
    systick.enable_counter();

    let node = init_node(NodeId(0));
    let mut max_ticks = 0;
    for second in 0..DURATION_S {
        let sample = build_sample(second);
        let start_ticks = SYST::get_current();
        node.process_sample(&sample, 0, Millis::from_secs(second.into()));
        max_ticks = max_ticks.max(start_ticks.wrapping_sub(SYST::get_current()) & MAX_SYSTICK_VALUE);
    }
    let is_relay_on = node.update_outputs(false, Millis::from_secs(DURATION_S.into())).relay;

    let mut text = heapless::String::<96>::new();
    writeln!(text, "{} instructions at most; alarm: {is_relay_on}", max_ticks * INSTRUCTIONS_PER_TICK).ok();
    writeln!(text, "compiled formula matches: {}", is_formula_equivalent()).ok();
    let uart = Uart::init();
    for byte in text.bytes() {
        while !uart.try_send_byte(byte) {}
    }
    SCB::sys_reset()
}

/// Whether the compiled formula and the interpreter give the same bits, on inputs from 0 to about 100.
fn is_formula_equivalent() -> bool {
    let Ok(interpreter) = FormulaView::new(settings::FORMULA_TERMS) else { return false };
    (0..1000).all(|row| {
        let inputs = core::array::from_fn(|column| (row * (2 * column + 7) % 101) as f32 / (1 + row % 40) as f32);
        settings::FORMULA(&inputs).to_bits() == interpreter.compute_log_odds(&inputs).to_bits()
    })
}

fn build_sample(second: u16) -> Sample {
    let fire_duration_s = f32::from(second.saturating_sub(FIRE_START_S));
    let noise = f32::from(second % 7) * 0.01;
    CHANNELS
        .into_iter()
        .map(|(quantity, clean_air_value, slope)| (quantity, clean_air_value + noise + slope * fire_duration_s))
        .collect()
}
