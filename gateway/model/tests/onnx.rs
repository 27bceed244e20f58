//! Compares our operator with scores recorded from onnxruntime, and tests the rejection of unsupported models.
#![cfg(test)]

use std::assert_matches;
use std::path::Path;

use emberwatch_core::RiskModel;
use emberwatch_model::{Classifier, EnsembleError, Model, ModelError};
use prost::Message;
use rand::{RngExt, SeedableRng};
use tract_onnx::pb::{AttributeProto, ModelProto, NodeProto};

/// The contents of a JSON file that `fixtures/generate.py` writes.
#[derive(serde::Deserialize)]
struct ReferenceScores {
    rows: Vec<Vec<Option<f32>>>,
    scores: Vec<f32>,
}

fn read_fixture(file_name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(file_name)).unwrap()
}

/// Loads `trained.onnx` after applying `edit` to it.
fn load_edited_model(edit: impl FnOnce(&mut ModelProto)) -> Result<Model, ModelError> {
    let mut proto = ModelProto::decode(&read_fixture("trained.onnx")[..]).unwrap();
    edit(&mut proto);
    Model::from_bytes(&proto.encode_to_vec())
}

/// Returns the attribute `name` of the graph's first node.
fn get_attribute<'a>(proto: &'a mut ModelProto, name: &str) -> &'a mut AttributeProto {
    proto.graph.as_mut().unwrap().node[0].attribute.iter_mut().find(|attribute| attribute.name == name).unwrap()
}

fn replace_in_manifest(proto: &mut ModelProto, from: &str, to: &str) {
    proto.metadata_props[0].value = proto.metadata_props[0].value.replacen(from, to, 1);
}

#[test]
fn scores_match_onnxruntime() {
    for name in ["trained", "xgboost", "scaled-forest", "sklearn-boosting", "every-mode"] {
        let reference: ReferenceScores = serde_json::from_slice(&read_fixture(&format!("{name}.json"))).unwrap();
        let rows: Vec<f32> = reference.rows.iter().flatten().map(|value| value.unwrap_or(f32::NAN)).collect();
        let classifier = Classifier::from_bytes(&read_fixture(&format!("{name}.onnx"))).unwrap();
        let scores = classifier.score_rows(&rows).unwrap();
        // `score_row` takes a different code path. Larger offsets also exercise its cached score for clean air.
        for offset in [0.0, 0.01, 1.0, 100.0, 1e9] {
            let shifted_rows: Vec<f32> = rows.iter().map(|value| value - offset).collect();
            let single_scores: Vec<f32> =
                shifted_rows.chunks(classifier.column_count()).map(|row| classifier.score_row(row).unwrap()).collect();
            assert_eq!(single_scores, classifier.score_rows(&shifted_rows).unwrap(), "{name}");
        }
        assert_eq!(scores.len(), 80);
        let max_error = scores
            .iter()
            .zip(reference.scores)
            .map(|(actual, expected)| (actual - expected).abs())
            .max_by(f32::total_cmp)
            .unwrap();
        println!("{name}: {max_error:e}");
        assert!(max_error <= 1e-5, "the scores of {name} differ from onnxruntime's by up to {max_error}");
    }
}

#[test]
fn format_1_model_loads_and_treats_missing_inputs_as_clean_air() {
    let model = Model::from_bytes(&read_fixture("trained.onnx")).unwrap();
    assert_eq!(model.compute_risk(&[f32::NAN; 11]), model.compute_risk(&[0.0; 11]));
    assert!(model.compute_risk(&[0.0; 11]).unwrap() < 0.01);
    assert!(model.compute_risk(&[5000.0; 11]).unwrap() > 0.9);
}

#[test]
fn unsupported_model_is_rejected_with_the_cause() {
    type Edit = fn(&mut ModelProto);
    let cases: [(&str, Edit); 11] = [
        ("SOFTMAX", |proto| get_attribute(proto, "post_transform").s = b"SOFTMAX".to_vec()),
        ("3 classes", |proto| get_attribute(proto, "classlabels_int64s").ints.push(2)),
        ("BRANCH_MEMBER", |proto| get_attribute(proto, "nodes_modes").strings[0] = b"BRANCH_MEMBER".to_vec()),
        ("not a tree", |proto| get_attribute(proto, "nodes_truenodeids").ints[0] = 0),
        ("reads column", |proto| get_attribute(proto, "nodes_featureids").ints[0] = 11),
        ("operator Normalizer", |proto| {
            proto.graph.as_mut().unwrap().node.push(NodeProto { op_type: "Normalizer".into(), ..NodeProto::default() })
        }),
        ("no feature list", |proto| proto.metadata_props.clear()),
        ("format 2", |proto| replace_in_manifest(proto, "\"format\":1", "\"format\":2")),
        ("radon_rise", |proto| replace_in_manifest(proto, "co_rise_ppm", "radon_rise")),
        ("10 are named", |proto| replace_in_manifest(proto, "\"co_rise_ppm\",", "")),
        ("tolerance for co_rise_ppm", |proto| replace_in_manifest(proto, "{", "{\"tolerance\":{\"co_rise_ppm\":9},")),
    ];
    for (expected_text, edit) in cases {
        let message = load_edited_model(edit).err().expect(expected_text).to_string();
        assert!(message.contains(expected_text), "expected {expected_text:?} in {message:?}");
    }
}

#[test]
fn operator_errors_keep_their_type_through_tract() {
    let parse_error = load_edited_model(|proto| get_attribute(proto, "classlabels_int64s").ints.push(2)).err();
    assert_matches!(parse_error, Some(ModelError::Ensemble(EnsembleError::ClassCount { class_count: 3 })));
    let shape_error = load_edited_model(|proto| get_attribute(proto, "nodes_featureids").ints[0] = 11).err();
    assert_matches!(
        shape_error,
        Some(ModelError::Ensemble(EnsembleError::ColumnOutOfRange { column: 11, column_count: 11 }))
    );
}

#[test]
fn corrupted_file_is_rejected_or_scored_without_a_panic() {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(3);
    let original = read_fixture("every-mode.onnx");
    let mut rejected_count = 0;
    for _ in 0..2000 {
        let mut bytes = original.clone();
        bytes[rng.random_range(0..original.len())] = rng.random();
        match Classifier::from_bytes(&bytes) {
            Ok(classifier) => {
                assert_eq!(classifier.score_rows(&vec![1.0; classifier.column_count()]).unwrap().len(), 1)
            }
            Err(_) => rejected_count += 1,
        }
    }
    assert!(rejected_count > 1000, "only {rejected_count} of 2000 corrupted files were rejected");
}
