//! Plantower's PMS5003 particle sensor, which sends frames continuously at 9600 baud.

use emberwatch_quantities::{Millis, Quantity, ReadingError, Sample};

use crate::samples::{build_error_sample, build_sample};

const QUANTITIES: [Quantity; 3] = [Quantity::Pm1Ugm3, Quantity::Pm25Ugm3, Quantity::Pm10Ugm3];
const FRAME_LEN: usize = 32;
/// Two start bytes, then the length of the rest of the frame.
const HEADER: [u8; 4] = [0x42, 0x4D, 0, 28];
/// The indices of the 16-bit words that hold the "atmospheric" mass concentrations, in the order of `QUANTITIES`.
const MASS_WORD_INDICES: [usize; 3] = [5, 6, 7];
const PARTICLE_COUNT_WORD_INDEX: usize = 8;
const CHECKSUM_WORD_INDEX: usize = 15;

const WARM_UP_PERIOD: Millis = Millis::from_secs(30);
/// At a steady concentration, the interval between frames is up to 2.3 s.
const FRAME_TIMEOUT: Millis = Millis::from_secs(5);
const FULL_SCALE_UGM3: u16 = 500;

#[derive(Clone, Debug, Default)]
pub struct Pms5003 {
    /// The latest bytes received. It is tested for a frame after every byte, so the parser needs no synchronisation.
    window: [u8; FRAME_LEN],
    first_frame_at: Option<Millis>,
    last_frame_at: Millis,
    /// The time of the last frame that was valid or arrived during the warm-up.
    last_healthy_at: Millis,
    is_last_frame_valid: bool,
    pending_masses_ugm3: Option<[u16; 3]>,
}

impl Pms5003 {
    /// Parses a `byte` that was received from the sensor at `now`.
    pub fn push(&mut self, byte: u8, now: Millis) {
        self.window = core::array::from_fn(|index| self.window.get(index + 1).copied().unwrap_or(byte));
        if !self.window.starts_with(&HEADER) || self.compute_checksum() != self.get_word(CHECKSUM_WORD_INDEX) {
            return;
        }

        let masses @ [_, pm2_5, pm10] = MASS_WORD_INDICES.map(|index| self.get_word(index));
        let is_warmed_up = now - *self.first_frame_at.get_or_insert(now) >= WARM_UP_PERIOD;
        // After waking from sleep, the sensor reports a mass before it has counted any particle.
        let is_waking = pm10 > 0 && self.get_word(PARTICLE_COUNT_WORD_INDEX) == 0;
        // Start-up errors do not reach full scale, so such a reading is always valid.
        self.is_last_frame_valid = is_warmed_up && !is_waking || pm2_5 >= FULL_SCALE_UGM3;
        self.last_frame_at = now;
        if self.is_last_frame_valid || !is_warmed_up {
            self.last_healthy_at = now;
        }
        if self.is_last_frame_valid {
            self.pending_masses_ugm3 = Some(masses);
        }
    }

    /// Returns the newest valid frame, once. The sample is empty before the first frame and between valid frames.
    pub fn take_sample(&mut self, now: Millis) -> Sample {
        let has_failed = now - self.last_frame_at >= FRAME_TIMEOUT || now - self.last_healthy_at >= WARM_UP_PERIOD;
        match self.pending_masses_ugm3.take() {
            _ if self.first_frame_at.is_none() => Sample::EMPTY,
            _ if has_failed => build_error_sample(&QUANTITIES, ReadingError::SensorError),
            Some(masses) => build_sample(&QUANTITIES, &masses.map(f32::from)),
            None if self.is_last_frame_valid => Sample::EMPTY,
            None => build_error_sample(&QUANTITIES, ReadingError::WarmingUp),
        }
    }

    fn get_word(&self, index: usize) -> u16 {
        u16::from_be_bytes([self.window[2 * index], self.window[2 * index + 1]])
    }

    fn compute_checksum(&self) -> u16 {
        self.window[..2 * CHECKSUM_WORD_INDEX].iter().copied().map(u16::from).sum()
    }
}
