//! Stateless parsers for dates and times of day. A time without a zone is treated as UTC.

use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime;
use jiff::tz::Offset;

pub(crate) const SECONDS_PER_DAY: f64 = 86_400.0;

const TIME_OF_DAY_FORMATS: [&str; 4] = ["%H:%M:%S%.f", "%I:%M:%S%.f %p", "%H:%M", "%I:%M %p"];
const DAY_FIRST_FORMATS: [&str; 2] = ["%d/%m/%y", "%d/%m/%Y"];
const MONTH_FIRST_FORMATS: [&str; 2] = ["%m/%d/%y", "%m/%d/%Y"];
const MONTH_NAME_FORMATS: [&str; 5] = ["%d/%b/%y", "%d/%b/%Y", "%d/%B/%Y", "%b/%d/%Y", "%B/%d/%Y"];

/// The order of day and month in a date such as 03/02/2026.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{value:?} is not a date order; use dmy or mdy")]
pub struct ParseDateOrderError {
    pub value: String,
}

impl FromStr for DateOrder {
    type Err = ParseDateOrderError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            _ => Err(ParseDateOrderError { value: text.to_owned() }),
        }
    }
}

/// Parses an ISO 8601 date and time into Unix seconds. Also accepts `/` in the date, and a space before the zone.
pub(super) fn parse_iso_datetime(cell: &str) -> Option<f64> {
    let iso_text = cell.replace('/', "-").replace(" UTC", "Z").replace(" +", "+").replace(" -", "-");
    match iso_text.parse::<Timestamp>() {
        Ok(timestamp) => Some(timestamp.as_duration().as_secs_f64()),
        Err(_) => to_unix_seconds(iso_text.parse().ok()?),
    }
}

/// Parses a date in a regional format, with an optional time of day, into Unix seconds.
pub(super) fn parse_regional_datetime(cell: &str, order: DateOrder) -> Option<f64> {
    let separator_index = cell[..cell.find(':').unwrap_or(0)].rfind([' ', 'T']);
    let (date_text, time) = match separator_index {
        Some(index) => (cell[..index].trim_end_matches([',', ' ']), parse_time_of_day(&cell[index + 1..])?),
        None => (cell, Time::midnight()),
    };
    to_unix_seconds(parse_regional_date(date_text, order)?.to_datetime(time))
}

pub(super) fn parse_time_of_day(text: &str) -> Option<Time> {
    // Some loggers pad the minutes and seconds with a space, as in `3:10: 0 PM`.
    let text = text.replace(',', ".").replace('\u{202f}', " ").replace(": ", ":");
    let text = text.replace(".m.", "m").replace(". m.", "m");
    TIME_OF_DAY_FORMATS.iter().find_map(|format| strtime::parse(format, &text).ok()?.to_time().ok())
}

fn parse_regional_date(text: &str, order: DateOrder) -> Option<Date> {
    // Dates with dots are day-first by convention, regardless of `order`.
    let is_day_first = order == DateOrder::DayFirst || text.contains('.');
    let numeric_formats = if is_day_first { DAY_FIRST_FORMATS } else { MONTH_FIRST_FORMATS };
    let parts: Vec<&str> = text.split(['/', '.', '-', ' ', ',']).filter(|part| !part.is_empty()).collect();
    let year_first_format = parts.first().is_some_and(|first| first.len() == 4).then_some("%Y/%m/%d");
    let slash_separated = parts.join("/");
    year_first_format
        .into_iter()
        .chain(numeric_formats)
        .chain(MONTH_NAME_FORMATS)
        .find_map(|format| Date::strptime(format, &slash_separated).ok())
}

fn to_unix_seconds(datetime: DateTime) -> Option<f64> {
    Some(Offset::UTC.to_timestamp(datetime).ok()?.as_duration().as_secs_f64())
}
