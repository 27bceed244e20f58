//! Fits gradient-boosted trees with forust, and encodes them as ONNX.

use emberwatch_core::ModelInput;
use emberwatch_model::{Tree, TreeNode, encode_onnx};
use forust_ml::constraints::Constraint;
use forust_ml::sampler::SampleMethod;
use forust_ml::{GradientBooster, Matrix};

use crate::error::TrainingError;
use crate::examples::Examples;
use crate::settings::Settings;

/// Limits the output of a leaf. Positive rows are so rare that the first trees would otherwise overshoot, and later
/// trees cannot correct that under the monotone constraints.
const MAX_DELTA_STEP: f32 = 2.0;

pub(super) struct BoostedTrees {
    /// The tree ensemble, without a manifest.
    pub onnx: Vec<u8>,
    /// Each column's fraction of the total split gain.
    pub importance: Vec<f64>,
}

/// Fits trees to `examples`. The columns are not standardised, because splits depend only on the order of values.
pub(super) fn fit_boosted_trees(examples: &Examples, settings: &Settings) -> Result<BoostedTrees, TrainingError> {
    let inputs = settings.list_inputs();
    let column_count = examples.column_count;
    let column_major_values: Vec<f64> =
        (0..column_count).flat_map(|column_index| examples.iter_column(column_index)).map(f64::from).collect();
    let labels: Vec<f64> = examples.is_fire.iter().copied().map(f64::from).collect();
    let weights: Vec<f64> = examples.weights.iter().copied().map(f64::from).collect();
    let mut booster = configure_booster(settings, &inputs);
    booster.fit(&Matrix::new(&column_major_values, labels.len(), column_count), &labels, &weights, None)?;

    let importance = compute_importance(&booster, column_count)?;
    let trees: Vec<Tree> = booster.trees.iter().map(|tree| convert_tree(tree, &inputs)).collect();
    Ok(BoostedTrees { onnx: encode_onnx(&trees, booster.base_score as f32, column_count), importance })
}

/// Creates a booster whose score is constrained never to fall when a rise feature among `inputs` increases.
fn configure_booster(settings: &Settings, inputs: &[ModelInput]) -> GradientBooster {
    let trees = settings.trees;
    let monotone_constraints = inputs
        .iter()
        .enumerate()
        .filter(|(_, input)| matches!(input, ModelInput::Rise(_)))
        .map(|(column_index, _)| (column_index, Constraint::Positive))
        .collect();
    GradientBooster::default()
        .set_iterations(trees.count)
        .set_max_depth(trees.max_depth)
        .set_learning_rate(trees.learning_rate)
        .set_sample_method(if trees.row_fraction < 1.0 { SampleMethod::Random } else { SampleMethod::None })
        .set_subsample(trees.row_fraction)
        .set_colsample_bytree(trees.column_fraction)
        .set_min_leaf_weight(trees.min_child_weight)
        .set_l1(trees.l1)
        .set_l2(trees.l2)
        .set_initialize_base_score(true)
        .set_max_delta_step(MAX_DELTA_STEP)
        .set_allow_missing_splits(false)
        .set_monotone_constraints(Some(monotone_constraints))
        .set_tiled_histograms(true)
        .set_seed(settings.seed)
}

/// Returns each column's fraction of the total split gain. Fails if the trees have no gain.
fn compute_importance(booster: &GradientBooster, column_count: usize) -> Result<Vec<f64>, TrainingError> {
    let mut gains = vec![0.0; column_count];
    for node in booster.trees.iter().flat_map(|tree| &tree.nodes).filter(|node| !node.is_leaf) {
        gains[node.split_feature] += f64::from(node.split_gain);
    }
    let total_gain: f64 = gains.iter().sum();
    if total_gain > 0.0 {
        Ok(gains.iter().map(|gain| gain / total_gain).collect())
    } else {
        Err(TrainingError::NoInformativeFeature)
    }
}

/// Converts a forust tree. A missing input takes the branch that its clean-air value would take.
fn convert_tree(tree: &forust_ml::tree::Tree, inputs: &[ModelInput]) -> Tree {
    let nodes = tree.nodes.iter().map(|node| {
        if node.is_leaf {
            return TreeNode::Leaf(node.weight_value);
        }
        // Rounding the f64 split value up to an f32 keeps every f32 input on the same side of the split.
        let nearest = node.split_value as f32;
        let threshold = if f64::from(nearest) < node.split_value { nearest.next_up() } else { nearest };
        TreeNode::Split {
            column: node.split_feature,
            threshold,
            left_child: node.left_child,
            right_child: node.right_child,
            missing_goes_left: inputs[node.split_feature].clean_air_value() < threshold,
        }
    });
    nodes.collect()
}
