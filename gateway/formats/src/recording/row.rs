use emberwatch_quantities::{Millis, Sample};

/// The readings of a recording at one time.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub line_number: u64,
    /// The row's time in seconds if it starts a segment. The first row does, and so does a row where time restarts.
    pub segment_start_s: Option<f64>,
    /// The time since the start of the segment.
    pub elapsed: Millis,
    pub sample: Sample,
    pub alarms: Alarms,
}

/// Which conventional alarms are sounding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Alarms {
    pub any: bool,
    pub photoelectric: bool,
    pub ionization: bool,
}
