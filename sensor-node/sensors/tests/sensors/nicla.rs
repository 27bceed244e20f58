use embedded_hal::spi::{ErrorKind, ErrorType, Operation, SpiDevice};
use emberwatch_quantities::Quantity::*;
use emberwatch_quantities::{Millis, Sample};
use emberwatch_sensors::Error;
use emberwatch_sensors::nicla::{SensorHub, ensure_header_power, set_led};

use crate::assertions::{NOT_REPORTED, SENSOR_ERROR, WARMING_UP};
use crate::fakes::bus::{FakeBus, FakeClock};
use crate::fakes::registers::ByteRegisterChip;

const INITIALISED_EVENT: [u8; 4] = [254, 16, 0x7B, 0x17];
/// 21.5 °C, 1000 hPa, 45 % and 100 kΩ.
const SENSOR_EVENTS: [&[u8]; 4] =
    [&[128, 0x66, 0x08], &[129, 0x00, 0x50, 0xC3], &[130, 45], &[131, 0xA0, 0x86, 0x01, 0x00]];

#[derive(Default)]
struct FakeHub {
    is_spi_selected: bool,
    is_booted: bool,
    has_bad_flash: bool,
    enabled_sensors: [bool; 4],
    fifo: Vec<u8>,
    is_mid_transfer: bool,
}

impl FakeHub {
    fn write(&mut self, bytes: &[u8]) {
        match *bytes {
            [0x14, 1] => *self = Self { has_bad_flash: self.has_bad_flash, ..Self::default() },
            [0, 0x06, 0, 0, 0] if !self.has_bad_flash => {
                self.is_booted = true;
                self.fifo = INITIALISED_EVENT.to_vec();
            }
            [0, 0x0D, 0, 8, 0, id, 0, 0, 0x80, 0x3F, 0, 0, 0] => {
                self.enabled_sensors[usize::from(id - 128)] = self.is_booted
            }
            _ => {}
        }
    }

    fn read(&mut self, register: u8, len: usize) -> Vec<u8> {
        match register {
            0x9C => vec![0x89],
            0xA0 => vec![u8::from(self.is_booted); 2],
            0xA5 => vec![0x11 | u8::from(self.is_booted) << 1 | u8::from(self.has_bad_flash) << 2],
            0xAD => vec![if self.fifo.is_empty() { 0 } else { 0x09 }],
            0x82 if self.is_mid_transfer => {
                self.is_mid_transfer = len < self.fifo.len();
                self.fifo.drain(..len).collect()
            }
            0x82 => {
                self.is_mid_transfer = true;
                (self.fifo.len() as u16).to_le_bytes().to_vec()
            }
            _ => panic!("unexpected read of register {register:#x}"),
        }
    }
}

impl ErrorType for FakeHub {
    type Error = ErrorKind;
}

impl SpiDevice for FakeHub {
    fn transaction(&mut self, operations: &mut [Operation<u8>]) -> Result<(), ErrorKind> {
        match operations {
            _ if !self.is_spi_selected => self.is_spi_selected = true,
            [Operation::Write(bytes)] => self.write(bytes),
            [Operation::Write([register]), Operation::Read(reply)] => {
                reply.copy_from_slice(&self.read(*register, reply.len()));
            }
            _ => return Err(ErrorKind::Other),
        }
        Ok(())
    }
}

#[derive(Default)]
struct HubHarness {
    hub: SensorHub,
    chip: FakeHub,
    elapsed_s: u64,
}

impl HubHarness {
    fn new_booted() -> Self {
        let mut harness = Self::default();
        for _ in 0..3 {
            assert_eq!(harness.read_sample().get(TemperatureC), WARMING_UP);
        }
        harness
    }

    /// Queues a timestamp and an event for each enabled sensor, and reads the next second's sample.
    fn read_sample(&mut self) -> Sample {
        let events = SENSOR_EVENTS.iter().zip(self.chip.enabled_sensors).filter(|(_, is_enabled)| *is_enabled);
        let events: Vec<u8> = events.flat_map(|(event, _)| [&[251, 130], *event].concat()).collect();
        self.feed_events(&events)
    }

    /// Queues `events`, and reads the next second's sample.
    fn feed_events(&mut self, events: &[u8]) -> Sample {
        self.chip.fifo.extend(events);
        self.elapsed_s += 1;
        self.hub.read_sample(&mut self.chip, &mut FakeClock::default(), Millis::from_secs(self.elapsed_s))
    }

    /// Reads a sample in each of the next `seconds`, and returns the last.
    fn run_for(&mut self, seconds: u32) -> Sample {
        (0..seconds).map(|_| self.read_sample()).last().unwrap_or(Sample::EMPTY)
    }
}

/// Returns the sample that `SENSOR_EVENTS` encode.
fn build_expected_sample() -> Sample {
    Sample::from_iter([(TemperatureC, 21.5), (PressureHpa, 1000.0), (HumidityPct, 45.0), (GasResistanceOhm, 1e5)])
}

#[test]
fn the_hub_boots_from_flash_and_reports_four_quantities() {
    assert_eq!(HubHarness::new_booted().read_sample(), build_expected_sample());
}

#[test]
fn timestamps_meta_events_debug_messages_and_padding_are_skipped() {
    let other_events =
        [&[253, 128, 128, 128, 128, 128, 246, 130, 130, 254, 2, 128, 1, 255, 250][..], &[130; 17]].concat();
    assert_eq!(
        HubHarness::new_booted()
            .feed_events(&[&other_events[..], &SENSOR_EVENTS.concat(), &other_events, &[0, 0, 0]].concat()),
        build_expected_sample()
    );
}

#[test]
fn parsing_stops_at_an_unknown_event_id() {
    let mut harness = HubHarness::new_booted();
    let sample = harness.feed_events(&[130, 45, 115, 128, 0xFF, 0x7F]);
    assert_eq!([sample.get(HumidityPct), sample.get(TemperatureC)], [Ok(45.0), NOT_REPORTED]);
    assert_eq!(harness.read_sample(), build_expected_sample());
}

#[test]
fn pressure_is_converted_from_either_unit() {
    assert_eq!(HubHarness::new_booted().feed_events(&[129, 0x00, 0xF4, 0x01]).get(PressureHpa), Ok(1000.0));
}

#[test]
fn a_fifo_longer_than_one_chunk_is_drained() {
    let mut harness = HubHarness::new_booted();
    assert_eq!(harness.feed_events(&SENSOR_EVENTS.concat().repeat(100)), build_expected_sample());
    assert!(harness.chip.fifo.is_empty());
}

#[test]
fn a_zero_or_missing_channel_does_not_fail_the_others() {
    let mut harness = HubHarness::new_booted();
    assert_eq!(harness.feed_events(&[130, 45, 131, 0, 0, 0, 0]).get(GasResistanceOhm), SENSOR_ERROR);
    harness.chip.enabled_sensors[3] = false;
    let sample = harness.run_for(5);
    assert_eq!([sample.get(GasResistanceOhm), sample.get(TemperatureC)], [SENSOR_ERROR, Ok(21.5)]);
}

#[test]
fn sensors_are_enabled_again_after_the_hub_reboots() {
    let mut harness = HubHarness::new_booted();
    harness.chip.enabled_sensors = [false; 4];
    harness.feed_events(&INITIALISED_EVENT);
    assert_eq!(harness.read_sample(), build_expected_sample());
}

#[test]
fn a_hub_that_returns_to_its_bootloader_is_booted_again() {
    let mut harness = HubHarness::new_booted();
    harness.chip = FakeHub { is_spi_selected: true, ..FakeHub::default() };
    assert_eq!(harness.read_sample().get(TemperatureC), SENSOR_ERROR);
    assert_eq!(harness.run_for(4), build_expected_sample());
}

#[test]
fn failed_flash_verification_is_a_permanent_sensor_error() {
    let mut harness = HubHarness::default();
    harness.chip.has_bad_flash = true;
    harness.run_for(2);
    for _ in 0..100 {
        assert_eq!(harness.read_sample().get(TemperatureC), SENSOR_ERROR);
    }
}

#[test]
fn the_ldo_is_written_only_if_its_setting_differs() {
    let mut bus = FakeBus::default();
    let chip = bus.attach_chip(0x6A, ByteRegisterChip::new(&[(0x07, &[0xA8])]));
    assert_eq!([ensure_header_power(&mut bus), ensure_header_power(&mut bus)], [Ok(()); 2]);
    assert_eq!(chip.borrow().writes, [[0x07, 0x28], [0x07, 0x64], [0x07, 0xE4]]);
}

#[test]
fn an_ldo_setting_that_does_not_read_back_is_an_error() {
    let mut bus = FakeBus::default();
    assert_eq!(ensure_header_power(&mut bus), Err(Error::Bus));
    bus.attach_chip(0x6A, ByteRegisterChip::new(&[])).borrow_mut().is_read_only = true;
    assert_eq!(ensure_header_power(&mut bus), Err(Error::BadReply));
}

#[test]
fn set_led_writes_red_to_the_third_output_and_updates_the_color_last() {
    let mut bus = FakeBus::default();
    let chip = bus.attach_chip(0x53, ByteRegisterChip::new(&[]));
    set_led(&mut bus, [200, 100, 50]).unwrap();
    assert!(chip.borrow().writes.ends_with(&[[0x32, 200], [0x21, 100], [0x10, 50], [0x40, 0xC5]]));
}
