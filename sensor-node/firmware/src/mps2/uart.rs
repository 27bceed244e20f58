use core::convert::Infallible;

use embassy_time::Timer;
use embedded_io_async::{ErrorType, Read, Write};
use emberwatch_wire::BAUD_RATE;

use super::machine::{CLOCK_HZ, Register};

const DATA: Register = Register(0x4000_4000);
const STATE: Register = Register(0x4000_4004);
const CONTROL: Register = Register(0x4000_4008);
const BAUD_DIVIDER: Register = Register(0x4000_4010);

const STATE_TX_FULL: u32 = 0b01;
const STATE_RX_FULL: u32 = 0b10;
const CONTROL_ENABLE_TX_AND_RX: u32 = 0b11;

/// UART0, driven by polling.
#[derive(Clone, Copy)]
pub struct Uart(());

impl Uart {
    pub fn init() -> Self {
        BAUD_DIVIDER.write(CLOCK_HZ / BAUD_RATE);
        CONTROL.write(CONTROL_ENABLE_TX_AND_RX);
        Self(())
    }

    /// Returns `false` without sending `byte` if the transmit buffer is full.
    pub fn try_send_byte(self, byte: u8) -> bool {
        if STATE.read() & STATE_TX_FULL != 0 {
            return false;
        }
        DATA.write(byte.into());
        true
    }
}

impl ErrorType for Uart {
    type Error = Infallible;
}

impl Read for Uart {
    async fn read(&mut self, bytes: &mut [u8]) -> Result<usize, Infallible> {
        while STATE.read() & STATE_RX_FULL == 0 {
            Timer::after_millis(1).await;
        }
        bytes[0] = DATA.read() as u8;
        Ok(1)
    }
}

impl Write for Uart {
    async fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        while !self.try_send_byte(bytes[0]) {
            Timer::after_millis(1).await;
        }
        Ok(1)
    }

    async fn flush(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}
