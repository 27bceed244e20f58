use emberwatch_node::OutputLevels;

use super::machine::{CLOCK_HZ, Register};
use crate::pins::{Pins, WATCHDOG_TIMEOUT_S};

const LEDS: Register = Register(0x4002_f004);
const WATCHDOG_LOAD: Register = Register(0x4000_8000);
const WATCHDOG_CONTROL: Register = Register(0x4000_8008);
const WATCHDOG_CLEAR: Register = Register(0x4000_800c);

const WATCHDOG_ENABLE_INTERRUPT_AND_RESET: u32 = 0b11;

/// Shows the outputs on the machine's LEDs: bits 0 to 2 are the status LED, bit 3 is the buzzer and bit 4 is the relay.
pub struct LedPins(());

impl LedPins {
    /// Starts the watchdog.
    pub fn init() -> Self {
        WATCHDOG_LOAD.write(WATCHDOG_TIMEOUT_S * CLOCK_HZ);
        WATCHDOG_CONTROL.write(WATCHDOG_ENABLE_INTERRUPT_AND_RESET);
        Self(())
    }
}

impl Pins for LedPins {
    /// QEMU does not emulate the buttons.
    fn is_button_pressed(&mut self) -> bool {
        false
    }

    fn set_outputs(&mut self, OutputLevels { led, buzzer, relay }: OutputLevels) {
        LEDS.write(led as u32 | u32::from(buzzer) << 3 | u32::from(relay) << 4);
    }

    fn feed_watchdog(&mut self) {
        WATCHDOG_CLEAR.write(1);
    }
}
