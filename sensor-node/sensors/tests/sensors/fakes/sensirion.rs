use super::bus::FakeChip;

fn compute_crc(word: u16) -> u8 {
    // Long division by x^8 + x^5 + x^4 + 1, with the initial value 0xFF.
    let divide =
        |remainder: u32, bit: u32| if remainder >> (bit + 8) & 1 == 1 { remainder ^ 0x131 << bit } else { remainder };
    (0..16).rev().fold(u32::from(word ^ 0xFF00) << 8, divide) as u8
}

#[test]
fn the_crc_matches_the_data_sheet_examples() {
    assert_eq!([0xBEEF, 0x0000, 0x3FD0].map(compute_crc), [0x92, 0x81, 0xAE]);
}

pub struct Reply {
    /// The execution time of the command, during which the chip sends a NACK.
    pub delay_ms: u64,
    pub words: Vec<u16>,
}

impl Reply {
    pub fn new(delay_ms: u64, words: Vec<u16>) -> Self {
        Self { delay_ms, words }
    }
}

pub trait CommandHandler {
    /// Returns `None` if the chip rejects `command`.
    fn handle_command(&mut self, command: &[u8], now_ms: u64) -> Option<Reply>;
}

/// Adds the timing and the CRCs of Sensirion's protocol to `chip`.
#[derive(Default)]
pub struct Sensirion<C> {
    pub chip: C,
    /// The number of next replies that get wrong CRCs.
    pub corrupt_reply_count: u32,
    busy_until_ms: u64,
    reply: Vec<u16>,
}

impl<C> Sensirion<C> {
    pub fn new(chip: C) -> Self {
        Self { chip, corrupt_reply_count: 0, busy_until_ms: 0, reply: Vec::new() }
    }
}

impl<C: CommandHandler> FakeChip for Sensirion<C> {
    fn write(&mut self, bytes: &[u8], now_ms: u64) -> Option<()> {
        if now_ms < self.busy_until_ms {
            return None;
        }
        let reply = self.chip.handle_command(bytes, now_ms)?;
        self.busy_until_ms = now_ms + reply.delay_ms;
        self.reply = reply.words;
        Some(())
    }

    fn read(&mut self, now_ms: u64) -> Option<Vec<u8>> {
        if now_ms < self.busy_until_ms || self.reply.is_empty() {
            return None;
        }
        let crc_error_mask = u8::from(self.corrupt_reply_count > 0);
        self.corrupt_reply_count = self.corrupt_reply_count.saturating_sub(1);
        Some(
            self.reply
                .drain(..)
                .flat_map(|word| [(word >> 8) as u8, word as u8, compute_crc(word) ^ crc_error_mask])
                .collect(),
        )
    }
}

/// Both families report 25 °C, and 60% of their raw humidity range.
pub enum Sht {
    Sht3x,
    Sht4x,
}

impl CommandHandler for Sht {
    fn handle_command(&mut self, command: &[u8], _: u64) -> Option<Reply> {
        match (self, command) {
            (Self::Sht3x, [0xF3, 0x2D]) => Some(Reply::new(0, vec![0x8010])),
            (Self::Sht3x, [0x24, 0x00]) => Some(Reply::new(16, vec![0x6666, 0x9999])),
            (Self::Sht3x, [_]) => Some(Reply::new(0, vec![])),
            (Self::Sht4x, [0x89]) => Some(Reply::new(1, vec![0x1234, 0x5678])),
            (Self::Sht4x, [0xFD]) => Some(Reply::new(9, vec![0x6666, 0x9999])),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Sgp30 {
    pub tvoc_ppb: u16,
    /// The decrease of both raw signals that gas causes.
    pub raw_signal_drop: u16,
    /// Reports full-scale TVOC until the next initialisation.
    pub is_stuck: bool,
    pub init_times_ms: Vec<u64>,
    pub measurement_times_ms: Vec<u64>,
}

impl CommandHandler for Sgp30 {
    fn handle_command(&mut self, command: &[u8], now_ms: u64) -> Option<Reply> {
        match command {
            [0x20, 0x2F] => Some(Reply::new(10, vec![0x0022])),
            [0x20, 0x03] => {
                self.init_times_ms.push(now_ms);
                self.is_stuck = false;
                Some(Reply::new(10, vec![]))
            }
            [0x20, 0x08] => {
                self.measurement_times_ms.push(now_ms);
                let is_warmed_up = now_ms - self.init_times_ms.last()? > 15_000;
                let tvoc_ppb = if self.is_stuck { 60_000 } else { self.tvoc_ppb };
                Some(Reply::new(12, if is_warmed_up { vec![450, tvoc_ppb] } else { vec![400, 0] }))
            }
            [0x20, 0x50] => Some(Reply::new(25, vec![13_500 - self.raw_signal_drop, 19_000 - self.raw_signal_drop])),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Sps30 {
    pub frame: [f32; 10],
    pub is_frozen: bool,
    pub is_cleaning: bool,
    pub status: u16,
    pub reset_count: u32,
    is_measuring: bool,
}

impl Sps30 {
    pub const CLEAN_AIR_FRAME: [f32; 10] = [1.17, 1.24, 1.25, 1.26, 8.02, 9.28, 9.32, 9.33, 9.34, 0.56];
    /// The frame that a failed sensor sent in the field.
    pub const ZERO_FRAME: [f32; 10] = [0.0, 0.0, 0.0, 0.0, -0.0, 0.0, 0.0, 0.0, 0.0, 1.63];

    pub fn in_clean_air() -> Sensirion<Self> {
        Sensirion::new(Self { frame: Self::CLEAN_AIR_FRAME, ..Self::default() })
    }
}

impl CommandHandler for Sps30 {
    fn handle_command(&mut self, command: &[u8], _: u64) -> Option<Reply> {
        match command {
            [0xD0, 0x33] => Some(Reply::new(0, vec![0x3634; 16])),
            [0xD2, 0x06] => Some(Reply::new(5, vec![0, self.status])),
            [0xD3, 0x04] => {
                self.reset_count += 1;
                self.is_measuring = false;
                Some(Reply::new(100, vec![]))
            }
            [0x00, 0x10, 0x03, 0x00, crc] if *crc == compute_crc(0x0300) => {
                self.is_measuring = true;
                Some(Reply::new(20, vec![]))
            }
            [0x02, 0x02] => Some(Reply::new(0, vec![u16::from(self.is_measuring && !self.is_cleaning)])),
            [0x03, 0x00] => {
                self.frame[9] += if self.is_frozen { 0.0 } else { 1e-5 };
                Some(Reply::new(
                    0,
                    self.frame
                        .iter()
                        .flat_map(|value| [(value.to_bits() >> 16) as u16, value.to_bits() as u16])
                        .collect(),
                ))
            }
            _ => None,
        }
    }
}
