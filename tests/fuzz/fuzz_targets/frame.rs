//! A frame that decodes has finite readings and survives a round trip, whatever bytes came before it.
#![no_main]

use crc::{CRC_32_ISCSI, Crc};
use emberwatch_wire::{FrameReader, Message};
use libfuzzer_sys::fuzz_target;

const CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISCSI);

/// Frames `payload` with a valid CRC, which random mutation would almost never produce.
fn encode_frame(payload: &[u8]) -> Vec<u8> {
    let packet = [payload, &CRC.checksum(payload).to_le_bytes()].concat();
    [&[0], &cobs::encode_vec(&packet)[..], &[0]].concat()
}

fn decode_messages(reader: &mut FrameReader, bytes: &[u8]) -> Vec<Message> {
    bytes.iter().filter_map(|byte| reader.push_byte(*byte)?.ok()).collect()
}

fuzz_target!(|bytes: &[u8]| {
    let mut reader = FrameReader::default();
    for message in decode_messages(&mut reader, &[bytes, &encode_frame(bytes)].concat()) {
        if let Message::Report(report) = &message {
            for (quantity, reading) in report.readings.to_sample().iter_reported() {
                assert!(reading.ok().is_none_or(f32::is_finite), "{quantity} is {reading:?}");
            }
        }
        let frame = message.to_frame();
        let decoded = decode_messages(&mut reader, &[bytes, &frame].concat()).pop();
        // Frames are compared, because a message may hold a NaN.
        assert_eq!(decoded.map(|decoded| decoded.to_frame()), Some(frame));
    }
});
