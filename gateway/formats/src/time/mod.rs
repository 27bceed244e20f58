//! Parses the time formats of data loggers and spreadsheets.

mod calendar;
mod parser;
mod prefix;

pub(crate) use calendar::SECONDS_PER_DAY;
pub use calendar::{DateOrder, ParseDateOrderError};
pub use parser::TimeError;
pub(crate) use parser::{ParsedTime, TimeFormat, TimeParser};
pub(crate) use prefix::split_leading_timestamp;
