//! The protocol common to Sensirion's chips: a command, a delay, then a reply of 16-bit words that each have a CRC.

use sensirion_i2c::crc8;

use super::device::Device;
use crate::error::Error;

/// The length of the longest reply, which is the SPS30's measurement.
const MAX_REPLY_WORDS: usize = 20;

/// Sends `command`, waits for `delay_ms`, and reads `N` words. The delay replaces clock stretching, which the Raspberry
/// Pi's I2C controller implements incorrectly.
pub fn read_words<const N: usize>(device: &mut Device, command: &[u8], delay_ms: u32) -> Result<[u16; N], Error> {
    const { assert!(N <= MAX_REPLY_WORDS) };
    let mut words = [0; N];
    read_words_into(device, command, delay_ms, &mut words)?;
    Ok(words)
}

fn read_words_into(device: &mut Device, command: &[u8], delay_ms: u32, words: &mut [u16]) -> Result<(), Error> {
    device.write(command)?;
    device.delay.delay_ms(delay_ms);
    let reply = &mut [[0; 3]; MAX_REPLY_WORDS][..words.len()];
    device.read(reply.as_flattened_mut())?;
    crc8::validate(reply.as_flattened()).map_err(|_| Error::BadReply)?;
    for (word, &mut [high, low, _]) in words.iter_mut().zip(reply) {
        *word = u16::from_be_bytes([high, low]);
    }
    Ok(())
}
