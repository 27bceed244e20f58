//! Compiles trees to a layout for fast evaluation, and sums their leaf weights.
//!
//! Trees that fit become a `ShallowTree`. The others are traversed in groups of similar depth. A leaf is its own
//! child, so all trees of a group advance in lockstep, without a conditional jump for the processor to mispredict.

use rten_simd::SimdOp;

use crate::error::EnsembleError;
use crate::node::{Branch, BranchMode, CompiledNode, SourceNode, to_key, to_key_pair};
use crate::shallow_tree::{BLOCK_ROWS, BlockSums, KEY_COUNT, ShallowTree};

/// The number of trees that are traversed together, which hides the latency of loading each one's next node.
const GROUP_SIZE: usize = 8;

#[derive(Clone, Debug)]
struct TreeGroup {
    roots: [u32; GROUP_SIZE],
    /// The depth of the deepest tree, in compiled nodes.
    depth: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Forest {
    nodes: Vec<CompiledNode>,
    /// The weight of each of `nodes`, which is zero for a branch.
    weights: Vec<f32>,
    shallow_trees: Vec<ShallowTree>,
    deep_tree_groups: Vec<TreeGroup>,
}

impl Forest {
    /// `roots` holds the index in `source_nodes` of each tree's root.
    pub fn new(source_nodes: &[SourceNode], roots: &[usize]) -> Result<Self, EnsembleError> {
        // Every node starts as a leaf. One extra leaf of weight zero pads the last group to `GROUP_SIZE`.
        let padding_leaf = source_nodes.len() as u32;
        let create_leaf = |index| CompiledNode { key_index: 0, threshold: 0, children: [index; 2] };
        let mut forest = Self {
            nodes: (0..=padding_leaf).map(create_leaf).collect(),
            weights: vec![0.0; source_nodes.len() + 1],
            shallow_trees: Vec::new(),
            deep_tree_groups: Vec::new(),
        };
        for (node_index, node) in source_nodes.iter().enumerate() {
            match *node {
                SourceNode::Leaf(weight) => forest.weights[node_index] = weight,
                SourceNode::Branch(branch) => forest.compile_branch(node_index, branch)?,
            }
        }

        let mut is_visited = vec![false; source_nodes.len()];
        let mut depths_and_roots = Vec::new();
        for &root in roots {
            let depth = compute_depth(source_nodes, root, &mut is_visited)?;
            match ShallowTree::from_nodes(root as u32, &forest.nodes, &forest.weights) {
                Some(tree) => forest.shallow_trees.push(tree),
                None => depths_and_roots.push((depth, root as u32)),
            }
        }
        if let Some(node_index) = is_visited.iter().position(|is_visited| !is_visited) {
            return Err(EnsembleError::UnreachableNode { node_index });
        }

        depths_and_roots.sort_unstable();
        for trees in depths_and_roots.chunks(GROUP_SIZE) {
            forest.deep_tree_groups.push(TreeGroup {
                roots: std::array::from_fn(|index| trees.get(index).map_or(padding_leaf, |(_, root)| *root)),
                depth: trees.iter().map(|(depth, _)| *depth).max().unwrap_or(0),
            });
        }
        Ok(forest)
    }

    /// Stores `branch` at `node_index`. An equality test needs two comparisons, so it also appends a second node.
    fn compile_branch(&mut self, node_index: usize, branch: Branch) -> Result<(), EnsembleError> {
        let Branch { mode, column, threshold, missing_is_true, .. } = branch;
        if threshold.is_nan() {
            return Err(EnsembleError::NanThreshold { node_index });
        }
        let true_child = branch.true_child as u32;
        let false_child = branch.false_child as u32;
        // Every comparison with NaN is false, except "not equal".
        let missing_child = if missing_is_true || mode == BranchMode::Neq { true_child } else { false_child };
        let create_node = |threshold: i32, children: [u32; 2]| CompiledNode {
            key_index: 2 * column as u32 + u32::from(children[0] != missing_child),
            threshold,
            children,
        };
        let key = to_key(threshold);
        let next_key = key + 1;
        self.nodes[node_index] = match mode {
            BranchMode::Lt => create_node(key, [true_child, false_child]),
            BranchMode::Leq => create_node(next_key, [true_child, false_child]),
            BranchMode::Gte => create_node(key, [false_child, true_child]),
            BranchMode::Gt => create_node(next_key, [false_child, true_child]),
            BranchMode::Eq | BranchMode::Neq => {
                let [equal_child, unequal_child] =
                    if mode == BranchMode::Eq { [true_child, false_child] } else { [false_child, true_child] };
                let second_node = self.nodes.len() as u32;
                self.nodes.push(create_node(next_key, [equal_child, unequal_child]));
                self.weights.push(0.0);
                create_node(key, [unequal_child, second_node])
            }
        };
        Ok(())
    }

    /// Returns, for each row of the row-major matrix `rows`, the sum of the weights of the leaves that it reaches.
    pub fn sum_leaf_weights(&self, rows: &[f32], column_count: usize) -> Vec<f64> {
        let mut sums = Vec::with_capacity(rows.len() / column_count);
        let blocks = rows.chunks_exact(BLOCK_ROWS * column_count);
        let remaining_rows = blocks.remainder();
        for block in blocks {
            sums.extend(self.sum_shallow_trees_for_block(block, column_count));
        }
        sums.extend(remaining_rows.chunks_exact(column_count).map(|row| self.sum_shallow_trees_for_row(row)));
        if !self.deep_tree_groups.is_empty() {
            for (sum, row) in sums.iter_mut().zip(rows.chunks_exact(column_count)) {
                *sum += self.sum_deep_trees_for_row(row);
            }
        }
        sums
    }

    fn sum_shallow_trees_for_row(&self, row: &[f32]) -> f64 {
        let mut keys = [0; KEY_COUNT];
        for (key_pair, value) in keys.as_chunks_mut().0.iter_mut().zip(row) {
            *key_pair = to_key_pair(*value);
        }
        self.shallow_trees.iter().fold(0.0, |sum, tree| sum + f64::from(tree.evaluate_row(&keys)))
    }

    fn sum_shallow_trees_for_block(&self, block: &[f32], column_count: usize) -> [f64; BLOCK_ROWS] {
        let mut keys = [[0; BLOCK_ROWS]; KEY_COUNT];
        for (row_index, row) in block.chunks_exact(column_count).enumerate() {
            for ([missing_left_keys, missing_right_keys], value) in keys.as_chunks_mut().0.iter_mut().zip(row) {
                let [missing_left_key, missing_right_key] = to_key_pair(*value);
                missing_left_keys[row_index] = missing_left_key;
                missing_right_keys[row_index] = missing_right_key;
            }
        }
        BlockSums { trees: &self.shallow_trees, keys: &keys }.dispatch()
    }

    fn sum_deep_trees_for_row(&self, row: &[f32]) -> f64 {
        let keys: Vec<i32> = row.iter().copied().flat_map(to_key_pair).collect();
        let mut sums = [0.0; GROUP_SIZE];
        for group in &self.deep_tree_groups {
            let mut node_indices = group.roots;
            for _ in 0..group.depth {
                for node_index in &mut node_indices {
                    let node = &self.nodes[*node_index as usize];
                    *node_index = node.children[usize::from(keys[node.key_index as usize] >= node.threshold)];
                }
            }
            for (sum, leaf_index) in sums.iter_mut().zip(node_indices) {
                *sum += f64::from(self.weights[leaf_index as usize]);
            }
        }
        sums.iter().sum()
    }
}

/// Returns the length, in compiled nodes, of the longest path from `root` to a leaf, and marks the tree's nodes in
/// `is_visited`. It uses an explicit stack, so that no depth can overflow the call stack.
fn compute_depth(nodes: &[SourceNode], root: usize, is_visited: &mut [bool]) -> Result<u32, EnsembleError> {
    let mut max_depth = 0;
    let mut stack = vec![(root, 0)];
    while let Some((node_index, depth)) = stack.pop() {
        if is_visited[node_index] {
            return Err(EnsembleError::NodeReachedTwice { node_index });
        }
        is_visited[node_index] = true;
        max_depth = max_depth.max(depth);
        if let SourceNode::Branch(Branch { mode, true_child, false_child, .. }) = nodes[node_index] {
            let child_depth = depth + if matches!(mode, BranchMode::Eq | BranchMode::Neq) { 2 } else { 1 };
            stack.extend([(true_child, child_depth), (false_child, child_depth)]);
        }
    }
    Ok(max_depth)
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    const COLUMN_COUNT: usize = 3;
    const EDGE_VALUES: [f32; 9] = [f32::NEG_INFINITY, f32::MIN, -1.0, -0.0, 0.0, 1e-45, 1.0, f32::MAX, f32::INFINITY];
    const MODES: [BranchMode; 6] =
        [BranchMode::Leq, BranchMode::Lt, BranchMode::Gte, BranchMode::Gt, BranchMode::Eq, BranchMode::Neq];

    /// Appends a random tree to `nodes`, and returns the index of its root.
    fn generate_tree(nodes: &mut Vec<SourceNode>, rng: &mut ChaCha8Rng, max_depth: u32) -> usize {
        let node = if max_depth == 0 || rng.random_bool(0.2) {
            SourceNode::Leaf(rng.random_range(-100..100) as f32)
        } else {
            SourceNode::Branch(Branch {
                mode: *MODES.choose(rng).unwrap(),
                column: rng.random_range(0..COLUMN_COUNT),
                threshold: *EDGE_VALUES.choose(rng).unwrap(),
                missing_is_true: rng.random(),
                true_child: generate_tree(nodes, rng, max_depth - 1),
                false_child: generate_tree(nodes, rng, max_depth - 1),
            })
        };
        nodes.push(node);
        nodes.len() - 1
    }

    /// The reference implementation, which is recursive and compares floats.
    fn evaluate_tree(nodes: &[SourceNode], node_index: usize, row: &[f32]) -> f64 {
        match nodes[node_index] {
            SourceNode::Leaf(weight) => weight.into(),
            SourceNode::Branch(Branch { mode, column, threshold, missing_is_true, true_child, false_child }) => {
                let value = row[column];
                let comparison = match mode {
                    BranchMode::Leq => value <= threshold,
                    BranchMode::Lt => value < threshold,
                    BranchMode::Gte => value >= threshold,
                    BranchMode::Gt => value > threshold,
                    BranchMode::Eq => value == threshold,
                    BranchMode::Neq => value != threshold,
                };
                let is_true = comparison || (missing_is_true && value.is_nan());
                evaluate_tree(nodes, if is_true { true_child } else { false_child }, row)
            }
        }
    }

    #[test]
    fn every_branch_mode_matches_float_comparison_for_edge_values() {
        let mut rng = ChaCha8Rng::seed_from_u64(2);
        for _ in 0..200 {
            let mut nodes = Vec::new();
            let tree_count = rng.random_range(1..20);
            let roots: Vec<usize> =
                (0..tree_count).map(|index| generate_tree(&mut nodes, &mut rng, index % 7)).collect();
            let generate_value =
                |_| if rng.random_bool(0.2) { f32::NAN } else { *EDGE_VALUES.choose(&mut rng).unwrap() };
            let rows: Vec<f32> = (0..COLUMN_COUNT * (BLOCK_ROWS + 20)).map(generate_value).collect();
            let expected: Vec<f64> = rows
                .chunks(COLUMN_COUNT)
                .map(|row| roots.iter().map(|root| evaluate_tree(&nodes, *root, row)).sum())
                .collect();
            assert_eq!(Forest::new(&nodes, &roots).unwrap().sum_leaf_weights(&rows, COLUMN_COUNT), expected);
        }
    }

    #[test]
    fn tree_of_depth_100_000_is_traversed_to_its_leaf() {
        let mut nodes = vec![SourceNode::Leaf(7.0)];
        for _ in 0..100_000 {
            let subtree_root = nodes.len() - 1;
            nodes.push(SourceNode::Leaf(0.0));
            nodes.push(SourceNode::Branch(Branch {
                mode: BranchMode::Lt,
                column: 0,
                threshold: 1.0,
                missing_is_true: false,
                true_child: subtree_root,
                false_child: subtree_root + 1,
            }));
        }
        assert_eq!(Forest::new(&nodes, &[nodes.len() - 1]).unwrap().sum_leaf_weights(&[0.0], 1), [7.0]);
    }
}
