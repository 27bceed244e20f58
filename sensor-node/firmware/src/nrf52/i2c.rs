//! An I2C bus with a transaction timeout and bus recovery.

use embassy_nrf::Peri;
use embassy_nrf::gpio::{AnyPin, Flex, Level, OutputDrive, Pull};
use embassy_nrf::interrupt::typelevel::Binding;
use embassy_nrf::twim::{Config, Error, Instance, InterruptHandler, Twim};
use embassy_time::{Duration, block_for};
use embedded_hal::i2c::{ErrorType, I2c, Operation};

/// It exceeds the clock stretching of every supported sensor.
const TRANSACTION_TIMEOUT: Duration = Duration::from_millis(50);

/// Open the bus again for each sample, which also resets a stuck controller. After a timeout, every further transaction
/// fails immediately.
pub struct I2cBus<'a>(Option<Twim<'a>>);

impl<'a> I2cBus<'a> {
    /// Written data is copied to `tx_buffer` if it is in flash, which the controller's DMA cannot read.
    pub fn open<T: Instance>(
        controller: Peri<'a, T>,
        irq: impl Binding<T::Interrupt, InterruptHandler<T>> + 'a,
        [sda, scl]: &'a mut [Peri<'static, AnyPin>; 2],
        tx_buffer: &'a mut [u8; 16],
    ) -> Self {
        recover_bus([sda.reborrow(), scl.reborrow()].map(Flex::new));
        let mut config = Config::default();
        config.sda_pullup = true;
        config.scl_pullup = true;
        Self(Some(Twim::new(controller, irq, sda.reborrow(), scl.reborrow(), config, tx_buffer)))
    }
}

/// Sends up to nine clock pulses. A target that was interrupted within a byte holds SDA low until the byte ends.
fn recover_bus([mut sda, mut scl]: [Flex; 2]) {
    let wait_half_period = || block_for(Duration::from_micros(50));
    sda.set_as_input(Pull::Up);
    scl.set_high();
    scl.set_as_input_output(Pull::Up, OutputDrive::Standard0Disconnect1);
    wait_half_period();
    for _ in 0..9 {
        if sda.is_high() {
            break;
        }
        for level in [Level::Low, Level::High] {
            scl.set_level(level);
            wait_half_period();
        }
    }
}

impl ErrorType for I2cBus<'_> {
    type Error = Error;
}

impl I2c for I2cBus<'_> {
    fn transaction(&mut self, address: u8, operations: &mut [Operation<'_>]) -> Result<(), Error> {
        let result = self.0.as_mut().ok_or(Error::Timeout)?.blocking_transaction_timeout(
            address,
            operations,
            TRANSACTION_TIMEOUT,
        );
        if result == Err(Error::Timeout) {
            self.0 = None;
        }
        result
    }
}
