use emberwatch_quantities::{Reading, ReadingError};

pub const SENSOR_ERROR: Reading = Err(ReadingError::SensorError);
pub const WARMING_UP: Reading = Err(ReadingError::WarmingUp);
pub const NOT_REPORTED: Reading = Err(ReadingError::NotReported);

#[track_caller]
pub fn assert_near(reading: Reading, expected: f32, tolerance: f32) {
    let is_near = reading.is_ok_and(|value| (value - expected).abs() <= tolerance);
    assert!(is_near, "expected {expected} ± {tolerance}, but the reading is {reading:?}");
}
