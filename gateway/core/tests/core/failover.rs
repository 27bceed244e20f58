//! The formula takes over from a model that fails or has no usable input.

use std::sync::{Arc, Mutex};

use emberwatch_core::*;
use emberwatch_formula::Formula;
use emberwatch_quantities::Quantity;

use crate::harness::{ClosureModel, TestHarness, create_zone, list_codes};

type ModelResult = Result<f32, InferenceError>;

const NO_CO: (Quantity, f32) = (Quantity::CoPpm, 0.0);
const LOW_CO: (Quantity, f32) = (Quantity::CoPpm, 6.0);

/// One zone with a CO-only model, whose result the test sets, and a formula as its fallback.
struct FailoverHarness {
    harness: TestHarness,
    model_result: Arc<Mutex<ModelResult>>,
}

impl FailoverHarness {
    fn new() -> Self {
        let model_result = Arc::new(Mutex::new(Ok(0.0)));
        let shared_result = model_result.clone();
        let model = ClosureModel {
            compute: move |_: &[f32]| shared_result.lock().unwrap().clone(),
            inputs: vec!["co_rise_ppm".parse().unwrap()],
        };
        let find_input_index = |name| {
            ModelInput::iter_rise_features().position(|input| input.to_string() == name).map(|index| index as u16)
        };
        let formula = Formula::parse("co_rise_ppm / 2 + smoke_rise_pct_ft - 10", find_input_index).unwrap();
        let mut zone = create_zone("Hall", &["a"], Arc::new(model));
        zone.risk_models.push(Arc::new(FormulaModel::new(formula).unwrap()));
        let site = SiteConfig { zones: vec![zone], ..SiteConfig::default() };
        Self { harness: TestHarness::start(site, PersistentState::default()), model_result }
    }

    fn run_for(&mut self, seconds: u32, model_result: ModelResult, reading: (Quantity, f32)) -> ZoneStatus {
        *self.model_result.lock().unwrap() = model_result;
        self.harness.run_for(seconds, [&[reading]])
    }
}

#[track_caller]
fn assert_zone(zone: ZoneStatus, state: State, source: Source, fault_codes: &[&str]) {
    assert_eq!(zone.state, state);
    assert_eq!(zone.source, source);
    assert_eq!(list_codes(&zone.faults), fault_codes);
}

#[test]
fn formula_classifies_the_reading_on_which_the_model_fails() {
    for result in [Err(InferenceError::NonFiniteScore), Ok(f32::NAN), Ok(7.0)] {
        let mut failover = FailoverHarness::new();
        assert_zone(failover.run_for(5, Ok(0.0), NO_CO), State::Normal, Source::Model, &[]);
        assert_zone(failover.run_for(1, result.clone(), NO_CO), State::Normal, Source::Formula, &["inference_failed"]);
        let zone = failover.run_for(60, result, (Quantity::CoPpm, 25.0));
        assert!(zone.faults[0].to_string().starts_with("The model is out of use"), "{zone:?}");
        assert_zone(zone, State::Warning, Source::Formula, &["inference_failed"]);
        let raised_count = failover.harness.events.iter().filter(|event| event.kind() == "fault").count();
        assert_eq!(raised_count, 1);
    }
}

#[test]
fn warning_is_held_after_failover_until_the_score_falls() {
    let mut failover = FailoverHarness::new();
    failover.run_for(5, Ok(0.0), NO_CO);
    assert_eq!(failover.run_for(90, Ok(0.6), LOW_CO).state, State::Warning);
    for _ in 0..300 {
        assert_eq!(failover.run_for(1, Ok(f32::NAN), LOW_CO).state, State::Warning);
    }
    assert_eq!(failover.run_for(45, Ok(f32::NAN), NO_CO).state, State::Normal);
}

#[test]
fn model_is_used_again_after_a_minute_without_failure() {
    let mut failover = FailoverHarness::new();
    failover.run_for(1, Ok(f32::NAN), NO_CO);
    assert_eq!(failover.run_for(59, Ok(0.0), NO_CO).source, Source::Formula);
    assert_zone(failover.run_for(1, Ok(0.0), NO_CO), State::Normal, Source::Model, &[]);
}

#[test]
fn formula_classifies_sensors_that_the_model_does_not_use_without_a_fault() {
    let zone = FailoverHarness::new().run_for(5, Ok(0.0), (Quantity::Pm25Ugm3, 5.0));
    assert_zone(zone, State::Normal, Source::Formula, &[]);
}
