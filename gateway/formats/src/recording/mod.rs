//! Reads recordings of sensor data.
//!
//! `open` selects a `source` for the layout of the file: `decoder` for a table with one column per quantity,
//! `long_table` or `capture`. `reader` orders and merges the records of any source.

mod bosch;
mod capture;
mod columns;
mod decoder;
mod long_layout;
mod long_table;
mod median;
mod open;
mod options;
mod order;
mod reader;
mod row;
mod source;
mod unit_check;

pub use options::ReadOptions;
pub use reader::Recording;
pub use row::{Alarms, Row};
