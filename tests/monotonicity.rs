//! Properties of the built-in model and formula on seeded random recordings. The zones run in this process, because
//! `replay` has one node and prints the risk clamped to the band of the state.

use std::sync::Arc;

use emberwatch_core::{FormulaModel, Profile, SharedModel, State, Tolerances, ZoneAssessment, ZoneDetector};
use emberwatch_detect::{Feature, Modality};
use emberwatch_formula::Formula;
use emberwatch_model::Model;
use emberwatch_quantities::Quantity::{self, *};
use emberwatch_quantities::{Millis, Sample};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const BUILT_IN_MODEL: &[u8] = include_bytes!("../models/default.onnx");
const INTERVAL: Millis = Millis::from_secs(4);
const CLEAN_SAMPLE_COUNT: usize = 30;
const RISING_SAMPLE_COUNT: usize = 100;
/// Each channel's quantity, its value in clean air, and its largest rise.
const CHANNELS: [(Quantity, f32, f32); 7] = [
    (Pm25Ugm3, 5.0, 9000.0),
    (ObscurationPctFt, 0.0, 2.5),
    (Pm10Ugm3, 8.0, 12_000.0),
    (CoPpm, 0.3, 60.0),
    (TemperatureC, 21.0, 25.0),
    (HumidityPct, 40.0, 55.0),
    (TvocPpb, 100.0, 6000.0),
];

fn load_built_in_models() -> [SharedModel; 2] {
    let model = Model::from_bytes(BUILT_IN_MODEL).unwrap();
    let find_input = |name: &str| Feature::from_name(name).map(|feature| feature as u16);
    let formula = Formula::parse(include_str!("../models/default.formula"), find_input).unwrap();
    [Arc::new(model), Arc::new(FormulaModel::new(formula).unwrap())]
}

fn iter_profiles() -> impl Iterator<Item = Option<Profile>> {
    Profile::ALL.into_iter().map(Some).chain([None])
}

/// Returns clean air followed by growing rises on a random subset of `CHANNELS` that has a smoke sensor. The rises of
/// smoke are multiplied by `smoke_scale`. PM10 is PM2.5 plus coarse dust, which is not smoke.
fn generate_samples(seed: u64, smoke_scale: f32) -> Vec<Sample> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let required_quantity = if rng.random_bool(0.75) { Pm25Ugm3 } else { ObscurationPctFt };
    let mut samples = vec![Sample::EMPTY; CLEAN_SAMPLE_COUNT + RISING_SAMPLE_COUNT];
    for (quantity, clean_value, max_rise) in CHANNELS {
        if quantity != required_quantity && rng.random_bool(0.4) {
            continue;
        }
        let scale = if matches!(quantity, Pm25Ugm3 | ObscurationPctFt) { smoke_scale } else { 1.0 };
        let peak_rise = scale * max_rise * rng.random::<f32>().powi(2);
        let exponent = rng.random_range(0.5..3.0);
        for (index, sample) in samples.iter_mut().enumerate() {
            let progress = index.saturating_sub(CLEAN_SAMPLE_COUNT) as f32 / RISING_SAMPLE_COUNT as f32;
            let fine_ugm3 = if quantity == Pm10Ugm3 { sample.get(Pm25Ugm3).unwrap_or(0.0) } else { 0.0 };
            sample.set(quantity, Ok(clean_value + fine_ugm3 + peak_rise * progress.powf(exponent)));
        }
    }
    samples
}

fn create_detector(model: &SharedModel, node_count: usize, profile: Option<Profile>) -> ZoneDetector {
    let mut detector = ZoneDetector::new(vec![INTERVAL; node_count], std::slice::from_ref(model));
    detector.set_learning_enabled(false);
    detector.set_profile(profile);
    detector
}

/// Returns the assessment after each round of samples. `node_samples` has one series for each node.
fn assess_samples(mut detector: ZoneDetector, node_samples: &[&[Sample]]) -> Vec<ZoneAssessment> {
    let mut now = Millis::ZERO;
    let assess_round = |sample_index: usize| {
        now = now + INTERVAL;
        for (node_index, samples) in node_samples.iter().enumerate() {
            detector.process_sample(node_index, &samples[sample_index], now);
        }
        *detector.assessment()
    };
    (0..node_samples[0].len()).map(assess_round).collect()
}

/// Asserts that no score or state in `actual` is below its counterpart in `baseline`.
#[track_caller]
fn assert_never_lower(actual: &[ZoneAssessment], baseline: &[ZoneAssessment], context: &str) {
    for (index, (actual, baseline)) in actual.iter().zip(baseline).enumerate() {
        assert!(
            actual.score >= baseline.score && actual.state >= baseline.state,
            "{context}, sample {index}: {actual:#?} is below {baseline:#?}"
        );
    }
}

#[test]
fn more_smoke_never_lowers_the_score_or_the_state() {
    for model in load_built_in_models() {
        let mut raised_count = 0;
        for (seed, profile) in (0..40).flat_map(|seed| iter_profiles().map(move |profile| (seed, profile))) {
            let [baseline, scaled] = [1.0, [1.1, 1.5, 3.0, 10.0][seed as usize % 4]].map(|smoke_scale| {
                assess_samples(create_detector(&model, 1, profile), &[&generate_samples(seed, smoke_scale)])
            });
            assert_never_lower(&scaled, &baseline, &format!("seed {seed}, {profile:?}"));
            raised_count += usize::from(scaled.iter().zip(&baseline).any(|(more, less)| more.state > less.state));
        }
        assert!(raised_count >= 100, "the scaling raised the state in only {raised_count} recordings");
    }
}

#[test]
fn clean_or_humid_node_beside_a_burning_one_never_lowers_the_score_or_the_state() {
    let generate_neighbour = |humidity_rise_pct: f32| -> Vec<Sample> {
        let generate_sample = |index: usize| {
            let mut sample: Sample = CHANNELS.into_iter().map(|(quantity, value, _)| (quantity, value)).collect();
            sample.set(HumidityPct, Ok(if index < CLEAN_SAMPLE_COUNT { 40.0 } else { 40.0 + humidity_rise_pct }));
            sample
        };
        (0..CLEAN_SAMPLE_COUNT + RISING_SAMPLE_COUNT).map(generate_sample).collect()
    };
    for model in load_built_in_models() {
        let mut critical_count = 0;
        for (seed, profile) in (0..70).zip(iter_profiles().collect::<Vec<_>>().into_iter().cycle()) {
            let fire = generate_samples(seed, 2.0);
            let neighbour = generate_neighbour([0.0, 58.0][seed as usize % 2]);
            let alone = assess_samples(create_detector(&model, 1, profile), &[&fire]);
            let together = assess_samples(create_detector(&model, 2, profile), &[&fire, &neighbour]);
            assert_never_lower(&together, &alone, &format!("seed {seed}, {profile:?}"));
            critical_count += usize::from(alone.last().unwrap().state == State::Critical);
        }
        assert!(critical_count >= 20, "only {critical_count} recordings reached Critical");
    }
}

#[test]
fn profile_calibration_and_learning_together_tolerate_no_more_than_the_cap() {
    let model = Model::from_bytes(BUILT_IN_MODEL).unwrap();
    let mut manifest = model.manifest().clone();
    manifest.tolerance = manifest.features.iter().map(|input| (input.to_string(), 1.6)).collect();
    let calibrated: SharedModel = Arc::new(Model::new(model.classifier().clone(), manifest).unwrap());
    let built_in: SharedModel = Arc::new(model);

    let generate_sample =
        |index: usize| [(CoPpm, 0.2 * index.saturating_sub(CLEAN_SAMPLE_COUNT) as f32)].into_iter().collect();
    let samples: Vec<Sample> = (0..CLEAN_SAMPLE_COUNT + RISING_SAMPLE_COUNT).map(generate_sample).collect();
    let count_samples_to_warning = |model, profile, learned_factor| {
        let mut tolerances = Tolerances::default();
        tolerances.set(Modality::Co, learned_factor);
        let mut detector = create_detector(model, 1, profile);
        detector.set_learned_tolerances(tolerances);
        let warning_risk = built_in.thresholds().warning;
        assess_samples(detector, &[&samples]).iter().position(|zone| zone.score >= Some(warning_risk)).unwrap()
    };
    let expected = count_samples_to_warning(&built_in, None, 1.6);
    assert!(count_samples_to_warning(&built_in, None, 1.0) < expected);
    assert_eq!(count_samples_to_warning(&calibrated, None, 1.0), expected);
    assert_eq!(count_samples_to_warning(&built_in, Some(Profile::Kitchen), 1.6), expected);
    assert_eq!(count_samples_to_warning(&calibrated, Some(Profile::Kitchen), 1.6), expected);
}
