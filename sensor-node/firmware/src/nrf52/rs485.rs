//! A UART transmitter that also controls the direction of an optional RS-485 transceiver.

use embassy_nrf::buffered_uarte::BufferedUarteTx;
use embassy_nrf::gpio::Output;
use embassy_time::Timer;
use embedded_io_async::{ErrorType, Write};

pub struct Transceiver<'a> {
    pub tx: BufferedUarteTx<'a>,
    /// Connected to the transceiver's DE and /RE pins.
    pub driver_enable: Output<'a>,
}

impl<'a> ErrorType for Transceiver<'a> {
    type Error = <BufferedUarteTx<'a> as ErrorType>::Error;
}

impl Write for Transceiver<'_> {
    /// Drives the bus for the whole of `frame`.
    async fn write(&mut self, frame: &[u8]) -> Result<usize, Self::Error> {
        // Waits for the gateway's adapter to release the bus.
        Timer::after_millis(2).await;
        self.driver_enable.set_high();
        let result = self.tx.write_all(frame).await.and(self.tx.flush().await);
        // The last byte is still being shifted out when `flush` returns.
        Timer::after_micros(300).await;
        self.driver_enable.set_low();
        result.map(|()| frame.len())
    }

    async fn flush(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}
