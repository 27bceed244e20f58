//! The reasons for rejecting a model. Each message includes its cause, so none exposes a separate `source`.

use std::io;

use emberwatch_detect::ThresholdOrderError;
use tract_onnx::prelude::TractError;

use crate::calibration::CalibrationError;

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("it cannot be read: {cause}")]
    Io { cause: io::Error },
    #[error("it is larger than {} MiB", max_bytes >> 20)]
    FileTooLarge { max_bytes: u64 },
    #[error("it is not an ONNX file, or is damaged")]
    InvalidOnnx,
    #[error(transparent)]
    Graph(#[from] GraphError),
    #[error(transparent)]
    Ensemble(#[from] EnsembleError),
    #[error(transparent)]
    Manifest(#[from] ManifestError),
    #[error("its trees take {column_count} features, but {feature_count} are named in its manifest")]
    FeatureCountMismatch { column_count: usize, feature_count: usize },
    #[error("expected a row of {column_count} features, got {value_count}")]
    IncompleteRow { column_count: usize, value_count: usize },
    /// tract failed to load or to run the graph.
    #[error("{cause:#}")]
    Engine { cause: TractError },
}

impl ModelError {
    /// Recovers the `EnsembleError` if `error` originated in our operator.
    pub(crate) fn from_tract(error: TractError) -> Self {
        match error.downcast() {
            Ok(cause) => Self::Ensemble(cause),
            Err(cause) => Self::Engine { cause },
        }
    }
}

/// The ONNX graph is not one tree ensemble from a float32 matrix to probabilities.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GraphError {
    #[error("the graph has {input_count} inputs; expected one, a matrix of features")]
    InputCount { input_count: usize },
    #[error("graph input {name:?} is not a tensor")]
    InputNotTensor { name: String },
    #[error("graph input {name:?} has ONNX element type {element_type}; expected float32")]
    InputNotFloat32 { name: String, element_type: i32 },
    #[error("graph input {name:?} must have the shape [rows, features]")]
    InputNotMatrix { name: String },
    #[error("graph input {name:?} must have a fixed number of columns, from 1 to {max_columns}")]
    InputColumnCount { name: String, max_columns: usize },
    #[error("the graph has no TreeEnsembleClassifier")]
    NoEnsemble,
    #[error("node {node_name:?} is a second tree ensemble; expected one")]
    MultipleEnsembles { node_name: String },
    #[error("tree ensemble {node_name:?} does not read the graph input")]
    EnsembleNotConnected { node_name: String },
    #[error("tree ensemble {node_name:?} has {output_count} outputs; expected two, label and probabilities")]
    EnsembleOutputCount { node_name: String, output_count: usize },
    #[error("node {node_name:?} casts the features or probabilities to a type other than float32")]
    CastFromFloat32 { node_name: String },
    #[error(
        "the graph uses the operator {operator}; \
         only a two-class TreeEnsembleClassifier, behind at most one Scaler, is supported"
    )]
    UnsupportedOperator { operator: String },
    #[error("none of the graph outputs {output_names:?} is the tree ensemble's probabilities")]
    NoProbabilityOutput { output_names: Vec<String> },
}

/// The attributes of the `TreeEnsembleClassifier` node are invalid or unsupported. A `node_index` is an index into the
/// `nodes_*` attributes, and a `weight_index` into the `class_*` attributes.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum EnsembleError {
    #[error("attribute {name} holds 64-bit floats; export the model with float32 input")]
    Float64Attribute { name: String },
    #[error("the tree ensemble has {class_count} classes; expected two: no fire, then fire")]
    ClassCount { class_count: usize },
    #[error(
        "base_values is {values:?}; expected one finite number, as ONNX engines disagree on the meaning of several"
    )]
    InvalidBaseValues { values: Vec<f32> },
    #[error("post_transform is LOGISTIC and no class_weights are negative; ONNX engines disagree on the result")]
    LogisticWithoutNegativeWeight,
    #[error("post_transform is NONE and some class_weights are negative, so it gives raw margins, not probabilities")]
    RawMargins,
    #[error("post_transform {post_transform} is not supported; expected LOGISTIC or NONE")]
    UnsupportedPostTransform { post_transform: String },
    #[error("the tree ensemble has no nodes")]
    NoNodes,
    #[error("the tree ensemble has {node_count} nodes, and the limit is {max_nodes}")]
    TooManyNodes { node_count: usize, max_nodes: usize },
    #[error("invalid tree ensemble: {name} has {actual} elements; expected {expected}")]
    AttributeLength { name: &'static str, expected: usize, actual: usize },
    #[error("invalid tree ensemble: tree {tree_id} has more than one node with id {node_id}")]
    DuplicateNodeId { tree_id: i64, node_id: i64 },
    #[error("nodes_modes[{node_index}] is {mode}, which is not supported")]
    UnsupportedBranchMode { node_index: usize, mode: String },
    #[error("invalid tree ensemble: nodes_featureids[{node_index}] is {column}, which is not a valid column index")]
    InvalidColumnIndex { node_index: usize, column: i64 },
    #[error("invalid tree ensemble: a branch reads column index {column}, but the input has {column_count} columns")]
    ColumnOutOfRange { column: usize, column_count: usize },
    #[error(
        "invalid tree ensemble: the branch at index {node_index} refers to missing node {node_id} of tree {tree_id}"
    )]
    MissingChild { node_index: usize, tree_id: i64, node_id: i64 },
    #[error("invalid tree ensemble: nodes_values[{node_index}] is NaN")]
    NanThreshold { node_index: usize },
    #[error("invalid tree ensemble: the node at index {node_index} is reached twice, so the structure is not a tree")]
    NodeReachedTwice { node_index: usize },
    #[error("invalid tree ensemble: the node at index {node_index} is unreachable from the first node of its tree")]
    UnreachableNode { node_index: usize },
    #[error("class_ids[{weight_index}] is {class_id}; expected 0, as separate weights per class are not supported")]
    PerClassWeights { weight_index: usize, class_id: i64 },
    #[error("invalid tree ensemble: class_weights[{weight_index}] is {weight}; expected a finite number")]
    NonFiniteWeight { weight_index: usize, weight: f32 },
    #[error("invalid tree ensemble: class_nodeids[{weight_index}] refers to missing node {node_id} of tree {tree_id}")]
    WeightForMissingNode { weight_index: usize, tree_id: i64, node_id: i64 },
    #[error("invalid tree ensemble: class_nodeids[{weight_index}] refers to non-leaf node {node_id} of tree {tree_id}")]
    WeightForBranch { weight_index: usize, tree_id: i64, node_id: i64 },
    #[error("invalid tree ensemble: class_nodeids[{weight_index}] repeats leaf {node_id} of tree {tree_id}")]
    DuplicateWeight { weight_index: usize, tree_id: i64, node_id: i64 },
    #[error(
        "the Scaler has {offset_count} offsets and {scale_count} scales; \
         expected one of each, or one of each for all {column_count} columns"
    )]
    ScalerLength { offset_count: usize, scale_count: usize, column_count: usize },
}

#[derive(Debug, thiserror::Error)]
pub enum ManifestError {
    #[error("it has no feature list, calibration or boundaries; `emberwatch train --import` adds them")]
    Missing,
    #[error("its manifest has no format version: {cause}")]
    MissingVersion { cause: serde_json::Error },
    #[error("it has format {version}, and this release reads format {supported_version}")]
    UnsupportedVersion { version: u32, supported_version: u32 },
    #[error("its manifest cannot be parsed: {cause}")]
    Deserialize { cause: serde_json::Error },
    #[error("its manifest cannot be serialized: {cause}")]
    Serialize { cause: serde_json::Error },
    #[error(transparent)]
    Thresholds(#[from] ThresholdOrderError),
    #[error(transparent)]
    Calibration(#[from] CalibrationError),
    #[error("it has a tolerance for {feature:?}, which is not one of its features")]
    ToleranceForUnusedFeature { feature: String },
    #[error("its tolerance for {feature} is {tolerance}; expected a value from 1 to {max_tolerance}")]
    ToleranceOutOfRange { feature: String, tolerance: f32, max_tolerance: f32 },
    #[error("it can never warn: its highest risk is {max_risk}, and its warning boundary is {warning_threshold}")]
    WarningUnreachable { max_risk: f32, warning_threshold: f32 },
}
