//! Decodes and validates an ONNX graph, and reduces it to its tree ensemble.

use prost::Message;
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::tensor_shape_proto::{Dimension, dimension};
use tract_onnx::pb::{GraphProto, ModelProto, NodeProto, TensorShapeProto, TypeProto, ValueInfoProto, type_proto};

use crate::attributes::Attributes;
use crate::error::{GraphError, ModelError};
use crate::operator::OPERATOR_NAME;

const MAX_COLUMNS: usize = 4096;

/// Decodes an ONNX file, which must contain a graph.
pub(crate) fn decode_onnx(bytes: &[u8]) -> Result<ModelProto, ModelError> {
    ModelProto::decode(bytes).ok().filter(|proto| proto.graph.is_some()).ok_or(ModelError::InvalidOnnx)
}

/// Returns the column count of the graph's input, which must be a single float32 matrix.
pub(crate) fn get_input_column_count(graph: &GraphProto) -> Result<usize, GraphError> {
    let [input] = &graph.input[..] else {
        return Err(GraphError::InputCount { input_count: graph.input.len() });
    };
    let name = input.name.clone();
    let Some(TypeProto { value: Some(type_proto::Value::TensorType(tensor)), .. }) = &input.r#type else {
        return Err(GraphError::InputNotTensor { name });
    };
    if tensor.elem_type != DataType::Float as i32 {
        return Err(GraphError::InputNotFloat32 { name, element_type: tensor.elem_type });
    }
    let Some([_, column_dimension]) = tensor.shape.as_ref().map(|shape| &shape.dim[..]) else {
        return Err(GraphError::InputNotMatrix { name });
    };
    match column_dimension.value {
        Some(dimension::Value::DimValue(count)) if (1..=MAX_COLUMNS as i64).contains(&count) => Ok(count as usize),
        _ => Err(GraphError::InputColumnCount { name, max_columns: MAX_COLUMNS }),
    }
}

/// Returns a graph whose only node is the tree ensemble of `graph`, which must have one input. It fails if a removed
/// node could change the probabilities; the `ZipMap`, `Cast` and `Identity` nodes that exporters add do not.
pub(crate) fn prune_graph(graph: GraphProto, column_count: usize) -> Result<GraphProto, GraphError> {
    let mut ensemble: Option<NodeProto> = None;
    // The names of the tensors that hold the features, and of those that hold the probabilities.
    let mut feature_tensors = vec![graph.input[0].name.clone()];
    let mut probability_tensors = Vec::new();
    let mut scaler_attributes = Vec::new();
    for node in graph.node {
        let reads_features = node.input.iter().any(|input| feature_tensors.contains(input));
        let reads_probabilities = node.input.iter().any(|input| probability_tensors.contains(input));
        let casts_to_float32 =
            Attributes(&node).find_attribute("to").is_some_and(|attribute| attribute.i == DataType::Float as i64);
        match node.op_type.as_str() {
            OPERATOR_NAME if ensemble.is_some() => return Err(GraphError::MultipleEnsembles { node_name: node.name }),
            OPERATOR_NAME if !reads_features => return Err(GraphError::EnsembleNotConnected { node_name: node.name }),
            OPERATOR_NAME => {
                let [_label, probabilities] = &node.output[..] else {
                    let output_count = node.output.len();
                    return Err(GraphError::EnsembleOutputCount { node_name: node.name, output_count });
                };
                probability_tensors.push(probabilities.clone());
                ensemble = Some(node);
            }
            "Scaler" if ensemble.is_none() && scaler_attributes.is_empty() && reads_features => {
                feature_tensors = node.output;
                scaler_attributes = node.attribute;
            }
            "Cast" if !casts_to_float32 && (reads_features || reads_probabilities) => {
                return Err(GraphError::CastFromFloat32 { node_name: node.name });
            }
            "Identity" | "Cast" if reads_features => feature_tensors.extend(node.output),
            "Identity" | "Cast" | "ZipMap" if reads_probabilities => probability_tensors.extend(node.output),
            "Identity" | "Cast" => {}
            _ => return Err(GraphError::UnsupportedOperator { operator: node.op_type }),
        }
    }
    let mut ensemble = ensemble.ok_or(GraphError::NoEnsemble)?;
    // tract has no Scaler operator, so ours applies the Scaler's `offset` and `scale`.
    ensemble.attribute.extend(scaler_attributes);
    let output_names: Vec<String> = graph.output.into_iter().map(|output| output.name).collect();
    if !output_names.iter().any(|name| probability_tensors.contains(name)) {
        return Err(GraphError::NoProbabilityOutput { output_names });
    }
    Ok(GraphProto {
        input: vec![describe_float_matrix("features", column_count)],
        node: vec![NodeProto {
            name: "trees".into(),
            input: vec!["features".into()],
            output: vec!["score".into()],
            ..ensemble
        }],
        output: vec![ValueInfoProto { name: "score".into(), ..ValueInfoProto::default() }],
        ..GraphProto::default()
    })
}

/// Describes a float32 tensor with any number of rows and `column_count` columns.
pub(crate) fn describe_float_matrix(name: &str, column_count: usize) -> ValueInfoProto {
    let sizes = [dimension::Value::DimParam("rows".into()), dimension::Value::DimValue(column_count as i64)];
    let dim = sizes.map(|size| Dimension { value: Some(size), ..Dimension::default() }).to_vec();
    let tensor = type_proto::Tensor { elem_type: DataType::Float as i32, shape: Some(TensorShapeProto { dim }) };
    let value_type = TypeProto { value: Some(type_proto::Value::TensorType(tensor)), ..TypeProto::default() };
    ValueInfoProto { name: name.into(), r#type: Some(value_type), ..ValueInfoProto::default() }
}
