use embedded_hal::delay::DelayNs;
use embedded_hal::i2c::I2c;

use crate::error::Error;

/// A dyn-compatible I2C bus with a fixed error type, so that the drivers need no generics.
pub(crate) trait Bus {
    /// Writes `request`, then reads `reply` after a repeated start. Either buffer may be empty.
    fn transfer(&mut self, address: u8, request: &[u8], reply: &mut [u8]) -> Result<(), Error>;
}

impl<T: I2c> Bus for T {
    fn transfer(&mut self, address: u8, request: &[u8], reply: &mut [u8]) -> Result<(), Error> {
        let result = match (request, reply) {
            (request, []) => self.write(address, request),
            ([], reply) => self.read(address, reply),
            (request, reply) => self.write_read(address, request, reply),
        };
        result.map_err(|_| Error::Bus)
    }
}

/// The chip at `address` on `bus`.
pub(super) struct Device<'a> {
    pub bus: &'a mut dyn Bus,
    pub delay: &'a mut dyn DelayNs,
    pub address: u8,
}

impl Device<'_> {
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.bus.transfer(self.address, bytes, &mut [])
    }

    pub fn read(&mut self, bytes: &mut [u8]) -> Result<(), Error> {
        self.bus.transfer(self.address, &[], bytes)
    }

    pub fn read_registers<const N: usize>(&mut self, first_register: u8) -> Result<[u8; N], Error> {
        let mut bytes = [0; N];
        self.bus.transfer(self.address, &[first_register], &mut bytes)?;
        Ok(bytes)
    }
}
