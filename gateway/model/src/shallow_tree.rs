//! A fast layout for trees with at most four levels of branches, which is what boosting produces.
//!
//! Each tree is padded to a complete binary tree, so that child indices are computed instead of loaded, and a block of
//! rows can be evaluated with SIMD.

use rten_simd::{Isa, SimdOp};

use crate::node::CompiledNode;

const DEPTH: usize = 4;
const LEAF_COUNT: usize = 1 << DEPTH;
/// The number of rows that `BlockSums` evaluates together.
pub(crate) const BLOCK_ROWS: usize = 64;
/// Every `u8` is a valid index into a table of this length, so look-ups need no bounds check.
pub(crate) const KEY_COUNT: usize = 256;

/// Node 1 is the root, and node `n` has the children `2n` and `2n + 1`. Nodes from `LEAF_COUNT` up are the leaves.
#[derive(Clone, Debug, Default)]
pub(crate) struct ShallowTree {
    key_indices: [u8; LEAF_COUNT],
    thresholds: [i32; LEAF_COUNT],
    leaf_weights: [f32; LEAF_COUNT],
}

impl ShallowTree {
    /// Converts the tree at index `root` of `nodes` and `weights`. Returns `None` if it is deeper than `DEPTH`, or
    /// has a key index of `KEY_COUNT` or more.
    pub fn from_nodes(root: u32, nodes: &[CompiledNode], weights: &[f32]) -> Option<Self> {
        let mut tree = Self::default();
        // For each node of the complete tree, its index in `nodes`. A leaf is its own child, which pads the tree.
        let mut source_indices = [root; 2 * LEAF_COUNT];
        for node in 1..LEAF_COUNT {
            let source = nodes[source_indices[node] as usize];
            tree.key_indices[node] = source.key_index.try_into().ok()?;
            tree.thresholds[node] = source.threshold;
            source_indices[2 * node..][..2].copy_from_slice(&source.children);
        }
        for (weight, &source_index) in tree.leaf_weights.iter_mut().zip(&source_indices[LEAF_COUNT..]) {
            let is_leaf = nodes[source_index as usize].children == [source_index; 2];
            if !is_leaf {
                return None;
            }
            *weight = weights[source_index as usize];
        }
        Some(tree)
    }

    /// Returns the weight of the leaf that the row with `keys` reaches.
    pub fn evaluate_row(&self, keys: &[i32; KEY_COUNT]) -> f32 {
        let mut node = 1;
        for _ in 0..DEPTH {
            node = 2 * node + usize::from(keys[usize::from(self.key_indices[node])] >= self.thresholds[node]);
        }
        self.leaf_weights[node - LEAF_COUNT]
    }

    /// Adds each row's leaf weight to its element of `sums`. All nodes are evaluated, bottom-up and without branching,
    /// so that the loop is vectorised.
    #[inline(always)]
    fn add_leaf_weights(&self, keys: &[[i32; BLOCK_ROWS]; KEY_COUNT], sums: &mut [f64; BLOCK_ROWS]) {
        let keys_by_node = self.key_indices.map(|key_index| &keys[usize::from(key_index)]);
        let Self { thresholds, leaf_weights, .. } = self;
        for (row, sum) in sums.iter_mut().enumerate() {
            let select_child = |node: usize, left: f32, right: f32| {
                if keys_by_node[node][row] < thresholds[node] { left } else { right }
            };
            let evaluate_depth_3 = |node: usize| {
                select_child(node, leaf_weights[2 * node - LEAF_COUNT], leaf_weights[2 * node + 1 - LEAF_COUNT])
            };
            let evaluate_depth_2 =
                |node: usize| select_child(node, evaluate_depth_3(2 * node), evaluate_depth_3(2 * node + 1));
            let left = select_child(2, evaluate_depth_2(4), evaluate_depth_2(5));
            let right = select_child(3, evaluate_depth_2(6), evaluate_depth_2(7));
            *sum += f64::from(select_child(1, left, right));
        }
    }
}

/// Sums the leaf weights of `trees` for each row of a block. It is compiled once for each instruction set.
pub(crate) struct BlockSums<'a> {
    pub trees: &'a [ShallowTree],
    /// Indexed by key index, then by row.
    pub keys: &'a [[i32; BLOCK_ROWS]; KEY_COUNT],
}

impl SimdOp for BlockSums<'_> {
    type Output = [f64; BLOCK_ROWS];

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) -> Self::Output {
        let mut sums = [0.0; BLOCK_ROWS];
        for tree in self.trees {
            tree.add_leaf_weights(self.keys, &mut sums);
        }
        sums
    }
}
