//! The values that sensors are known to report when they fail. `plausibility` applies this table.

use core::ops::Range;

use emberwatch_quantities::{Quantity, ReadingError};

/// A value that reports a failure, although it is within the quantity's plausible range.
pub(super) struct Sentinel {
    pub value: f32,
    pub error: ReadingError,
    /// `value` is a measurement if the previous plausible value was in this range,
    pub approach_range: Range<f32>,
    /// or if that was itself a rise of at least this much.
    pub min_approach_rise: f32,
}

/// A step from ordinary air that may be a corrupt register. Air that has changed so fast keeps changing, so the value
/// is a measurement only once.
pub(super) struct SuspectStep {
    /// The step starts below this value.
    pub max_ordinary_value: f32,
    /// A channel that leaves ordinary air for less than this has risen gradually, as in a fire.
    pub max_onset_value: f32,
    pub min_value: f32,
    /// A multiple of this is the full scale of a saturated sensor, which is constant in a fire too.
    pub full_scale_multiple: u32,
    /// The register holds whole units, so a value with a fraction is not its content.
    pub is_integer: bool,
}

pub(super) struct SensorFacts {
    pub sentinels: &'static [Sentinel],
    pub suspect_step: Option<SuspectStep>,
    /// No sensor's reading falls by more than this in one sample.
    pub max_fall: f32,
}

/// The values that drivers of any quantity return for a failed read. The reads between them are valid.
pub(super) const ERROR_CODES: [f32; 6] = [-1.0, -99.0, -127.0, -999.0, -9999.0, -32_768.0];

const NO_FACTS: SensorFacts = SensorFacts { sentinels: &[], suspect_step: None, max_fall: f32::INFINITY };

/// A failed read, unless the instrument is zeroed and has other negative values too.
const MINUS_ONE: Sentinel = Sentinel::new(-1.0, f32::MIN..0.0);

static TEMPERATURE: SensorFacts = SensorFacts {
    sentinels: &[
        // Some thermometers report 0.00 at start-up or on failure, whereas a cold room approaches it gradually.
        Sentinel::new(0.0, -3.0..3.0_f32.next_up()),
        // The power-on value of a DS18B20. It is also where a BME280 saturates in a fire.
        Sentinel { min_approach_rise: 2.0, ..Sentinel::new(85.0, 70.0..f32::MAX) },
        // An SHT3x whose register reads 0xFFFF.
        Sentinel { min_approach_rise: 2.0, ..Sentinel::new(130.0, 70.0..f32::MAX) },
    ],
    // Above the range of digital thermometers: 127.94 from a DS18B20, or 1023.75 from a MAX6675.
    suspect_step: Some(SuspectStep {
        max_ordinary_value: 45.0,
        max_onset_value: 70.0,
        min_value: 125.5,
        full_scale_multiple: 10,
        is_integer: false,
    }),
    ..NO_FACTS
};

static PARTICLE_MASS: SensorFacts = SensorFacts {
    sentinels: &[MINUS_ONE],
    suspect_step: Some(SuspectStep {
        max_ordinary_value: 100.0,
        max_onset_value: 5000.0,
        min_value: 10_000.0,
        full_scale_multiple: 100,
        is_integer: true,
    }),
    ..NO_FACTS
};

static CO: SensorFacts = SensorFacts {
    sentinels: &[MINUS_ONE],
    suspect_step: Some(SuspectStep {
        max_ordinary_value: 30.0,
        max_onset_value: 1000.0,
        min_value: 10_000.0,
        full_scale_multiple: 100,
        is_integer: true,
    }),
    max_fall: 5000.0,
};

static HYDROGEN: SensorFacts = SensorFacts { sentinels: &[MINUS_ONE], ..NO_FACTS };

/// Sensirion's indices start at 1, and are 0 until their algorithm has started.
static GAS_INDEX: SensorFacts = SensorFacts {
    sentinels: &[Sentinel { error: ReadingError::WarmingUp, ..Sentinel::new(0.0, 0.0..0.0) }],
    ..NO_FACTS
};

impl Sentinel {
    const fn new(value: f32, approach_range: Range<f32>) -> Self {
        Self { value, error: ReadingError::Implausible, approach_range, min_approach_rise: f32::INFINITY }
    }
}

pub(super) fn get_sensor_facts(quantity: Quantity) -> &'static SensorFacts {
    match quantity {
        Quantity::TemperatureC => &TEMPERATURE,
        Quantity::Pm1Ugm3 | Quantity::Pm25Ugm3 | Quantity::Pm10Ugm3 => &PARTICLE_MASS,
        Quantity::CoPpm => &CO,
        Quantity::H2Ppm => &HYDROGEN,
        Quantity::VocIndex | Quantity::NoxIndex => &GAS_INDEX,
        _ => &NO_FACTS,
    }
}
