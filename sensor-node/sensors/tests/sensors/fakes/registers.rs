use super::bus::FakeChip;

/// A chip with byte registers, written as pairs of address and value.
pub struct ByteRegisterChip {
    pub bytes: [u8; 256],
    pub writes: Vec<[u8; 2]>,
    pub is_read_only: bool,
    pointer: usize,
    measurement: Option<Measurement>,
    ready_at_ms: u64,
}

/// A write to `control_register` starts the measurement, and `status_register` reads as zero until it is complete.
#[derive(Clone, Copy)]
struct Measurement {
    control_register: u8,
    status_register: usize,
    duration_ms: u64,
}

impl ByteRegisterChip {
    /// Each of `blocks` is a first register and the bytes that start there. Other registers are zero.
    pub fn new(blocks: &[(usize, &[u8])]) -> Self {
        let mut bytes = [0; 256];
        for (first_register, block) in blocks {
            bytes[*first_register..][..block.len()].copy_from_slice(block);
        }
        Self { bytes, writes: Vec::new(), is_read_only: false, pointer: 0, measurement: None, ready_at_ms: u64::MAX }
    }

    /// A real chip's calibration, from the tests of the `bosch-bme680` crate, with raw values of
    /// 482,452 for temperature, 307,313 for pressure and 25,545 for humidity.
    pub fn new_bme680() -> Self {
        let first_calibration = [
            0x28, 0x68, 3, 0, 0x3F, 0x92, 0xB4, 0xD7, 88, 0, 0xED, 0x28, 0xCC, 0xFE, 62, 30, 0, 0, 0xD8, 0xEB, 0xE0,
            0xF9, 30,
        ];
        let second_calibration = [0x3D, 0xD1, 0x37, 0, 45, 20, 120, 0x9C, 0x56, 0x65, 0x7C, 0xDC, 0xBB, 18];
        let data = [0x80, 0, 0x4B, 0x07, 0x10, 0x75, 0xC9, 0x40, 0x63, 0xC9, 0, 0, 0, 0x80, 0x36, 0x80, 0x39];
        let blocks = [
            (0xD0, &[0x61][..]),
            (0x8A, &first_calibration),
            (0xE1, &second_calibration),
            (0, &[30, 0, 0x10]),
            (0x1D, &data),
        ];
        Self {
            measurement: Some(Measurement { control_register: 0x74, status_register: 0x1D, duration_ms: 120 }),
            ..Self::new(&blocks)
        }
    }

    /// A real chip's calibration and raw values, from the tests of the `bmp390` crate.
    pub fn new_bmp390() -> Self {
        let calibration = [
            0x98, 0x6C, 0xA9, 0x4A, 0xF9, 0xE3, 0x1C, 0x61, 0x16, 0x06, 0x01, 0x51, 0x4A, 0xDE, 0x5D, 0x03, 0xFA, 0xF9,
            0x0E, 0x06, 0xF5,
        ];
        let blocks = [(0, &[0x60][..]), (3, &[0x70, 0xCB, 0xB3, 0x6B, 0xD1, 0xBA, 0x82]), (0x31, &calibration)];
        Self {
            measurement: Some(Measurement { control_register: 0x1B, status_register: 3, duration_ms: 12 }),
            ..Self::new(&blocks)
        }
    }
}

impl FakeChip for ByteRegisterChip {
    fn write(&mut self, bytes: &[u8], now_ms: u64) -> Option<()> {
        self.pointer = usize::from(bytes[0]);
        for &[register, value] in bytes.as_chunks().0 {
            self.writes.push([register, value]);
            if !self.is_read_only {
                self.bytes[usize::from(register)] = value;
            }
            if let Some(measurement) = self.measurement.filter(|measurement| measurement.control_register == register) {
                self.ready_at_ms = now_ms + measurement.duration_ms;
            }
        }
        Some(())
    }

    fn read(&mut self, now_ms: u64) -> Option<Vec<u8>> {
        let mut reply = self.bytes[self.pointer..].to_vec();
        if self.measurement.is_some_and(|measurement| measurement.status_register == self.pointer)
            && now_ms < std::mem::replace(&mut self.ready_at_ms, u64::MAX)
        {
            reply[0] = 0;
        }
        Some(reply)
    }
}

/// A TMP105 or an ADS1115: four 16-bit registers.
pub struct WordRegisterChip {
    pub words: [u16; 4],
    pub inputs: [i16; 4],
    pub write_count: u32,
    pointer: usize,
    ready_at_ms: u64,
}

impl WordRegisterChip {
    fn new(words: [u16; 4]) -> Self {
        Self { words, inputs: [0; 4], write_count: 0, pointer: 0, ready_at_ms: 0 }
    }

    pub fn new_tmp105(raw_temperature: u16) -> Self {
        Self::new([raw_temperature, 0x00FF, 0x4B00, 0x5000])
    }

    pub fn new_ads1115(inputs: [i16; 4]) -> Self {
        Self { inputs, ..Self::new([0, 0x8583, 0x8000, 0x7FFF]) }
    }
}

impl FakeChip for WordRegisterChip {
    fn write(&mut self, bytes: &[u8], now_ms: u64) -> Option<()> {
        self.pointer = usize::from(bytes[0] & 3);
        if let &[1, high, low] = bytes {
            self.write_count += 1;
            self.words[1] = u16::from_be_bytes([high, low]);
            self.words[0] = self.inputs[usize::from(high >> 4).checked_sub(0xC)?].cast_unsigned();
            self.ready_at_ms = now_ms + 9;
        }
        Some(())
    }

    fn read(&mut self, now_ms: u64) -> Option<Vec<u8>> {
        let word = if now_ms < self.ready_at_ms { 0 } else { self.words[self.pointer] };
        Some(word.to_be_bytes().to_vec())
    }
}
