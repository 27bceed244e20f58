//! Calibrated ONNX tree models: inference with tract, and encoding.

mod attributes;
mod calibration;
mod classifier;
mod encode;
mod ensemble;
mod error;
mod file;
mod forest;
mod graph;
mod manifest;
mod model;
mod node;
mod operator;
mod shallow_tree;

pub use calibration::{Calibration, CalibrationError, sigmoid};
pub use classifier::Classifier;
pub use encode::{Tree, TreeNode, encode_onnx};
pub use error::{EnsembleError, GraphError, ManifestError, ModelError};
pub use file::{MAX_FILE_BYTES, read_file};
pub use manifest::Manifest;
pub use model::Model;
