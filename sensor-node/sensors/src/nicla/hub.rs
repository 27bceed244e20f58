//! The BHI260AP sensor hub, which provides the readings of the board's BME688 and BMP390.

use embedded_hal::delay::DelayNs;
use embedded_hal::spi::{Operation, SpiDevice};
use emberwatch_quantities::{Millis, ReadingError, Sample};

use super::fifo::{FIRST_SENSOR_ID, FifoContents, QUANTITIES};
use crate::error::{Error, check_reply};
use crate::supervisor::{DriverRequest, Supervisor};

/// Set in the register address of a read.
const READ_FLAG: u8 = 0x80;
const COMMAND_REGISTER: u8 = 0x00;
const RESET_REQUEST_REGISTER: u8 = 0x14;
const PRODUCT_ID_REGISTER: u8 = 0x1C;
const KERNEL_VERSION_REGISTER: u8 = 0x20;
const BOOT_STATUS_REGISTER: u8 = 0x25;
const INTERRUPT_STATUS_REGISTER: u8 = 0x2D;

const PRODUCT_ID: u8 = 0x89;
const BOOT_FROM_FLASH_COMMAND: u8 = 0x06;
const CONFIGURE_SENSOR_COMMAND: u8 = 0x0D;

// The bits of `BOOT_STATUS_REGISTER`.
const FLASH_VERIFIED: u8 = 0x02;
const FLASH_VERIFICATION_FAILED: u8 = 0x04;
const INTERFACE_READY: u8 = 0x10;

const SAMPLE_RATE_HZ: f32 = 1.0;
/// It holds several seconds of events. The nRF52832 transfers at most 255 bytes in one SPI operation.
const CHUNK_LEN: usize = 252;
/// A longer FIFO is an error: far fewer bytes accumulate between polls.
const MAX_FIFO_LEN: usize = 4096;
/// A quantity without an event in this many consecutive polls reports an error.
const ERROR_MISS_COUNT: u8 = 5;

struct Fifo {
    register: u8,
    /// The bits of `INTERRUPT_STATUS_REGISTER` that indicate pending data.
    status_mask: u8,
}

const WAKE_UP_FIFO: Fifo = Fifo { register: 0x01, status_mask: 0x06 };
const NON_WAKE_UP_FIFO: Fifo = Fifo { register: 0x02, status_mask: 0x18 };

/// Reads temperature, pressure, humidity and gas resistance over SPI mode 0.
#[derive(Clone, Debug, Default)]
pub struct SensorHub {
    supervisor: Supervisor,
    driver: Driver,
}

impl SensorHub {
    /// Call once a second. Each call advances the hub's boot by at most one phase, so no call blocks on it.
    pub fn read_sample(&mut self, spi: &mut impl SpiDevice, delay: &mut impl DelayNs, now: Millis) -> Sample {
        self.supervisor.read_sample(&QUANTITIES, now, &mut |request| match request {
            DriverRequest::Start => self.driver.reset_hub(spi, delay).map(|()| Sample::EMPTY),
            // After a failed transfer, the read position in a FIFO is unknown.
            DriverRequest::Poll { .. } => self.driver.poll_hub(spi, delay).map_err(|_| Error::NeedsRestart),
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Phase {
    #[default]
    Resetting,
    Booting,
    Measuring,
}

#[derive(Clone, Debug, Default)]
struct Driver {
    phase: Phase,
    /// For each of `QUANTITIES`, the number of polls since its last event.
    miss_counts: [u8; QUANTITIES.len()],
}

impl Driver {
    fn reset_hub(&mut self, spi: &mut impl SpiDevice, delay: &mut impl DelayNs) -> Result<(), Error> {
        *self = Self::default();
        select_spi_interface(spi, delay)?;
        write_register(spi, &[RESET_REQUEST_REGISTER, 1])
    }

    /// Advances the boot and returns an empty sample, or reads the measurements if the boot is complete.
    fn poll_hub(&mut self, spi: &mut impl SpiDevice, delay: &mut impl DelayNs) -> Result<Sample, Error> {
        if self.phase == Phase::Resetting {
            select_spi_interface(spi, delay)?;
        }
        check_reply(read_registers(spi, PRODUCT_ID_REGISTER)? == [PRODUCT_ID])?;
        let [boot_status] = read_registers(spi, BOOT_STATUS_REGISTER)?;
        match self.phase {
            Phase::Resetting if boot_status & INTERFACE_READY != 0 => {
                write_register(spi, &[COMMAND_REGISTER, BOOT_FROM_FLASH_COMMAND, 0, 0, 0])?;
                self.phase = Phase::Booting;
            }
            Phase::Booting if boot_status & FLASH_VERIFICATION_FAILED != 0 => return Err(Error::BadReply),
            Phase::Booting if boot_status & INTERFACE_READY != 0 && boot_status & FLASH_VERIFIED != 0 => {
                drain_fifos(spi)?;
                enable_sensors(spi)?;
                self.phase = Phase::Measuring;
            }
            Phase::Measuring => return self.read_measurements(spi),
            Phase::Resetting | Phase::Booting => {}
        }
        Ok(Sample::EMPTY)
    }

    fn read_measurements(&mut self, spi: &mut impl SpiDevice) -> Result<Sample, Error> {
        // The kernel version is zero if the hub has returned to its bootloader.
        check_reply(read_registers(spi, KERNEL_VERSION_REGISTER)? != [0, 0])?;
        let FifoContents { mut sample, has_booted } = drain_fifos(spi)?;
        if has_booted {
            enable_sensors(spi)?;
        }
        for (quantity, miss_count) in QUANTITIES.into_iter().zip(&mut self.miss_counts) {
            let is_missing = sample.get(quantity) == Err(ReadingError::NotReported);
            *miss_count = if is_missing { miss_count.saturating_add(1) } else { 0 };
            if *miss_count >= ERROR_MISS_COUNT {
                sample.set(quantity, Err(ReadingError::SensorError));
            }
        }
        Ok(sample)
    }
}

/// The hub starts in I2C mode, and switches to SPI on the first SPI transfer, whose reply is invalid.
fn select_spi_interface(spi: &mut impl SpiDevice, delay: &mut impl DelayNs) -> Result<(), Error> {
    read_registers::<1>(spi, PRODUCT_ID_REGISTER)?;
    delay.delay_ms(1);
    Ok(())
}

fn enable_sensors(spi: &mut impl SpiDevice) -> Result<(), Error> {
    let [rate0, rate1, rate2, rate3] = SAMPLE_RATE_HZ.to_le_bytes();
    for sensor_id in (FIRST_SENSOR_ID..).take(QUANTITIES.len()) {
        // After the register: the 16-bit command, the 16-bit payload length, the sensor, its rate and zero latency.
        let request =
            [COMMAND_REGISTER, CONFIGURE_SENSOR_COMMAND, 0, 8, 0, sensor_id, rate0, rate1, rate2, rate3, 0, 0, 0];
        write_register(spi, &request)?;
    }
    Ok(())
}

fn drain_fifos(spi: &mut impl SpiDevice) -> Result<FifoContents, Error> {
    let mut contents = FifoContents::EMPTY;
    let [interrupt_status] = read_registers(spi, INTERRUPT_STATUS_REGISTER)?;
    for fifo in [WAKE_UP_FIFO, NON_WAKE_UP_FIFO] {
        if interrupt_status & fifo.status_mask == 0 {
            continue;
        }
        let fifo_len = usize::from(u16::from_le_bytes(read_registers(spi, fifo.register)?));
        check_reply(fifo_len <= MAX_FIFO_LEN)?;
        let mut buffer = [0; CHUNK_LEN];
        for offset in (0..fifo_len).step_by(CHUNK_LEN) {
            let chunk = &mut buffer[..CHUNK_LEN.min(fifo_len - offset)];
            read_registers_into(spi, fifo.register, chunk)?;
            // Later chunks may begin in the middle of an event, so they are discarded.
            if offset == 0 {
                contents.parse_events(chunk);
            }
        }
    }
    Ok(contents)
}

fn read_registers<const N: usize>(spi: &mut impl SpiDevice, first_register: u8) -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    read_registers_into(spi, first_register, &mut bytes)?;
    Ok(bytes)
}

fn read_registers_into(spi: &mut impl SpiDevice, first_register: u8, bytes: &mut [u8]) -> Result<(), Error> {
    spi.transaction(&mut [Operation::Write(&[READ_FLAG | first_register]), Operation::Read(bytes)])
        .map_err(|_| Error::Bus)
}

fn write_register(spi: &mut impl SpiDevice, register_and_data: &[u8]) -> Result<(), Error> {
    spi.write(register_and_data).map_err(|_| Error::Bus)
}
