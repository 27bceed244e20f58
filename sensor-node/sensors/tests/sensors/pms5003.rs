use emberwatch_quantities::Quantity::*;
use emberwatch_quantities::{Millis, Sample};
use emberwatch_sensors::Pms5003;

use crate::assertions::{NOT_REPORTED, SENSOR_ERROR, WARMING_UP};

fn encode_frame(masses: [u16; 3], particle_count: u16) -> Vec<u8> {
    let words = [&[0x424D, 28, 0, 0, 0][..], &masses, &[particle_count, 0, 0, 0, 0, 0, 0x9700]].concat();
    let mut bytes: Vec<u8> = words.iter().flat_map(|word| word.to_be_bytes()).collect();
    bytes.extend(bytes.iter().copied().map(u16::from).sum::<u16>().to_be_bytes());
    bytes
}

/// Pushes `bytes` at the time `second`, and returns the sensor's next sample.
fn feed_bytes(sensor: &mut Pms5003, bytes: &[u8], second: u64) -> Sample {
    for &byte in bytes {
        sensor.push(byte, Millis::from_secs(second));
    }
    sensor.take_sample(Millis::from_secs(second))
}

fn build_warmed_up_sensor() -> Pms5003 {
    let mut sensor = Pms5003::default();
    for second in 0..30 {
        assert_eq!(feed_bytes(&mut sensor, &encode_frame([1, 2, 3], 300), second).get(Pm25Ugm3), WARMING_UP);
    }
    sensor
}

#[test]
fn the_sample_is_empty_before_the_first_frame_and_an_error_after_the_frame_timeout() {
    assert!(feed_bytes(&mut Pms5003::default(), b"noise", 100).is_empty());
    let mut sensor = build_warmed_up_sensor();
    let sample = feed_bytes(&mut sensor, &encode_frame([1, 2, 3], 300), 30);
    assert_eq!(sample, Sample::from_iter([(Pm1Ugm3, 1.0), (Pm25Ugm3, 2.0), (Pm10Ugm3, 3.0)]));
    assert_eq!([34, 35].map(|second| feed_bytes(&mut sensor, &[], second).get(Pm25Ugm3)), [NOT_REPORTED, SENSOR_ERROR]);
}

#[test]
fn a_checksum_that_ends_with_the_start_byte_does_not_lose_the_next_frame() {
    let clean_air_frame = encode_frame([0; 3], 0);
    let bytes = [&clean_air_frame[30..], &clean_air_frame].concat();
    assert_eq!(bytes[..4], [0x01, 0x42, 0x42, 0x4D]);
    assert_eq!(feed_bytes(&mut build_warmed_up_sensor(), &bytes, 30).get(Pm25Ugm3), Ok(0.0));
}

#[test]
fn a_corrupt_or_truncated_frame_is_dropped_and_the_next_is_parsed() {
    let mut sensor = build_warmed_up_sensor();
    let valid_frame = encode_frame([1, 2, 3], 300);
    let mut corrupt_frame = valid_frame.clone();
    corrupt_frame[12] ^= 0x40;
    assert!(feed_bytes(&mut sensor, &corrupt_frame, 30).get(Pm25Ugm3).is_err());
    assert_eq!(feed_bytes(&mut sensor, &[&valid_frame[..11], &valid_frame].concat(), 31).get(Pm25Ugm3), Ok(2.0));
}

#[test]
fn wake_up_frames_are_discarded_and_become_a_sensor_error_after_30_seconds() {
    let mut sensor = build_warmed_up_sensor();
    let readings: Vec<_> =
        (30..70).map(|second| feed_bytes(&mut sensor, &encode_frame([9; 3], 0), second).get(Pm25Ugm3)).collect();
    assert_eq!(readings[..29], [WARMING_UP; 29]);
    assert_eq!(readings[29..], [SENSOR_ERROR; 11]);
}

#[test]
fn a_full_scale_reading_is_reported_during_the_warm_up() {
    assert_eq!(feed_bytes(&mut Pms5003::default(), &encode_frame([4000; 3], 65_535), 0).get(Pm25Ugm3), Ok(4000.0));
}
