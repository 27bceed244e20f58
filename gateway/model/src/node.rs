//! Tree nodes, as ONNX describes them and as they are compiled for evaluation.
//!
//! A compiled node compares keys: integers with the same order as the floats. Every branch mode then reduces to `<`,
//! and a missing value is the minimum or the maximum key.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BranchMode {
    Leq,
    Lt,
    Gte,
    Gt,
    Eq,
    Neq,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum SourceNode {
    Leaf(f32),
    Branch(Branch),
}

/// Tests `row[column] <mode> threshold`. The children are indices into the list that contains this node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Branch {
    pub mode: BranchMode,
    pub column: usize,
    pub threshold: f32,
    pub missing_is_true: bool,
    pub true_child: usize,
    pub false_child: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CompiledNode {
    /// An index into the concatenated `to_key_pair` results of a row: twice the column, plus one if a missing value
    /// goes to the right child.
    pub key_index: u32,
    pub threshold: i32,
    /// The left child, for keys below `threshold`, and the right child. Both children of a leaf are the leaf itself.
    pub children: [u32; 2],
}

/// Returns an integer that has the same order as `value`, which must not be NaN.
pub(crate) fn to_key(value: f32) -> i32 {
    // Adding zero turns -0 into +0, because they must compare as equal.
    let bits = (value + 0.0).to_bits() as i32;
    bits ^ ((bits >> 31) & i32::MAX)
}

/// Returns the key of `value` for nodes that send a missing value left, and for nodes that send it right.
pub(crate) fn to_key_pair(value: f32) -> [i32; 2] {
    if value.is_nan() { [i32::MIN, i32::MAX] } else { [to_key(value); 2] }
}
