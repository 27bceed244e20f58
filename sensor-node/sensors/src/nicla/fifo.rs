//! Parses the events in the BHI260AP's FIFOs. An event is an id byte, then a payload whose length depends on the id.

use emberwatch_quantities::{Quantity, Reading, ReadingError, Sample};

/// The virtual sensors have consecutive ids from this one, in the order of `QUANTITIES`.
pub const FIRST_SENSOR_ID: u8 = 128;
pub const QUANTITIES: [Quantity; 4] =
    [Quantity::TemperatureC, Quantity::PressureHpa, Quantity::HumidityPct, Quantity::GasResistanceOhm];

const TEMPERATURE_ID: u8 = FIRST_SENSOR_ID;
const PRESSURE_ID: u8 = FIRST_SENSOR_ID + 1;
const HUMIDITY_ID: u8 = FIRST_SENSOR_ID + 2;
const GAS_ID: u8 = FIRST_SENSOR_ID + 3;
const WAKE_UP_META_EVENT_ID: u8 = 248;
const META_EVENT_ID: u8 = 254;

// The first payload byte of a meta event is its type.
const META_INITIALISED: u8 = 16;
const META_RESET: u8 = 19;

/// Returns `None` for an unknown `event_id`.
fn get_payload_len(event_id: u8) -> Option<usize> {
    Some(match event_id {
        // Padding and filler.
        0 | 255 => 0,
        // Each FIFO's timestamps: a small delta, a large delta and an absolute value.
        245 | 251 => 1,
        246 | 252 => 2,
        247 | 253 => 5,
        // A debug message.
        250 => 17,
        WAKE_UP_META_EVENT_ID | META_EVENT_ID | PRESSURE_ID => 3,
        TEMPERATURE_ID => 2,
        HUMIDITY_ID => 1,
        GAS_ID => 4,
        _ => return None,
    })
}

/// The result of the events that one poll read from the FIFOs.
pub struct FifoContents {
    /// The newest reading of each quantity.
    pub sample: Sample,
    /// Whether the hub's firmware has started, which leaves every virtual sensor disabled.
    pub has_booted: bool,
}

impl FifoContents {
    pub const EMPTY: Self = Self { sample: Sample::EMPTY, has_booted: false };

    /// Applies the events in `bytes`. Parsing stops at an unknown id, because the length of its payload is unknown.
    pub fn parse_events(&mut self, mut bytes: &[u8]) {
        while let Some((&event_id, rest)) = bytes.split_first()
            && let Some((payload, rest)) = get_payload_len(event_id).and_then(|len| rest.split_at_checked(len))
        {
            self.apply_event(event_id, payload);
            bytes = rest;
        }
    }

    fn apply_event(&mut self, event_id: u8, payload: &[u8]) {
        let (quantity, reading) = match (event_id, payload) {
            (WAKE_UP_META_EVENT_ID | META_EVENT_ID, [META_INITIALISED | META_RESET, ..]) => {
                self.has_booted = true;
                return;
            }
            (TEMPERATURE_ID, &[low, high]) => {
                (Quantity::TemperatureC, Ok(f32::from(i16::from_le_bytes([low, high])) / 100.0))
            }
            (PRESSURE_ID, &[low, middle, high]) => {
                (Quantity::PressureHpa, decode_nonzero([low, middle, high, 0]).map(convert_pressure_to_hpa))
            }
            (HUMIDITY_ID, &[humidity_pct]) => (Quantity::HumidityPct, Ok(f32::from(humidity_pct))),
            (GAS_ID, &[byte0, byte1, byte2, byte3]) => {
                (Quantity::GasResistanceOhm, decode_nonzero([byte0, byte1, byte2, byte3]))
            }
            _ => return,
        };
        self.sample.set(quantity, reading);
    }
}

/// Decodes a little-endian integer. Zero is an error: the hub sends it for a channel that its firmware does not supply.
fn decode_nonzero(bytes: [u8; 4]) -> Reading {
    if bytes == [0; 4] { Err(ReadingError::SensorError) } else { Ok(u32::from_le_bytes(bytes) as f32) }
}

/// Bosch documents a unit of 1/128 Pa, but the board's factory firmware may use 1/128 hPa. No `raw_pressure` is a
/// plausible air pressure in both units.
fn convert_pressure_to_hpa(raw_pressure: f32) -> f32 {
    let pressure = raw_pressure / 128.0;
    if Quantity::PressureHpa.is_plausible(pressure) { pressure } else { pressure / 100.0 }
}
