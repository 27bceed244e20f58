//! A zone's weekly schedule of profiles.
//!
//! Periods are in civil time. An hour that daylight saving skips is skipped here too, and one that it repeats applies
//! twice.

use std::fmt;

use emberwatch_detect::Profile;
use jiff::civil::{DateTime, Time, Weekday};

const MINUTES_PER_DAY: u32 = 24 * 60;
const MINUTES_PER_WEEK: u32 = 7 * MINUTES_PER_DAY;

/// One period on one day of the week.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SchedulePeriod {
    /// The day on which the period starts.
    pub day: Weekday,
    /// Inclusive. Seconds are ignored.
    pub start: Time,
    /// Exclusive. If it is not after `start`, it is on the next day.
    pub end: Time,
    pub profile: Profile,
}

impl SchedulePeriod {
    fn contains(&self, day: Weekday, time: Time) -> bool {
        let start = to_minute_of_week(self.day, self.start);
        let end = to_minute_of_week(if self.end > self.start { self.day } else { self.day.next() }, self.end);
        let count_minutes_until = |minute| (minute + MINUTES_PER_WEEK - start) % MINUTES_PER_WEEK;
        count_minutes_until(to_minute_of_week(day, time)) < count_minutes_until(end)
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.contains(other.day, other.start) || other.contains(self.day, self.start)
    }
}

impl fmt::Display for SchedulePeriod {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {} to {}", self.day, self.start.strftime("%H:%M"), self.end.strftime("%H:%M"))
    }
}

fn to_minute_of_week(day: Weekday, time: Time) -> u32 {
    day.to_monday_zero_offset() as u32 * MINUTES_PER_DAY + time.hour() as u32 * 60 + time.minute() as u32
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the period {period} overlaps {existing}; a zone has one profile at a time")]
pub struct ScheduleOverlap {
    pub period: SchedulePeriod,
    pub existing: SchedulePeriod,
}

/// Periods that do not overlap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schedule(Vec<SchedulePeriod>);

impl Schedule {
    pub fn add_period(&mut self, period: SchedulePeriod) -> Result<(), ScheduleOverlap> {
        if let Some(&existing) = self.0.iter().find(|existing| existing.overlaps(&period)) {
            return Err(ScheduleOverlap { period, existing });
        }
        self.0.push(period);
        Ok(())
    }

    /// Returns the profile of the period that contains `local_time`, if one does.
    pub fn find_profile(&self, local_time: DateTime) -> Option<Profile> {
        let period = self.0.iter().find(|period| period.contains(local_time.weekday(), local_time.time()))?;
        Some(period.profile)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
