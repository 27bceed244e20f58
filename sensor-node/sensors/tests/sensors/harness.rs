use emberwatch_quantities::{Millis, Quantity, Reading, Sample};
use emberwatch_sensors::I2cSensors;

use crate::fakes::bus::FakeBus;

/// The total delay that the drivers may request for one sample.
const MAX_SAMPLE_DELAY_MS: u64 = 130;

/// Samples `sensors` on a fake bus, once per simulated second.
pub struct TestHarness {
    pub sensors: I2cSensors,
    pub bus: FakeBus,
    elapsed_s: u64,
}

impl TestHarness {
    pub fn new(sensors: I2cSensors) -> Self {
        Self { sensors, bus: FakeBus::default(), elapsed_s: 0 }
    }

    pub fn with_discovery() -> Self {
        Self::new(I2cSensors::with_discovery())
    }

    /// Reads the next second's sample, and asserts that the drivers' delays are within `MAX_SAMPLE_DELAY_MS`.
    pub fn read_sample(&mut self) -> Sample {
        let now = Millis::from_secs(self.elapsed_s);
        self.elapsed_s += 1;
        let mut clock = self.bus.clock.clone();
        clock.now_ms.set(now.0);
        let sample = self.sensors.read_sample(&mut self.bus, &mut clock, now);
        let delay_ms = clock.now_ms.get() - now.0;
        assert!(delay_ms <= MAX_SAMPLE_DELAY_MS, "the drivers waited for {delay_ms} ms");
        sample
    }

    /// Reads a sample in each of the next `seconds`, and returns the last.
    pub fn run_for(&mut self, seconds: u32) -> Sample {
        let mut sample = Sample::EMPTY;
        for _ in 0..seconds {
            sample = self.read_sample();
        }
        sample
    }

    /// Returns the reading of `quantity` in each of the next `seconds`.
    pub fn collect_readings(&mut self, quantity: Quantity, seconds: u32) -> Vec<Reading> {
        (0..seconds).map(|_| self.read_sample().get(quantity)).collect()
    }
}
