//! Framing as `0, COBS(magic, version, message, CRC-32C), 0`. The leading delimiter terminates any preceding noise.

use crc::{CRC_32_ISCSI, Crc, NoTable};

use crate::message::Message;

const DELIMITER: u8 = 0;
const MAGIC: u8 = b'E';
const VERSION: u8 = 1;
/// The length before COBS encoding, including the CRC. It leaves room for twice the current number of quantities.
const MAX_PACKET_LEN: usize = 254;
/// Adds two delimiters and up to two bytes of COBS overhead.
const MAX_FRAME_LEN: usize = MAX_PACKET_LEN + 4;
const CRC_LEN: usize = size_of::<u32>();
/// A lookup table would take a kilobyte of a node's flash.
const CRC: Crc<u32, NoTable> = Crc::<u32, NoTable>::new(&CRC_32_ISCSI);

/// An encoded message, including both delimiters.
pub type Frame = heapless::Vec<u8, MAX_FRAME_LEN>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameError {
    /// The COBS encoding, the magic byte, the CRC or the message is invalid.
    Malformed,
    /// The frame has a valid CRC, but this protocol version.
    UnsupportedVersion(u8),
}

impl Message {
    pub fn to_frame(&self) -> Frame {
        let mut packet = [0; MAX_PACKET_LEN];
        // Serialisation cannot fail: a test checks that the longest message fits.
        let payload_len = postcard::to_slice(&(MAGIC, VERSION, self), &mut packet[..MAX_PACKET_LEN - CRC_LEN])
            .map_or(0, |payload| payload.len());
        encode_frame(&mut packet, payload_len)
    }
}

/// Appends the CRC to the first `payload_len` bytes of `packet`, and returns them COBS-encoded between delimiters.
fn encode_frame(packet: &mut [u8; MAX_PACKET_LEN], payload_len: usize) -> Frame {
    let packet_len = payload_len + CRC_LEN;
    let crc = CRC.checksum(&packet[..payload_len]);
    packet[payload_len..packet_len].copy_from_slice(&crc.to_le_bytes());
    let mut frame = Frame::from_array([DELIMITER; MAX_FRAME_LEN]);
    let encoded_len = cobs::encode(&packet[..packet_len], &mut frame[1..]);
    frame.truncate(encoded_len + 2);
    frame
}

/// Splits a byte stream into frames, and decodes them.
#[derive(Debug, Default)]
pub struct FrameReader {
    /// The bytes since the last delimiter.
    buffer: Frame,
}

impl FrameReader {
    /// Returns the decoded frame if `byte` is the delimiter that ends one, and `None` otherwise.
    pub fn push_byte(&mut self, byte: u8) -> Option<Result<Message, FrameError>> {
        if byte != DELIMITER {
            // A full buffer is longer than any valid frame, so further bytes are discarded.
            self.buffer.push(byte).ok();
            return None;
        }
        if self.buffer.is_empty() {
            return None;
        }
        let result = decode_frame(&mut self.buffer);
        self.buffer.clear();
        Some(result)
    }
}

/// Decodes in place the bytes between two delimiters.
fn decode_frame(bytes: &mut [u8]) -> Result<Message, FrameError> {
    let packet_len = cobs::decode_in_place(bytes).map_err(|_| FrameError::Malformed)?;
    let Some((payload @ [MAGIC, version, message @ ..], crc)) = bytes[..packet_len].split_last_chunk() else {
        return Err(FrameError::Malformed);
    };
    if CRC.checksum(payload) != u32::from_le_bytes(*crc) {
        return Err(FrameError::Malformed);
    }
    if *version != VERSION {
        return Err(FrameError::UnsupportedVersion(*version));
    }
    // Bytes after the message are ignored, so that a later release can append fields.
    postcard::from_bytes(message).map_err(|_| FrameError::Malformed)
}

#[cfg(test)]
mod tests;
