//! Sensirion's SPS30 particle sensor.

use emberwatch_quantities::{Millis, Sample};

use super::chip::Chip;
use super::device::Device;
use super::sensirion;
use crate::error::{Error, check_reply};
use crate::samples::build_sample;

const READ_SERIAL_NUMBER: [u8; 2] = [0xD0, 0x33];
const RESET: [u8; 2] = [0xD3, 0x04];
/// The command, the argument that selects floating-point output, and the argument's CRC.
const START_MEASUREMENT: [u8; 5] = [0x00, 0x10, 0x03, 0x00, 0xAC];
const READ_DATA_READY: [u8; 2] = [0x02, 0x02];
const READ_MEASUREMENT: [u8; 2] = [0x03, 0x00];
const READ_STATUS: [u8; 2] = [0xD2, 0x06];
const FAN_OR_LASER_FAILED: u16 = 0b11 << 4;
const REPLY_DELAY_MS: u32 = 5;

/// 1 s for the reset, and 8 s for the fan to start.
const WARM_UP_PERIOD: Millis = Millis::from_secs(9);
const FULL_SCALE_UGM3: f32 = 1000.0;
/// This many repeats of a frame with particles, below full scale, are an error. The chip produces one frame a second.
const FROZEN_REPEAT_COUNT: u32 = 60;
/// The same limit for a frame without particles, which clean air also produces.
const FROZEN_AT_ZERO_REPEAT_COUNT: u32 = 24 * 60 * 60;
/// Smoke clears gradually, so at least this many frames with particles follow a full-scale frame.
const MIN_SMOKE_DECAY_FRAMES: u16 = 10 * 60;

/// A restart resets only `is_measuring`, so that it does not clear the error of a chip that has failed permanently.
#[derive(Clone, Debug, Default)]
pub struct Sps30 {
    is_measuring: bool,
    last_frame_hash: u32,
    repeat_count: u32,
    /// The number of frames with particles that must still arrive before a frame without particles is valid.
    remaining_decay_frames: u16,
}

impl Sps30 {
    pub fn start_chip(&mut self, device: &mut Device) -> Result<(), Error> {
        sensirion::read_words::<1>(device, &READ_SERIAL_NUMBER, REPLY_DELAY_MS)?;
        self.is_measuring = false;
        device.write(&RESET)
    }

    pub fn read_sample(&mut self, device: &mut Device, uptime: Millis) -> Result<Sample, Error> {
        if !self.is_measuring {
            device.write(&START_MEASUREMENT)?;
            self.is_measuring = true;
            return Ok(Sample::EMPTY);
        }
        if sensirion::read_words(device, &READ_DATA_READY, REPLY_DELAY_MS)? == [0] || uptime < WARM_UP_PERIOD {
            return Ok(Sample::EMPTY);
        }
        let frame: [u16; 20] = sensirion::read_words(device, &READ_MEASUREMENT, REPLY_DELAY_MS)?;
        let read_f32 =
            |index: usize| f32::from_bits(u32::from(frame[2 * index]) << 16 | u32::from(frame[2 * index + 1]));
        let [pm1, pm2_5, _pm4, pm10, nc0_5, nc1, nc2_5, _nc4, nc10, _typical_size] = core::array::from_fn(read_f32);
        let values = [pm1, pm2_5, pm10, nc0_5, nc1, nc2_5];
        check_reply(values.iter().all(|value| value.is_finite()))?;

        // A failed chip keeps sending the same frame with valid CRCs.
        self.count_repeats(&frame);
        if pm10 >= FULL_SCALE_UGM3 {
            self.remaining_decay_frames = MIN_SMOKE_DECAY_FRAMES;
        } else if pm10 > 0.0 || nc10 > 0.0 {
            check_reply(self.repeat_count < FROZEN_REPEAT_COUNT)?;
            self.remaining_decay_frames = self.remaining_decay_frames.saturating_sub(1);
        } else {
            check_reply(self.remaining_decay_frames == 0)?;
            check_reply(self.repeat_count < FROZEN_AT_ZERO_REPEAT_COUNT)?;
            check_reply(!has_failure_flag(device))?;
        }
        Ok(build_sample(Chip::Sps30.get_quantities(), &values))
    }

    fn count_repeats(&mut self, frame: &[u16]) {
        let frame_hash =
            frame.iter().fold(0, |hash: u32, word| hash.wrapping_mul(65_599).wrapping_add(u32::from(*word)));
        self.repeat_count = if frame_hash == self.last_frame_hash { self.repeat_count.saturating_add(1) } else { 0 };
        self.last_frame_hash = frame_hash;
    }
}

/// Returns whether the status register flags a fan or laser failure. Firmware before 2.2 has no status register, so a
/// failed read returns `false`.
fn has_failure_flag(device: &mut Device) -> bool {
    sensirion::read_words(device, &READ_STATUS, REPLY_DELAY_MS).is_ok_and(|[_, flags]| flags & FAN_OR_LASER_FAILED != 0)
}
