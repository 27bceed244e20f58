//! Feeds the drivers random bytes and bus errors, with enough valid replies to pass the identity checks.

use embedded_hal::spi::{ErrorKind, ErrorType, Operation, SpiDevice};
use emberwatch_quantities::{Millis, Quantity, Sample};
use emberwatch_sensors::nicla::SensorHub;
use emberwatch_sensors::{Pms5003, Scale};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::fakes::bus::{FakeChip, FakeClock};
use crate::fakes::registers::{ByteRegisterChip, WordRegisterChip};
use crate::fakes::sensirion::{CommandHandler, Reply, Sensirion};
use crate::harness::TestHarness;

/// Returns the number of values in `sample`, and asserts that each is finite.
fn count_finite_values(sample: Sample) -> usize {
    let values: Vec<f32> = sample.iter_reported().filter_map(|(_, reading)| reading.ok()).collect();
    assert!(values.iter().all(|value| value.is_finite()), "{sample:?}");
    values.len()
}

/// A Sensirion chip or a sensor hub with random replies.
struct RandomChip {
    rng: ChaCha8Rng,
}

impl CommandHandler for RandomChip {
    fn handle_command(&mut self, _: &[u8], _: u64) -> Option<Reply> {
        let mask = *[0x0FFF, 0xFFFF].choose(&mut self.rng)?;
        if !self.rng.random_bool(0.95) {
            return None;
        }
        Some(Reply::new(0, (0..20).map(|_| self.rng.random::<u16>() & mask).collect()))
    }
}

/// Randomly rejects writes to `chip` and corrupts its replies.
struct UnreliableChip<C> {
    chip: C,
    rng: ChaCha8Rng,
}

impl<C: FakeChip> FakeChip for UnreliableChip<C> {
    fn write(&mut self, bytes: &[u8], now_ms: u64) -> Option<()> {
        self.chip.write(bytes, now_ms).filter(|()| self.rng.random_bool(0.95))
    }

    fn read(&mut self, now_ms: u64) -> Option<Vec<u8>> {
        let reply = self.chip.read(now_ms)?;
        Some(if self.rng.random_bool(0.2) { reply.iter().map(|_| self.rng.random()).collect() } else { reply })
    }
}

#[test]
fn random_i2c_replies_yield_finite_values_or_errors_in_bounded_time() {
    let mut value_count = 0;
    for seed in 0..100 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut harness = TestHarness::with_discovery();
        harness
            .sensors
            .add_analog_input(0x49, 2, Scale { quantity: Quantity::CoPpm, zero_v: 0.0, per_volt: 1.0 })
            .unwrap();
        for address in [0x44, 0x58, 0x69] {
            harness.bus.attach_chip(
                address,
                UnreliableChip { chip: Sensirion::new(RandomChip { rng: rng.clone() }), rng: rng.clone() },
            );
        }
        for (address, mut chip, calibration_register) in
            [(0x76, ByteRegisterChip::new_bme680(), 0x8A), (0x77, ByteRegisterChip::new_bmp390(), 0x31)]
        {
            rng.fill(&mut chip.bytes[calibration_register..][..23]);
            harness.bus.attach_chip(address, UnreliableChip { chip, rng: rng.clone() });
        }
        harness
            .bus
            .attach_chip(0x48, UnreliableChip { chip: WordRegisterChip::new_tmp105(rng.random()), rng: rng.clone() });
        harness.bus.attach_chip(0x49, UnreliableChip { chip: WordRegisterChip::new_ads1115(rng.random()), rng });
        value_count += (0..200).map(|_| count_finite_values(harness.read_sample())).sum::<usize>();
    }
    assert!(value_count > 20_000);
}

impl ErrorType for RandomChip {
    type Error = ErrorKind;
}

impl SpiDevice for RandomChip {
    fn transaction(&mut self, operations: &mut [Operation<u8>]) -> Result<(), ErrorKind> {
        if let [Operation::Write([register]), Operation::Read(reply)] = operations {
            let likely_bytes = [0, 0, 0, 1, 128, 129, 130, 131, 250, 253, 254, 16, self.rng.random()];
            reply.fill_with(|| likely_bytes[self.rng.random_range(..likely_bytes.len())]);
            match register {
                0x9C => reply[0] = 0x89,
                0xA5 => reply[0] = 0x13,
                0xAD => reply[0] = self.rng.random(),
                0x81 | 0x82 if self.rng.random_bool(0.9) && reply.len() == 2 => reply[1] &= 1,
                _ => {}
            }
        }
        if self.rng.random_bool(0.99) { Ok(()) } else { Err(ErrorKind::Other) }
    }
}

#[test]
fn random_hub_replies_yield_finite_values_or_errors() {
    let mut hub = SensorHub::default();
    let mut chip = RandomChip { rng: ChaCha8Rng::seed_from_u64(1) };
    let samples =
        (0..20_000).map(|second| hub.read_sample(&mut chip, &mut FakeClock::default(), Millis::from_secs(second)));
    assert!(samples.map(count_finite_values).sum::<usize>() > 1000);
}

#[test]
fn random_serial_bytes_are_not_parsed_as_pms5003_frames() {
    let mut sensor = Pms5003::default();
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for now in (0..1000).map(Millis::from_secs) {
        let bytes = [&[0x42, 0x4D, 0, 28][..], &rng.random::<[u8; 32]>()].concat();
        for byte in bytes {
            sensor.push(byte, now);
        }
        assert!(sensor.take_sample(now).is_empty());
    }
}
