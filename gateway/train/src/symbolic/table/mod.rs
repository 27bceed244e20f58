//! A CSV file of labelled rows as the input of evolution.

mod columns;
mod error;
mod grouping;
mod read;
mod split;

pub use columns::ColumnSelection;
pub use error::TableError;
pub use read::Table;
