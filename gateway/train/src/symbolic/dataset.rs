//! The input of evolution.

use super::splits::DataSplits;
use crate::examples::Examples;

/// Labelled rows, split and prepared for evolution.
pub struct Dataset {
    /// The identifier of each column in a formula.
    pub input_names: Vec<String>,
    /// Every row, without balancing or augmentation.
    pub all_rows: Examples,
    pub splits: DataSplits,
    /// The typical value of each input. `None` unless the inputs are the gateway's features.
    pub(super) input_scales: Option<Vec<f32>>,
    /// Notes for the user on how the rows were read and split.
    pub notes: Vec<String>,
}
