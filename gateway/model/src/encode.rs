//! Encodes trees as standard ONNX, for which other engines compute the same scores.

use prost::Message;
use tract_onnx::pb::attribute_proto::AttributeType;
use tract_onnx::pb::{AttributeProto, GraphProto, ModelProto, NodeProto, OperatorSetIdProto};

use crate::graph::describe_float_matrix;
use crate::operator::OPERATOR_NAME;

const ML_DOMAIN: &str = "ai.onnx.ml";

/// The nodes of one tree, with the root first.
pub type Tree = Vec<TreeNode>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TreeNode {
    /// The tree's contribution to the log-odds of fire.
    Leaf(f32),
    /// A value below `threshold` goes to `left_child`. Both children are indices into the same `Tree`.
    Split { column: usize, threshold: f32, left_child: usize, right_child: usize, missing_goes_left: bool },
}

/// Encodes a classifier over `column_count` features. Its score is the sigmoid of `base_log_odds` plus the leaf that
/// the row reaches in each of `trees`.
pub fn encode_onnx(trees: &[Tree], base_log_odds: f32, column_count: usize) -> Vec<u8> {
    let mut lists = AttributeLists::default();
    for (tree_id, tree) in trees.iter().enumerate() {
        for (node_id, node) in tree.iter().enumerate() {
            let node = match *node {
                // Engines disagree on `base_values`, so the base is added to the first tree's leaves instead.
                TreeNode::Leaf(weight) if tree_id == 0 => TreeNode::Leaf(weight + base_log_odds),
                node => node,
            };
            lists.push_node(tree_id as i64, node_id as i64, node);
        }
    }
    let ensemble = NodeProto {
        name: "trees".into(),
        op_type: OPERATOR_NAME.into(),
        domain: ML_DOMAIN.into(),
        input: vec!["features".into()],
        output: vec!["label".into(), "probabilities".into()],
        attribute: lists.into_attributes(),
        ..NodeProto::default()
    };
    let graph = GraphProto {
        name: "fire risk".into(),
        node: vec![ensemble],
        input: vec![describe_float_matrix("features", column_count)],
        output: vec![describe_float_matrix("probabilities", 2)],
        ..GraphProto::default()
    };
    ModelProto {
        ir_version: 8,
        producer_name: "emberwatch".into(),
        opset_import: vec![
            OperatorSetIdProto { domain: String::new(), version: 15 },
            OperatorSetIdProto { domain: ML_DOMAIN.into(), version: 1 },
        ],
        graph: Some(graph),
        ..ModelProto::default()
    }
    .encode_to_vec()
}

/// The parallel lists of a `TreeEnsembleClassifier`. The `leaf_*` lists have an element per leaf, the others per node.
#[derive(Default)]
struct AttributeLists {
    tree_ids: Vec<i64>,
    node_ids: Vec<i64>,
    columns: Vec<i64>,
    true_node_ids: Vec<i64>,
    false_node_ids: Vec<i64>,
    missing_tracks_true: Vec<i64>,
    modes: Vec<Vec<u8>>,
    thresholds: Vec<f32>,
    leaf_tree_ids: Vec<i64>,
    leaf_node_ids: Vec<i64>,
    leaf_weights: Vec<f32>,
}

impl AttributeLists {
    fn push_node(&mut self, tree_id: i64, node_id: i64, node: TreeNode) {
        self.tree_ids.push(tree_id);
        self.node_ids.push(node_id);
        match node {
            TreeNode::Leaf(weight) => {
                self.modes.push(b"LEAF".to_vec());
                self.columns.push(0);
                self.thresholds.push(0.0);
                self.true_node_ids.push(0);
                self.false_node_ids.push(0);
                self.missing_tracks_true.push(0);
                self.leaf_tree_ids.push(tree_id);
                self.leaf_node_ids.push(node_id);
                self.leaf_weights.push(weight);
            }
            TreeNode::Split { column, threshold, left_child, right_child, missing_goes_left } => {
                self.modes.push(b"BRANCH_LT".to_vec());
                self.columns.push(column as i64);
                self.thresholds.push(threshold);
                self.true_node_ids.push(left_child as i64);
                self.false_node_ids.push(right_child as i64);
                self.missing_tracks_true.push(missing_goes_left.into());
            }
        }
    }

    fn into_attributes(self) -> Vec<AttributeProto> {
        let create_ints = |name, ints| AttributeProto { ints, ..create_attribute(name, AttributeType::Ints) };
        let create_floats = |name, floats| AttributeProto { floats, ..create_attribute(name, AttributeType::Floats) };
        vec![
            create_ints("nodes_treeids", self.tree_ids),
            create_ints("nodes_nodeids", self.node_ids),
            create_ints("nodes_featureids", self.columns),
            create_ints("nodes_truenodeids", self.true_node_ids),
            create_ints("nodes_falsenodeids", self.false_node_ids),
            create_ints("nodes_missing_value_tracks_true", self.missing_tracks_true),
            create_ints("class_treeids", self.leaf_tree_ids),
            create_ints("class_nodeids", self.leaf_node_ids),
            create_ints("class_ids", vec![0; self.leaf_weights.len()]),
            create_ints("classlabels_int64s", vec![0, 1]),
            AttributeProto { strings: self.modes, ..create_attribute("nodes_modes", AttributeType::Strings) },
            create_floats("nodes_values", self.thresholds),
            create_floats("class_weights", self.leaf_weights),
            AttributeProto { s: b"LOGISTIC".to_vec(), ..create_attribute("post_transform", AttributeType::String) },
        ]
    }
}

/// Returns an attribute without a value.
fn create_attribute(name: &str, attribute_type: AttributeType) -> AttributeProto {
    AttributeProto { name: name.into(), r#type: attribute_type as i32, ..AttributeProto::default() }
}
