extern crate std;

use std::vec::Vec;

use emberwatch_detect::State;
use emberwatch_quantities::{Quantity, ReadingError, Sample};
use rand::{RngExt, SeedableRng};

use super::{Frame, FrameError, FrameReader, MAX_PACKET_LEN, encode_frame};
use crate::message::{Alarm, Message, NodeCommand, NodeHealth, NodeId, PollRequest, Report};
use crate::readings::Readings;

const NODE_ID: NodeId = NodeId(0x1234_abcd);

fn build_report(sample: &Sample) -> Message {
    let health = NodeHealth {
        sequence: 300,
        uptime_s: 299,
        state: State::Watch,
        risk_pct: 31,
        is_latched: false,
        press_count: 2,
        failing_sensor_count: 0,
    };
    Message::Report(Report { address: Some(7), id: NODE_ID, health, readings: Readings::from(sample) })
}

fn build_example_report() -> Message {
    let mut sample = Sample::EMPTY;
    sample.set(Quantity::TemperatureC, Ok(21.5));
    sample.set(Quantity::CoPpm, Err(ReadingError::WarmingUp));
    build_report(&sample)
}

fn decode_stream(bytes: &[u8]) -> Vec<Result<Message, FrameError>> {
    let mut reader = FrameReader::default();
    bytes.iter().filter_map(|byte| reader.push_byte(*byte)).collect()
}

/// Frames arbitrary bytes with a valid CRC.
fn encode_payload(payload: &[u8]) -> Frame {
    let mut packet = [0; MAX_PACKET_LEN];
    packet[..payload.len()].copy_from_slice(payload);
    encode_frame(&mut packet, payload.len())
}

/// Installed nodes are not reflashed for each release. The payloads are the examples in `docs/wire.md`.
#[test]
fn version_1_encoding_is_stable() {
    let report_payload =
        b"E\x01\x00\x01\x07\xcd\xab\x34\x12\xac\x02\xab\x02\x02\x1f\x00\x02\x00\x02\x00\x00\x00\x00\xac\x41\x03\x01";
    assert_eq!(build_example_report().to_frame(), encode_payload(report_payload));

    let command = NodeCommand { alarm: Alarm::Fire, silence_s: 600, ..NodeCommand::default() };
    let poll = Message::Poll(PollRequest { address: Some(7), command: Some((NODE_ID, command)) });
    let poll_payload = b"E\x01\x01\x01\x07\x01\xcd\xab\x34\x12\x03\xd8\x04\x00\x00\x00\x00";
    assert_eq!(poll.to_frame(), encode_payload(poll_payload));

    let names_by_code = "temperature_c humidity_pct pressure_hpa co_ppm tvoc_ppb eco2_ppm h2_raw ethanol_raw \
                         gas_resistance_ohm pm1_0_ugm3 pm2_5_ugm3 pm10_ugm3 nc0_5_cm3 nc1_0_cm3 nc2_5_cm3 \
                         obscuration_pct_ft transmittance_pct ionization_drop_pct h2_ppm voc_index \
                         nox_index co2_ppm";
    for (expected_name, quantity) in names_by_code.split(' ').zip(Quantity::ALL) {
        assert_eq!(quantity.name(), expected_name);
    }
}

#[test]
fn report_with_every_quantity_round_trips() {
    let sample: Sample = Quantity::ALL.into_iter().map(|quantity| (quantity, 1.1 + quantity as u8 as f32)).collect();
    let messages = decode_stream(&build_report(&sample).to_frame());
    let [Ok(Message::Report(report))] = &messages[..] else { panic!("expected one report, got {messages:?}") };
    assert_eq!(report.readings.to_sample(), sample);
}

#[test]
fn unsupported_version_is_reported() {
    assert_eq!(decode_stream(&encode_payload(b"E\x02anything")), [Err(FrameError::UnsupportedVersion(2))]);
}

#[test]
fn bytes_after_the_message_are_ignored() {
    let expected = Message::Poll(PollRequest { address: None, command: None });
    assert_eq!(decode_stream(&encode_payload(b"E\x01\x01\x00\x00more")), [Ok(expected)]);
}

#[test]
fn any_flipped_bit_or_dropped_byte_is_rejected() {
    let frame = build_example_report().to_frame();
    for index in 1..frame.len() - 1 {
        let before = &frame[..index];
        let after = &frame[index + 1..];
        let with_flipped_bit = (0..8).map(|bit| [before, &[frame[index] ^ 1 << bit], after].concat());
        let with_dropped_byte = [before, after].concat();
        for corrupted in with_flipped_bit.chain([with_dropped_byte]) {
            assert!(decode_stream(&corrupted).iter().all(Result::is_err), "{corrupted:?}");
        }
    }
}

#[test]
fn reader_resynchronizes_after_random_bytes() {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    for iteration in 0..2000 {
        let mut bytes: Vec<u8> = (0..rng.random_range(0..600)).map(|_| rng.random()).collect();
        if iteration % 2 == 0 {
            // With a valid header and CRC, the random bytes reach the message deserialiser.
            let message: Vec<u8> = bytes.iter().take(200).map(|byte| byte % 4).collect();
            bytes = encode_payload(&[b"E\x01", &message[..]].concat()).to_vec();
        }
        bytes.extend(build_example_report().to_frame());
        assert_eq!(decode_stream(&bytes).pop(), Some(Ok(build_example_report())));
    }
}
