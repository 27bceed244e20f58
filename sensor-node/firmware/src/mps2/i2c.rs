use embedded_hal::i2c::{ErrorKind, ErrorType, I2c, NoAcknowledgeSource, Operation};

use super::machine::Register;

/// Writing a line's mask drives that line high. Reading returns the levels of both lines.
const SET_LINES: Register = Register(0x4002_a000);
/// Writing a line's mask drives that line low.
const CLEAR_LINES: Register = Register(0x4002_a004);
const SCL: u32 = 0b01;
const SDA: u32 = 0b10;

/// An I2C controller that toggles SCL and SDA in software.
pub struct BitBangI2c;

impl ErrorType for BitBangI2c {
    type Error = ErrorKind;
}

impl I2c for BitBangI2c {
    fn transaction(&mut self, address: u8, operations: &mut [Operation<'_>]) -> Result<(), ErrorKind> {
        let result = operations.iter_mut().try_for_each(|operation| run_operation(address, operation));
        send_stop_condition();
        result
    }
}

fn run_operation(address: u8, operation: &mut Operation<'_>) -> Result<(), ErrorKind> {
    send_start_condition();
    let is_read = matches!(operation, Operation::Read(_));
    send_byte(address << 1 | u8::from(is_read))?;
    match operation {
        Operation::Write(bytes) => {
            for &byte in *bytes {
                send_byte(byte)?;
            }
        }
        Operation::Read(bytes) => {
            for (remaining_count, byte) in (0..bytes.len()).rev().zip(bytes.iter_mut()) {
                *byte = exchange_byte(0xff);
                // The controller sends a NACK after the last byte, and an ACK after the others.
                exchange_bit(remaining_count == 0);
            }
        }
    }
    Ok(())
}

fn send_start_condition() {
    set_line(SDA, true);
    set_line(SCL, true);
    set_line(SDA, false);
    set_line(SCL, false);
}

fn send_stop_condition() {
    set_line(SDA, false);
    set_line(SCL, true);
    set_line(SDA, true);
}

fn send_byte(byte: u8) -> Result<(), ErrorKind> {
    exchange_byte(byte);
    let is_nack = exchange_bit(true);
    if is_nack { Err(ErrorKind::NoAcknowledge(NoAcknowledgeSource::Unknown)) } else { Ok(()) }
}

/// Sends `byte`, most significant bit first, and returns the byte that was read from SDA meanwhile.
fn exchange_byte(byte: u8) -> u8 {
    let mut received = 0;
    for bit_index in (0..8).rev() {
        received = received << 1 | u8::from(exchange_bit(byte >> bit_index & 1 == 1));
    }
    received
}

/// Sends `bit`, and returns the level of SDA during the clock pulse.
fn exchange_bit(bit: bool) -> bool {
    set_line(SDA, bit);
    set_line(SCL, true);
    let received = SET_LINES.read() & SDA != 0;
    set_line(SCL, false);
    received
}

fn set_line(line_mask: u32, is_high: bool) {
    let register = if is_high { SET_LINES } else { CLEAR_LINES };
    register.write(line_mask);
}
