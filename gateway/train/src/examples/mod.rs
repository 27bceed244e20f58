//! Training examples: feature rows with their labels and weights, and their extraction from recordings.

mod by_class;
mod extract;
mod labels;
mod matrix;
mod quantize;
mod scaler;

pub use by_class::ByClass;
pub use extract::extract_examples;
pub use labels::Labels;
pub use matrix::Examples;
pub use quantize::{QUIET_FRACTION, QuantizedRows, get_typical_value, is_quiet_row};
pub use scaler::Scaler;
