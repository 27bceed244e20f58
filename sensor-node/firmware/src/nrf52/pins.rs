//! The buzzer, the relay, the button, the status LED and the watchdog.

use core::sync::atomic::{AtomicU8, Ordering};

use embassy_nrf::gpio::{AnyPin, Input, Level, Output, OutputDrive, Pull};
use embassy_nrf::wdt::{self, HaltConfig, Watchdog, WatchdogHandle};
use embassy_nrf::{Peri, peripherals};
use emberwatch_node::OutputLevels;

use crate::pins::{Pins, WATCHDOG_TIMEOUT_S};

const WATCHDOG_CLOCK_HZ: u32 = 32_768;

/// Bit 0 is red, bit 1 green and bit 2 blue. The sampling loop drives the LED, because the Nicla's is on an I2C bus.
static LED_COLOR_BITS: AtomicU8 = AtomicU8::new(0);

/// Returns whether the status LED's red, green and blue channels must be on.
pub fn get_led_rgb() -> [bool; 3] {
    [0, 1, 2].map(|bit_index| LED_COLOR_BITS.load(Ordering::Relaxed) >> bit_index & 1 == 1)
}

pub fn init_output(pin: Peri<'static, AnyPin>, initial_level: Level) -> Output<'static> {
    Output::new(pin, initial_level, OutputDrive::Standard)
}

pub struct GpioPins {
    buzzer: Output<'static>,
    relay: Output<'static>,
    button: Input<'static>,
    watchdog: WatchdogHandle,
}

impl GpioPins {
    /// Starts the watchdog, and configures the pins with the buzzer and the relay off.
    pub fn new([buzzer, relay, button]: [Peri<'static, AnyPin>; 3], watchdog: Peri<'static, peripherals::WDT>) -> Self {
        let mut config = wdt::Config::default();
        config.timeout_ticks = WATCHDOG_TIMEOUT_S * WATCHDOG_CLOCK_HZ;
        config.action_during_debug_halt = HaltConfig::Pause;
        let Ok((_, [watchdog])) = Watchdog::try_new(watchdog, config) else {
            // Earlier firmware left the watchdog running with another configuration. Only a watchdog reset stops it.
            loop {
                cortex_m::asm::wfi();
            }
        };
        let [buzzer, relay] = [buzzer, relay].map(|pin| init_output(pin, Level::Low));
        Self { buzzer, relay, button: Input::new(button, Pull::Up), watchdog }
    }
}

impl Pins for GpioPins {
    fn is_button_pressed(&mut self) -> bool {
        self.button.is_low()
    }

    fn set_outputs(&mut self, levels: OutputLevels) {
        self.buzzer.set_level(levels.buzzer.into());
        self.relay.set_level(levels.relay.into());
        LED_COLOR_BITS.store(levels.led as u8, Ordering::Relaxed);
    }

    fn feed_watchdog(&mut self) {
        self.watchdog.pet();
    }
}
