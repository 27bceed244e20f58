//! Runs an ONNX tree ensemble with tract.

use std::sync::Arc;

use tract_onnx::Onnx;
use tract_onnx::pb::{GraphProto, ModelProto};
use tract_onnx::prelude::*;

use crate::ensemble::find_min_thresholds;
use crate::error::ModelError;
use crate::graph::{decode_onnx, get_input_column_count, prune_graph};
use crate::operator::{OPERATOR_NAME, build_operator};

/// A two-class tree ensemble. Its score is the uncalibrated probability of the second class.
#[derive(Clone)]
pub struct Classifier {
    plan: Arc<TypedRunnableModel>,
    column_count: usize,
    /// The lowest threshold of each column. All rows that are below these in every column, as nearly all clean-air
    /// rows are, reach the same leaves.
    min_thresholds: Vec<f32>,
    /// The cached score of those rows.
    score_below_thresholds: f32,
}

impl Classifier {
    /// Loads an ONNX file. It need not have a manifest.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelError> {
        Self::from_proto(decode_onnx(bytes)?)
    }

    pub(crate) fn from_proto(proto: ModelProto) -> Result<Self, ModelError> {
        let graph = proto.graph.unwrap_or_default();
        let column_count = get_input_column_count(&graph)?;
        let graph = prune_graph(graph, column_count)?;
        let min_thresholds = find_min_thresholds(&graph.node[0], column_count);
        let plan = build_plan(graph).map_err(ModelError::from_tract)?;
        let mut classifier = Self { plan, column_count, min_thresholds, score_below_thresholds: f32::NAN };
        classifier.score_below_thresholds = classifier.score_rows(&vec![f32::NEG_INFINITY; column_count])?[0];
        Ok(classifier)
    }

    pub fn column_count(&self) -> usize {
        self.column_count
    }

    pub fn score_row(&self, row: &[f32]) -> Result<f32, ModelError> {
        if row.len() == self.column_count
            && row.iter().zip(&self.min_thresholds).all(|(value, threshold)| value < threshold)
        {
            return Ok(self.score_below_thresholds);
        }
        match self.score_rows(row)?.first() {
            Some(&score) => Ok(score),
            None => Err(ModelError::IncompleteRow { column_count: self.column_count, value_count: row.len() }),
        }
    }

    /// Returns the score of each row of the row-major matrix `rows`.
    pub fn score_rows(&self, rows: &[f32]) -> Result<Vec<f32>, ModelError> {
        self.run_plan(rows).map_err(ModelError::from_tract)
    }

    fn run_plan(&self, rows: &[f32]) -> TractResult<Vec<f32>> {
        let input = Tensor::from_shape(&[rows.len() / self.column_count, self.column_count], rows)?;
        let outputs = self.plan.run(tvec!(input.into_tvalue()))?;
        Ok(outputs[0].try_as_plain_ram()?.as_slice::<f32>()?.to_vec())
    }
}

fn build_plan(graph: GraphProto) -> TractResult<Arc<TypedRunnableModel>> {
    // Only our operator is registered, which also keeps the code of tract's other operators out of resident memory.
    let mut onnx = Onnx::default();
    onnx.op_register.insert(OPERATOR_NAME, build_operator);
    let proto = ModelProto { graph: Some(graph), ..ModelProto::default() };
    onnx.model_for_proto_model(&proto)?.into_typed()?.into_runnable()
}
