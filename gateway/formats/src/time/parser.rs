//! Converts the successive cells of one time column to seconds.

use jiff::civil::Time;

use super::calendar::{DateOrder, SECONDS_PER_DAY, parse_iso_datetime, parse_regional_datetime, parse_time_of_day};
use crate::number::{DecimalMark, NumberError, parse_number};

/// Numbers from this value up are Unix time, since no recording lasts this many seconds (three years).
const MIN_UNIX_TIME_S: f64 = 1e8;
/// The exclusive upper limit of a time; as Unix time it is in the year 5138.
const MAX_TIME_S: f64 = 1e11;
/// Unix time may be in seconds, milliseconds, microseconds or nanoseconds.
const UNIX_TICKS_PER_SECOND: [f64; 4] = [1.0, 1e3, 1e6, 1e9];
/// A Unix time in scientific notation with fewer characters than this has been rounded, as in `1.65E+09`.
const MIN_SCIENTIFIC_NOTATION_LENGTH: usize = 15;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TimeError {
    #[error(transparent)]
    Number(#[from] NumberError),
    #[error("{cell:?} is not a time")]
    UnexpectedUnit { cell: String },
    #[error("{cell:?} has lost its last digits; save the column as a plain number")]
    Rounded { cell: String },
    #[error("{cell:?} is too large to be a time")]
    UnixTimeTooLarge { cell: String },
    #[error("{cell:?} is too large to be a time in seconds; is it in milliseconds? Name the column timestamp")]
    SecondsTooLarge { cell: String },
    #[error("{cell:?} is not a date and time; write it like 2026-03-02 18:04:11")]
    InvalidDateTime { cell: String },
    #[error("{cell:?} could be day/month or month/day; say which with --dates dmy or --dates mdy")]
    AmbiguousDateOrder { cell: String },
}

/// The format that a time column's name implies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TimeFormat {
    /// A count of ticks of `tick_s` seconds each. It keeps its own origin.
    Counter { tick_s: f64 },
    /// Seconds, Unix time or a date, detected from each cell.
    Auto,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ParsedTime {
    /// Relative to the first row, unless the cell is a counter or a number of seconds.
    pub seconds: f64,
    /// The cell has a resolution of one minute, as when a spreadsheet drops the seconds.
    pub lacks_seconds: bool,
}

/// A date order under which every date so far was valid.
#[derive(Clone)]
struct DateOrderCandidate {
    order: DateOrder,
    /// The Unix time of the first row under `order`.
    origin_s: Option<f64>,
}

pub(crate) struct TimeParser {
    format: TimeFormat,
    date_orders: Vec<DateOrderCandidate>,
    /// The absolute time of the first row.
    origin_s: Option<f64>,
    is_unit_unknown: bool,
    previous_time_of_day_s: f64,
    elapsed_days: f64,
}

impl TimeParser {
    /// If `date_order` is `None`, it is inferred from the dates.
    pub fn new(format: TimeFormat, date_order: Option<DateOrder>) -> Self {
        let orders = date_order.map_or(vec![DateOrder::DayFirst, DateOrder::MonthFirst], |order| vec![order]);
        Self {
            format,
            date_orders: orders.into_iter().map(|order| DateOrderCandidate { order, origin_s: None }).collect(),
            origin_s: None,
            is_unit_unknown: false,
            previous_time_of_day_s: 0.0,
            elapsed_days: 0.0,
        }
    }

    /// Returns whether the times are plain numbers that were assumed to be seconds, as neither the column name nor
    /// the cell has a unit.
    pub fn is_unit_unknown(&self) -> bool {
        self.is_unit_unknown
    }

    /// Returns whether the times count from the first row, as opposed to keeping the file's own origin.
    pub fn is_relative(&self) -> bool {
        self.origin_s.is_some() || self.date_orders.iter().any(|candidate| candidate.origin_s.is_some())
    }

    pub fn parse_cell(&mut self, cell: &str, decimal_mark: Option<DecimalMark>) -> Result<ParsedTime, TimeError> {
        let is_datetime = cell.contains([':', '/']) || cell.matches('-').count() >= 2;
        if is_datetime {
            let without_zone = cell.split(['+', 'Z']).next().unwrap_or_default();
            Ok(ParsedTime { seconds: self.parse_datetime(cell)?, lacks_seconds: without_zone.matches(':').count() < 2 })
        } else {
            Ok(ParsedTime { seconds: self.parse_numeric_time(cell, decimal_mark)?, lacks_seconds: false })
        }
    }

    fn parse_numeric_time(&mut self, cell: &str, decimal_mark: Option<DecimalMark>) -> Result<f64, TimeError> {
        let (ticks, unit) = parse_number(cell, decimal_mark)?;
        if !["", "s", "sec"].contains(&unit) {
            return Err(TimeError::UnexpectedUnit { cell: cell.to_owned() });
        }
        if cell.contains(['e', 'E']) && ticks >= MIN_UNIX_TIME_S && cell.len() < MIN_SCIENTIFIC_NOTATION_LENGTH {
            return Err(TimeError::Rounded { cell: cell.to_owned() });
        }
        let time_s = match self.format {
            TimeFormat::Counter { tick_s } => ticks * tick_s,
            TimeFormat::Auto if ticks < MIN_UNIX_TIME_S => {
                self.is_unit_unknown = unit.is_empty();
                ticks
            }
            TimeFormat::Auto => {
                let unix_s = UNIX_TICKS_PER_SECOND
                    .into_iter()
                    .map(|ticks_per_second| ticks / ticks_per_second)
                    .find(|unix_s| *unix_s < MAX_TIME_S)
                    .ok_or_else(|| TimeError::UnixTimeTooLarge { cell: cell.to_owned() })?;
                self.subtract_origin(unix_s)
            }
        };
        if time_s.abs() >= MAX_TIME_S {
            return Err(TimeError::SecondsTooLarge { cell: cell.to_owned() });
        }
        Ok(time_s)
    }

    /// Returns the seconds from the first row to the date, time of day, or both, in `cell`.
    fn parse_datetime(&mut self, cell: &str) -> Result<f64, TimeError> {
        if let Some(unix_s) = parse_iso_datetime(cell) {
            return Ok(self.subtract_origin(unix_s));
        }
        let starts_with_time = cell.split(' ').next().is_some_and(|first_word| first_word.contains(':'));
        if !starts_with_time || cell.contains(['/', '-']) {
            return self.parse_with_candidate_orders(cell);
        }
        let time = parse_time_of_day(cell).ok_or_else(|| TimeError::InvalidDateTime { cell: cell.to_owned() })?;
        let absolute_s = self.add_elapsed_days(time);
        Ok(self.subtract_origin(absolute_s))
    }

    /// Returns `absolute_s` relative to the value of the first call.
    fn subtract_origin(&mut self, absolute_s: f64) -> f64 {
        absolute_s - *self.origin_s.get_or_insert(absolute_s)
    }

    /// Returns the seconds from the first midnight to `time`. A decrease of over 12 hours starts the next day.
    fn add_elapsed_days(&mut self, time: Time) -> f64 {
        let time_of_day_s = time.duration_since(Time::midnight()).as_secs_f64();
        if time_of_day_s < self.previous_time_of_day_s - SECONDS_PER_DAY / 2.0 {
            self.elapsed_days += 1.0;
        }
        self.previous_time_of_day_s = time_of_day_s;
        self.elapsed_days * SECONDS_PER_DAY + time_of_day_s
    }

    /// Parses a regional date under each remaining date order, and discards the orders under which it is invalid.
    /// Only the time since the first row is needed, so both orders may remain for as long as they agree on it.
    fn parse_with_candidate_orders(&mut self, cell: &str) -> Result<f64, TimeError> {
        let mut elapsed_s = Vec::new();
        let previous_orders = self.date_orders.clone();
        self.date_orders.retain_mut(|candidate| {
            let Some(unix_s) = parse_regional_datetime(cell, candidate.order) else {
                return false;
            };
            elapsed_s.push(unix_s - *candidate.origin_s.get_or_insert(unix_s));
            true
        });
        match elapsed_s[..] {
            [] => {
                // The caller may skip this cell and continue.
                self.date_orders = previous_orders;
                Err(TimeError::InvalidDateTime { cell: cell.to_owned() })
            }
            [day_first_s, month_first_s] if day_first_s != month_first_s => {
                Err(TimeError::AmbiguousDateOrder { cell: cell.to_owned() })
            }
            [seconds, ..] => Ok(seconds),
        }
    }
}
