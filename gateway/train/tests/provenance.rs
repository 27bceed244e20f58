//! Checks that the provenance in existing model and formula files stays readable, and is written the same way.

use emberwatch_model::Model;
use emberwatch_quantities::{Millis, Quantity, Sample};
use emberwatch_train::corpus::{Fingerprint, LabelledRecording};
use emberwatch_train::fit::Provenance;
use emberwatch_train::symbolic::EvolveSettings;

const DEFAULT_MODEL: &[u8] = include_bytes!("../../../models/default.onnx");
const DEFAULT_FORMULA: &str = include_str!("../../../models/default.formula");
/// The fingerprint that version 0.1.0 stored for the readings of `generate_recording(0.0)`.
const STORED_FINGERPRINT: &str = "[16636707472817901221,1502354946448813512,1502354946448813512,2131913017001217472]";

/// Generates 600 s of pseudo-random temperature and CO readings, with `offset` added to each.
fn generate_recording(offset: f32) -> LabelledRecording {
    let samples = (0..600_u64).map(|second| {
        let temperature_c = offset + 20.0 + (second * second % 101) as f32 / 64.0;
        let co_ppm = offset + (second * second * second % 211) as f32 / 128.0;
        let sample = Sample::from_iter([(Quantity::TemperatureC, temperature_c), (Quantity::CoPpm, co_ppm)]);
        (Millis::from_secs(second), sample)
    });
    LabelledRecording::default().with_samples(samples)
}

#[test]
fn default_model_provenance_serialises_back_to_the_stored_json() {
    let model = Model::from_bytes(DEFAULT_MODEL).unwrap();
    let provenance = Provenance::from_manifest(model.manifest()).expect("the stored provenance should parse");
    assert!(!provenance.fingerprints.is_empty());

    // Training converts the provenance to a `Value` too. Comparing with the file's text also checks the key order.
    let actual = format!("\"provenance\":{}}}", serde_json::to_value(&provenance).unwrap());
    let file_text = String::from_utf8_lossy(DEFAULT_MODEL);
    let stored = &file_text[file_text.find("\"provenance\":").unwrap()..];
    let expected: String = stored.chars().take(actual.len()).collect();
    assert_eq!(actual, expected);
}

#[test]
fn default_formula_provenance_serialises_back_to_the_stored_json() {
    let expected = DEFAULT_FORMULA.lines().find_map(|line| line.strip_prefix("# provenance: ")).unwrap();
    let provenance: Provenance<EvolveSettings> = serde_json::from_str(expected).unwrap();
    assert_eq!(serde_json::to_string(&provenance).unwrap(), expected);
}

#[test]
fn fingerprint_equals_the_stored_fingerprint() {
    let fingerprint = Fingerprint::from_recording(&generate_recording(0.0));
    assert_eq!(serde_json::to_string(&fingerprint).unwrap(), STORED_FINGERPRINT);
}

#[test]
fn stored_fingerprint_matches_a_trimmed_copy_but_not_other_readings() {
    let fingerprints: [Fingerprint; 1] = [serde_json::from_str(STORED_FINGERPRINT).unwrap()];
    let recording = generate_recording(0.0);
    let trimmed = recording.with_samples(recording.iter_samples().skip(50));
    assert!(Fingerprint::any_matches(&fingerprints, &trimmed));
    assert!(!Fingerprint::any_matches(&fingerprints, &generate_recording(0.3)));
}
