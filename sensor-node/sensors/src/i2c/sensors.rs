//! The set of I2C sensors of one node: configuration, discovery and sampling.

use embedded_hal::delay::DelayNs;
use embedded_hal::i2c::I2c;
use emberwatch_quantities::{Millis, Sample};

use super::ads1115::AnalogInput;
use super::chip::Chip;
use super::device::{Bus, Device};
use super::driver::Driver;
use crate::error::Error;
use crate::merger::SampleMerger;
use crate::scale::Scale;
use crate::supervisor::{DriverRequest, Supervisor};

/// The node already has [`I2cSensors::CAPACITY`] sensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a node supports at most {} I2C sensors and analog inputs", I2cSensors::CAPACITY)]
pub struct CapacityError;

/// The sensors of one node on one bus. It does not own the bus, which several nodes may share.
#[derive(Clone, Debug, Default)]
pub struct I2cSensors {
    /// In descending order of preference.
    sensors: heapless::Vec<Sensor, { Self::CAPACITY }>,
    merger: SampleMerger,
    discovery: Discovery,
}

/// The candidates that the next sample probes. A candidate is a chip type with one of its addresses.
#[derive(Clone, Copy, Debug, Default)]
enum Discovery {
    #[default]
    Disabled,
    AllCandidates,
    /// After the first scan each sample probes one candidate, because on a hung bus every probe waits for a timeout.
    OneCandidate {
        index: usize,
    },
}

impl I2cSensors {
    /// Each analog input counts as one sensor.
    pub const CAPACITY: usize = 8;

    /// Returns an empty set without discovery, which reads only the sensors that the caller adds.
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns a set that detects sensors by their identity checks, including those that are connected later.
    pub fn with_discovery() -> Self {
        Self { discovery: Discovery::AllCandidates, ..Self::default() }
    }

    /// Adds `chip` at `address`. If `address` is `None`, each of the chip's addresses is probed. For an ADS1115 this
    /// does nothing: use [`Self::add_analog_input`].
    pub fn add_chip(&mut self, chip: Chip, address: Option<u8>) -> Result<(), CapacityError> {
        match Driver::from_chip(chip) {
            Some(driver) => self.insert_sensor(Sensor::new(driver, address)),
            None => Ok(()),
        }
    }

    /// Adds `input` (0 to 3) of the ADS1115 at `address`. Any other `input` always reports an error.
    pub fn add_analog_input(&mut self, address: u8, input: u8, scale: Scale) -> Result<(), CapacityError> {
        self.insert_sensor(Sensor::new(Driver::Analog(AnalogInput { input, scale }), Some(address)))
    }

    /// Reads every sensor and merges the samples. Call once a second. `bus` must time out if a transfer hangs.
    pub fn read_sample(&mut self, bus: &mut impl I2c, delay: &mut impl DelayNs, now: Millis) -> Sample {
        self.discover_sensors(bus, delay, now);
        let mut samples = [Sample::EMPTY; Self::CAPACITY];
        for (index, sample) in samples.iter_mut().enumerate().take(self.sensors.len()) {
            let used_addresses = self.get_used_addresses();
            *sample = self.sensors[index].read_sample(bus, delay, &used_addresses, now);
        }
        self.merger.merge_samples(&samples, now)
    }

    /// Returns each sensor that has ever responded, with its address. An ADS1115 appears once for each input.
    pub fn iter_detected(&self) -> impl Iterator<Item = (Chip, u8)> {
        let detected = self.sensors.iter().filter(|sensor| sensor.has_responded);
        detected.filter_map(|sensor| Some((sensor.driver.get_chip(), sensor.address?)))
    }

    /// Returns each sensor with more than a transient error, with its address if that is known. The merged sample does
    /// not show such a failure when another sensor supplies the same quantities.
    pub fn iter_failing(&self) -> impl Iterator<Item = (Chip, Option<u8>)> {
        let failing = self.sensors.iter().filter(|sensor| sensor.supervisor.has_failed());
        failing.map(|sensor| (sensor.driver.get_chip(), sensor.address))
    }

    fn get_used_addresses(&self) -> [Option<u8>; Self::CAPACITY] {
        core::array::from_fn(|index| self.sensors.get(index)?.address)
    }

    /// Inserts `sensor` after every sensor of the same or a lower preference rank.
    fn insert_sensor(&mut self, sensor: Sensor) -> Result<(), CapacityError> {
        let get_rank = |sensor: &Sensor| sensor.driver.get_chip().get_preference_rank();
        let insertion_index = self.sensors.iter().take_while(|other| get_rank(other) <= get_rank(&sensor)).count();
        // `Vec::insert` would link `memmove`, which adds 1.5 KB to the firmware.
        self.sensors.push(sensor).map_err(|_| CapacityError)?;
        for index in (insertion_index + 1..self.sensors.len()).rev() {
            self.sensors.swap(index - 1, index);
        }
        self.merger.insert_source(insertion_index);
        Ok(())
    }

    fn discover_sensors(&mut self, bus: &mut dyn Bus, delay: &mut dyn DelayNs, now: Millis) {
        let selected_index = match self.discovery {
            Discovery::Disabled => return,
            Discovery::AllCandidates => None,
            Discovery::OneCandidate { index } => Some(index),
        };
        let mut candidate_count = 0;
        for chip in Chip::ALL.into_iter().filter(|chip| *chip != Chip::Ads1115) {
            for &address in chip.get_addresses() {
                if selected_index.is_none_or(|index| index == candidate_count) {
                    self.probe_candidate(chip, &mut Device { bus, delay, address }, now);
                }
                candidate_count += 1;
            }
        }
        let next_index = selected_index.map_or(0, |index| (index + 1) % candidate_count);
        self.discovery = Discovery::OneCandidate { index: next_index };
    }

    /// Adds `chip` at the address of `device` if it starts there, unless an existing sensor reserves that address.
    fn probe_candidate(&mut self, chip: Chip, device: &mut Device, now: Millis) {
        let reserves_address = |sensor: &Sensor| match sensor.address {
            Some(address) => address == device.address,
            None => sensor.driver.get_chip() == chip,
        };
        if !self.sensors.is_full()
            && !self.sensors.iter().any(reserves_address)
            && let Some(mut driver) = Driver::from_chip(chip)
            && driver.start_chip(device).is_ok()
        {
            let supervisor = Supervisor::new_running(now);
            let sensor = Sensor { driver, address: Some(device.address), has_responded: true, supervisor };
            // This cannot fail, because the capacity was checked above.
            self.insert_sensor(sensor).ok();
        }
    }
}

#[derive(Clone, Debug)]
struct Sensor {
    driver: Driver,
    /// It never changes once it is known, so that a different chip cannot replace this one unnoticed.
    address: Option<u8>,
    has_responded: bool,
    supervisor: Supervisor,
}

impl Sensor {
    fn new(driver: Driver, address: Option<u8>) -> Self {
        Self { driver, address, has_responded: false, supervisor: Supervisor::default() }
    }

    /// A sensor without an address takes its chip's first address that responds and is not in `used_addresses`.
    fn read_sample(
        &mut self,
        bus: &mut dyn Bus,
        delay: &mut dyn DelayNs,
        used_addresses: &[Option<u8>],
        now: Millis,
    ) -> Sample {
        let Self { driver, address, has_responded, supervisor } = self;
        supervisor.read_sample(driver.get_quantities(), now, &mut |request| match (request, *address) {
            (DriverRequest::Poll { uptime }, Some(address)) => {
                driver.read_sample(&mut Device { bus, delay, address }, uptime)
            }
            (_, known_address) => {
                let candidates =
                    if known_address.is_some() { known_address.as_slice() } else { driver.get_chip().get_addresses() };
                let responding_address = candidates
                    .iter()
                    .copied()
                    .filter(|&address| known_address.is_some() || !used_addresses.contains(&Some(address)))
                    .find(|&address| driver.start_chip(&mut Device { bus, delay, address }).is_ok());
                *address = Some(responding_address.ok_or(Error::Bus)?);
                *has_responded = true;
                Ok(Sample::EMPTY)
            }
        })
    }
}
