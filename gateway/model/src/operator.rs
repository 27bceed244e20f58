//! Our tract operator for tree ensembles.
//!
//! tract's built-in operator is quadratic in the number of trees, rejects XGBoost's default export, and evaluates
//! `BRANCH_GTE` incorrectly. This one has a single output: the probability of the second class for each row.

use tract_onnx::model::ParsingContext;
use tract_onnx::pb::NodeProto;
use tract_onnx::tract_hir::internal::*;

use crate::ensemble::Ensemble;
use crate::error::EnsembleError;

pub(crate) const OPERATOR_NAME: &str = "TreeEnsembleClassifier";

pub(crate) fn build_operator(_: &ParsingContext, node: &NodeProto) -> TractResult<(Box<dyn InferenceOp>, Vec<String>)> {
    Ok((expand(EnsembleOp(Arc::new(Ensemble::from_node(node)?))), Vec::new()))
}

#[derive(Clone, Debug)]
struct EnsembleOp(Arc<Ensemble>);

impl PartialEq for EnsembleOp {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for EnsembleOp {}

impl Expansion for EnsembleOp {
    fn name(&self) -> StaticName {
        OPERATOR_NAME.into()
    }

    fn rules<'r, 'p: 'r, 's: 'r>(
        &'s self,
        solver: &mut Solver<'r>,
        inputs: &'p [TensorProxy],
        outputs: &'p [TensorProxy],
    ) -> InferenceResult {
        check_input_arity(inputs, 1)?;
        check_output_arity(outputs, 1)?;
        solver.equals(&outputs[0].datum_type, DatumType::F32)?;
        solver.equals(&outputs[0].rank, 1)?;
        solver.equals(&outputs[0].shape[0], &inputs[0].shape[0])
    }

    fn wire(&self, name: &str, model: &mut TypedModel, inputs: &[OutletId]) -> TractResult<TVec<OutletId>> {
        model.wire_node(name, self.clone(), inputs)
    }
}

impl Op for EnsembleOp {
    fn name(&self) -> StaticName {
        OPERATOR_NAME.into()
    }

    op_as_typed_op!();
}

impl EvalOp for EnsembleOp {
    op_out_of_plan!();

    fn eval(&self, _: &EvalContext, inputs: TVec<TValue>) -> TractResult<TVec<TValue>> {
        let rows = args_1!(inputs);
        let probabilities = self.0.compute_probabilities(rows.try_as_plain_ram()?.as_slice()?, rows.shape()[1]);
        Ok(tvec!(Tensor::from_shape(&[probabilities.len()], &probabilities)?.into_tvalue()))
    }
}

impl TypedOp for EnsembleOp {
    fn output_facts(&self, inputs: &[&TypedFact]) -> TractResult<TVec<TypedFact>> {
        let column_count = inputs[0].shape[1].to_usize()?;
        if column_count < self.0.min_column_count {
            return Err(EnsembleError::ColumnOutOfRange { column: self.0.min_column_count - 1, column_count }.into());
        }
        Ok(tvec!(f32::fact(&[inputs[0].shape[0].clone()])))
    }

    as_op!();
}
