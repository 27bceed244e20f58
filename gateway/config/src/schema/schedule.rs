//! The periods in a zone's `schedule`.

use std::fmt;

use emberwatch_core::{Profile, SchedulePeriod};
use jiff::civil::{Time, Weekday};
use serde::Deserialize;
use serde::de::{Deserializer, Error};
use toml::Spanned;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PeriodEntry {
    /// The days on which the period starts. The default is every day.
    pub days: Option<Vec<Day>>,
    #[serde(deserialize_with = "deserialize_time")]
    pub from: Time,
    #[serde(deserialize_with = "deserialize_time")]
    pub to: Time,
    /// Also locates the entry in errors.
    pub profile: Spanned<Profile>,
}

impl PeriodEntry {
    /// Yields one period for each of `days`.
    pub fn iter_periods(&self) -> impl Iterator<Item = SchedulePeriod> {
        self.iter_days().map(|day| SchedulePeriod {
            day,
            start: self.from,
            end: self.to,
            profile: *self.profile.get_ref(),
        })
    }

    fn iter_days(&self) -> impl Iterator<Item = Weekday> {
        let is_listed = |day: &Weekday| {
            self.days.as_ref().is_none_or(|days| days.iter().any(|listed| *listed as i8 == day.to_monday_zero_offset()))
        };
        Weekday::Monday.cycle_forward().take(7).filter(is_listed)
    }
}

impl fmt::Display for PeriodEntry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let days = match &self.days {
            Some(days) => days.iter().map(|day| format!("{day:?}")).collect::<Vec<_>>().join(", "),
            None => "every day".to_owned(),
        };
        let [from, to] = [self.from, self.to].map(|time| time.strftime("%H:%M"));
        write!(formatter, "{} from {from} to {to}, {days}", self.profile.get_ref().name())
    }
}

/// The discriminant is the offset from Monday.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Day {
    Mon,
    Tue,
    Wed,
    Thu,
    Fri,
    Sat,
    Sun,
}

/// Parses `HH:MM`. `24:00` is the same as `00:00`.
fn deserialize_time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Time, D::Error> {
    match String::deserialize(deserializer)?.as_str() {
        "24:00" => Ok(Time::midnight()),
        text => Time::strptime("%H:%M", text)
            .map_err(|_| D::Error::custom("write a time on the 24-hour clock, such as \"07:30\" or \"18:00\"")),
    }
}
