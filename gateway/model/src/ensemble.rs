//! Parses and evaluates a `TreeEnsembleClassifier` node. It rejects ensembles on whose result ONNX engines disagree,
//! and those that cannot be evaluated exactly.

use std::collections::HashMap;

use tract_onnx::pb::NodeProto;

use crate::attributes::Attributes;
use crate::calibration::sigmoid;
use crate::error::EnsembleError;
use crate::forest::Forest;
use crate::node::{Branch, BranchMode, SourceNode};

const MAX_NODES: usize = 2_000_000;

#[derive(Clone, Copy, Debug)]
enum PostTransform {
    Identity,
    Logistic,
}

#[derive(Debug)]
struct ColumnScaler {
    offset: f32,
    scale: f32,
}

/// A two-class ensemble whose leaf weights sum to the score of the second class.
#[derive(Debug)]
pub(crate) struct Ensemble {
    forest: Forest,
    base_value: f64,
    post_transform: PostTransform,
    /// One for each column, or one for all columns. Empty if the graph has no Scaler.
    scalers: Vec<ColumnScaler>,
    /// The highest column index that a branch reads, plus one.
    pub min_column_count: usize,
}

impl Ensemble {
    pub fn from_node(node: &NodeProto) -> Result<Self, EnsembleError> {
        if let Some(attribute) = node.attribute.iter().find(|attribute| attribute.name.ends_with("_as_tensor")) {
            return Err(EnsembleError::Float64Attribute { name: attribute.name.clone() });
        }
        let attributes = Attributes(node);
        let class_count =
            attributes.get_ints("classlabels_int64s").len() + attributes.get_strings("classlabels_strings").len();
        if class_count != 2 {
            return Err(EnsembleError::ClassCount { class_count });
        }
        let base_value = match attributes.get_floats("base_values") {
            [] => 0.0,
            [value] if value.is_finite() => f64::from(*value),
            values => return Err(EnsembleError::InvalidBaseValues { values: values.to_vec() }),
        };
        let post_transform = parse_post_transform(attributes)?;

        let mut table = NodeTable::from_attributes(attributes)?;
        table.assign_leaf_weights(attributes)?;
        let required_columns = table.nodes.iter().map(|node| match node {
            SourceNode::Branch(branch) => branch.column + 1,
            SourceNode::Leaf(_) => 1,
        });
        let min_column_count = required_columns.max().ok_or(EnsembleError::NoNodes)?;
        let scalers = parse_scalers(attributes, min_column_count)?;
        let forest = Forest::new(&table.nodes, &table.roots)?;
        Ok(Self { forest, base_value, post_transform, scalers, min_column_count })
    }

    /// Returns the probability of the second class for each row of the row-major matrix `rows`.
    pub fn compute_probabilities(&self, rows: &[f32], column_count: usize) -> Vec<f32> {
        let sums = if self.scalers.is_empty() {
            self.forest.sum_leaf_weights(rows, column_count)
        } else {
            self.forest.sum_leaf_weights(&self.scale_rows(rows, column_count), column_count)
        };
        let to_probability = |sum: f64| match self.post_transform {
            PostTransform::Identity => (self.base_value + sum) as f32,
            PostTransform::Logistic => sigmoid(self.base_value + sum) as f32,
        };
        sums.into_iter().map(to_probability).collect()
    }

    fn scale_rows(&self, rows: &[f32], column_count: usize) -> Vec<f32> {
        rows.chunks_exact(column_count)
            .flat_map(|row| row.iter().zip(self.scalers.iter().cycle()))
            .map(|(value, scaler)| (value - scaler.offset) * scaler.scale)
            .collect()
    }
}

/// Returns, for each column, the lowest threshold that a branch of the ensemble `node` compares it with. With a Scaler
/// the thresholds do not apply to the raw values, so every result is negative infinity.
pub(crate) fn find_min_thresholds(node: &NodeProto, column_count: usize) -> Vec<f32> {
    let attributes = Attributes(node);
    if !attributes.get_floats("scale").is_empty() {
        return vec![f32::NEG_INFINITY; column_count];
    }
    let columns = attributes.get_ints("nodes_featureids");
    let thresholds = attributes.get_floats("nodes_values");
    let modes = attributes.get_strings("nodes_modes");
    let mut min_thresholds = vec![f32::INFINITY; column_count];
    for ((&column, &threshold), mode) in columns.iter().zip(thresholds).zip(modes) {
        if mode != b"LEAF"
            && let Ok(column) = usize::try_from(column)
            && let Some(min_threshold) = min_thresholds.get_mut(column)
        {
            *min_threshold = min_threshold.min(threshold);
        }
    }
    min_thresholds
}

fn parse_post_transform(attributes: Attributes) -> Result<PostTransform, EnsembleError> {
    let has_negative_weight = attributes.get_floats("class_weights").iter().any(|weight| *weight < 0.0);
    match attributes.find_attribute("post_transform").map_or(&b"NONE"[..], |attribute| &attribute.s) {
        b"LOGISTIC" if has_negative_weight => Ok(PostTransform::Logistic),
        b"LOGISTIC" => Err(EnsembleError::LogisticWithoutNegativeWeight),
        b"NONE" if has_negative_weight => Err(EnsembleError::RawMargins),
        b"NONE" => Ok(PostTransform::Identity),
        name => Err(EnsembleError::UnsupportedPostTransform { post_transform: String::from_utf8_lossy(name).into() }),
    }
}

/// Parses the Scaler's attributes, which `graph::prune_graph` has moved to the ensemble node.
fn parse_scalers(attributes: Attributes, column_count: usize) -> Result<Vec<ColumnScaler>, EnsembleError> {
    let offsets = attributes.get_floats("offset");
    let scales = attributes.get_floats("scale");
    let covers_all_columns = offsets.len() <= 1 || offsets.len() >= column_count;
    if offsets.len() != scales.len() || !covers_all_columns {
        return Err(EnsembleError::ScalerLength {
            offset_count: offsets.len(),
            scale_count: scales.len(),
            column_count,
        });
    }
    Ok(offsets.iter().zip(scales).map(|(&offset, &scale)| ColumnScaler { offset, scale }).collect())
}

/// Returns `None` for a leaf.
fn parse_branch_mode(mode: &[u8], node_index: usize) -> Result<Option<BranchMode>, EnsembleError> {
    match mode {
        b"LEAF" => Ok(None),
        b"BRANCH_LEQ" => Ok(Some(BranchMode::Leq)),
        b"BRANCH_LT" => Ok(Some(BranchMode::Lt)),
        b"BRANCH_GTE" => Ok(Some(BranchMode::Gte)),
        b"BRANCH_GT" => Ok(Some(BranchMode::Gt)),
        b"BRANCH_EQ" => Ok(Some(BranchMode::Eq)),
        b"BRANCH_NEQ" => Ok(Some(BranchMode::Neq)),
        _ => Err(EnsembleError::UnsupportedBranchMode { node_index, mode: String::from_utf8_lossy(mode).into() }),
    }
}

/// The nodes of all trees, in the order of the `nodes_*` attributes.
struct NodeTable {
    nodes: Vec<SourceNode>,
    /// The index of the first node of each tree.
    roots: Vec<usize>,
    /// Maps a tree id and a node id to the index in `nodes`.
    index_by_id: HashMap<(i64, i64), usize>,
}

impl NodeTable {
    /// Parses the `nodes_*` attributes. Every leaf has the weight zero until `assign_leaf_weights` is called.
    fn from_attributes(attributes: Attributes) -> Result<Self, EnsembleError> {
        let modes = attributes.get_strings("nodes_modes");
        let node_count = modes.len();
        if node_count > MAX_NODES {
            return Err(EnsembleError::TooManyNodes { node_count, max_nodes: MAX_NODES });
        }
        let tree_ids = attributes.require_ints("nodes_treeids", node_count)?;
        let node_ids = attributes.require_ints("nodes_nodeids", node_count)?;
        let columns = attributes.require_ints("nodes_featureids", node_count)?;
        let true_node_ids = attributes.require_ints("nodes_truenodeids", node_count)?;
        let false_node_ids = attributes.require_ints("nodes_falsenodeids", node_count)?;
        let thresholds = attributes.require_floats("nodes_values", node_count)?;
        let missing_tracks_true = match attributes.get_ints("nodes_missing_value_tracks_true") {
            [] => &[],
            _ => attributes.require_ints("nodes_missing_value_tracks_true", node_count)?,
        };

        let mut index_by_id = HashMap::with_capacity(node_count);
        for (node_index, (&tree_id, &node_id)) in tree_ids.iter().zip(node_ids).enumerate() {
            if index_by_id.insert((tree_id, node_id), node_index).is_some() {
                return Err(EnsembleError::DuplicateNodeId { tree_id, node_id });
            }
        }

        let mut nodes = Vec::with_capacity(node_count);
        for (node_index, mode) in modes.iter().enumerate() {
            let Some(mode) = parse_branch_mode(mode, node_index)? else {
                nodes.push(SourceNode::Leaf(0.0));
                continue;
            };
            let tree_id = tree_ids[node_index];
            let find_child = |node_id: i64| match index_by_id.get(&(tree_id, node_id)) {
                Some(&child_index) => Ok(child_index),
                None => Err(EnsembleError::MissingChild { node_index, tree_id, node_id }),
            };
            let column = columns[node_index];
            let column = u16::try_from(column).map_err(|_| EnsembleError::InvalidColumnIndex { node_index, column })?;
            nodes.push(SourceNode::Branch(Branch {
                mode,
                column: column.into(),
                threshold: thresholds[node_index],
                missing_is_true: missing_tracks_true.get(node_index).is_some_and(|flag| *flag != 0),
                true_child: find_child(true_node_ids[node_index])?,
                false_child: find_child(false_node_ids[node_index])?,
            }));
        }
        let roots = (0..node_count).filter(|&index| index == 0 || tree_ids[index] != tree_ids[index - 1]).collect();
        Ok(Self { nodes, roots, index_by_id })
    }

    /// Sets the leaves' weights from the `class_*` attributes.
    fn assign_leaf_weights(&mut self, attributes: Attributes) -> Result<(), EnsembleError> {
        let weights = attributes.get_floats("class_weights");
        let tree_ids = attributes.require_ints("class_treeids", weights.len())?;
        let node_ids = attributes.require_ints("class_nodeids", weights.len())?;
        let class_ids = attributes.require_ints("class_ids", weights.len())?;
        if let Some(weight_index) = class_ids.iter().position(|class_id| *class_id != 0) {
            return Err(EnsembleError::PerClassWeights { weight_index, class_id: class_ids[weight_index] });
        }
        let mut has_weight = vec![false; self.nodes.len()];
        for (weight_index, &weight) in weights.iter().enumerate() {
            let tree_id = tree_ids[weight_index];
            let node_id = node_ids[weight_index];
            let Some(&node_index) = self.index_by_id.get(&(tree_id, node_id)) else {
                return Err(EnsembleError::WeightForMissingNode { weight_index, tree_id, node_id });
            };
            if !weight.is_finite() {
                return Err(EnsembleError::NonFiniteWeight { weight_index, weight });
            }
            if let SourceNode::Branch(_) = self.nodes[node_index] {
                return Err(EnsembleError::WeightForBranch { weight_index, tree_id, node_id });
            }
            if has_weight[node_index] {
                return Err(EnsembleError::DuplicateWeight { weight_index, tree_id, node_id });
            }
            has_weight[node_index] = true;
            self.nodes[node_index] = SourceNode::Leaf(weight);
        }
        Ok(())
    }
}
