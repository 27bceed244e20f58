//! The labels of a fire: when it was ignited, and when conventional alarms sounded.

/// The times of a fire, in seconds from the first row of its recording.
#[derive(Clone, Copy, Debug)]
pub struct FireTimes {
    /// Warnings before this time are no detection of the fire. Without a recorded ignition time, it is the first row.
    pub ignition_s: f64,
    /// `None` for a fire that has only an ignition time.
    pub alarms: Option<AlarmTimes>,
}

impl FireTimes {
    /// Creates the times of a fire that starts at the first row, and has one alarm at `alarm_s`.
    pub fn from_alarm(alarm_s: f64) -> Self {
        let alarms = AlarmTimes { first_s: alarm_s, photoelectric_s: None, ionization_s: None };
        Self { ignition_s: 0.0, alarms: Some(alarms) }
    }

    /// Adds `offset_s` to every time.
    pub fn with_offset(self, offset_s: f64) -> Self {
        Self { ignition_s: self.ignition_s + offset_s, alarms: self.alarms.map(|alarms| alarms.with_offset(offset_s)) }
    }
}

/// The times at which the conventional alarms of a fire first sounded.
#[derive(Clone, Copy, Debug)]
pub struct AlarmTimes {
    /// The earliest alarm of any type.
    pub first_s: f64,
    pub photoelectric_s: Option<f64>,
    pub ionization_s: Option<f64>,
}

impl AlarmTimes {
    /// Returns the time that lead is measured against: the photoelectric alarm if there is one, or else the first.
    pub fn get_reference_s(&self) -> f64 {
        self.photoelectric_s.unwrap_or(self.first_s)
    }

    fn with_offset(self, offset_s: f64) -> Self {
        Self {
            first_s: self.first_s + offset_s,
            photoelectric_s: self.photoelectric_s.map(|time_s| time_s + offset_s),
            ionization_s: self.ionization_s.map(|time_s| time_s + offset_s),
        }
    }
}
