//! Fuses the evidence of any number of nodes, and classifies it as one zone.

use emberwatch_detect::{
    Classification, Classifier, Evidence, Hazard, Hazards, Modality, Prediction, Profile, Reason, Source, State,
    StateThresholds,
};
use emberwatch_quantities::{Millis, Quantity, Sample};

use super::model_chain::ModelChain;
use super::sensor_names::NamedReading;
use super::zone_node::ZoneNode;
use crate::full_scale::FullScale;
use crate::learning::{AlarmPeakTracker, Learner, LearningStatus, Observation, PeakRises};
use crate::risk_model::{InferenceError, ModelInput, SharedModel, Tolerances};

/// The fraction of a reference rise that a second node must measure to confirm the first.
const CONFIRMATION_RATIO: f32 = 0.25;

/// A zone's live state, before latching.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ZoneAssessment {
    pub state: State,
    /// The state before hysteresis.
    pub instantaneous_state: State,
    /// The displayed risk: `score` clamped to the band of `state`, or 1 when a fixed rule gives Critical.
    pub risk: Option<f32>,
    /// The active model's calibrated risk, before guards, limits and hysteresis.
    pub score: Option<f32>,
    pub source: Source,
    pub reason: Reason,
    /// What `state` stands for; `None` below Watch.
    pub hazard: Option<Hazard>,
    pub hazards: Hazards,
    /// The state would be Critical if a second node confirmed it.
    pub is_unconfirmed: bool,
    /// How often a node has lost a channel while the zone was at Warning or above. It wraps around.
    pub sensor_loss_count: u32,
    /// Every healthy channel has given enough samples to show a fire.
    pub has_enough_samples: bool,
    /// A modality has a reference rise, or is close to a fixed limit.
    pub has_fire_sign: bool,
    /// The highest rises since the zone reached Warning. They last until it has fallen below Warning.
    pub peak_rises: PeakRises,
}

impl ZoneAssessment {
    pub(crate) const NO_DATA: Self = Self {
        state: Classification::NO_DATA.state,
        instantaneous_state: Classification::NO_DATA.state,
        risk: None,
        score: None,
        source: Classification::NO_DATA.source,
        reason: Classification::NO_DATA.reason,
        hazard: None,
        hazards: Hazards { fire: false, fire_limit: false, co: false },
        is_unconfirmed: false,
        sensor_loss_count: 0,
        has_enough_samples: false,
        has_fire_sign: false,
        peak_rises: PeakRises::ZERO,
    };
}

/// The thresholds and inputs of a zone's active model.
#[derive(Clone)]
pub struct ModelInfo {
    pub thresholds: StateThresholds,
    pub inputs: Vec<ModelInput>,
}

pub struct ZoneDetector {
    nodes: Vec<ZoneNode>,
    /// Below a fixed limit, Critical requires a second node.
    needs_confirmation: bool,
    models: ModelChain,
    learned_tolerances: Tolerances,
    uses_window_features: bool,
    /// The fused evidence of all nodes.
    evidence: Evidence,
    classifier: Classifier,
    /// `None` if the zone does not learn.
    learner: Option<Learner>,
    alarm_peaks: AlarmPeakTracker,
    assessment: ZoneAssessment,
    assessment_expires_at: Millis,
}

impl ZoneDetector {
    /// Creates one node for each of `expected_intervals`. `risk_models` are in failover order; the fixed rules
    /// apply even if it is empty.
    pub fn new(expected_intervals: impl IntoIterator<Item = Millis>, risk_models: &[SharedModel]) -> Self {
        let mut zone = Self::without_model([], &[]);
        zone.reconfigure(expected_intervals.into_iter().map(ZoneNode::new).collect(), risk_models);
        zone.set_learning_enabled(true);
        zone
    }

    /// Creates a detector that computes `inputs` but runs no model and does not learn, for training.
    pub fn without_model(expected_intervals: impl IntoIterator<Item = Millis>, inputs: &[ModelInput]) -> Self {
        Self {
            nodes: expected_intervals.into_iter().map(ZoneNode::new).collect(),
            needs_confirmation: false,
            models: ModelChain::default(),
            learned_tolerances: Tolerances::default(),
            uses_window_features: has_window_features(inputs),
            evidence: Evidence::default(),
            classifier: Classifier::default(),
            learner: None,
            alarm_peaks: AlarmPeakTracker::default(),
            assessment: ZoneAssessment::NO_DATA,
            assessment_expires_at: Millis::NEVER,
        }
    }

    /// Applies a sample from the node at `node_index`, and evaluates the zone immediately.
    pub fn process_sample(&mut self, node_index: usize, sample: &Sample, now: Millis) -> &ZoneAssessment {
        self.process_named_sample(node_index, sample, &[], now)
    }

    /// Like [`Self::process_sample`], with the `named_readings` of the same message.
    pub(crate) fn process_named_sample(
        &mut self,
        node_index: usize,
        sample: &Sample,
        named_readings: &[NamedReading],
        now: Millis,
    ) -> &ZoneAssessment {
        if let Some(node) = self.nodes.get_mut(node_index) {
            node.process_sample(sample, named_readings, self.assessment.state.to_baseline_mode(), now);
            self.assessment_expires_at = now;
        }
        self.evaluate(now)
    }

    /// Returns the assessment at `now`, which must not decrease between calls. It is cached until it expires.
    pub fn evaluate(&mut self, now: Millis) -> &ZoneAssessment {
        if now >= self.assessment_expires_at {
            self.fuse_evidence(now);
            let read_input = |input| compute_input(input, &self.evidence, &self.nodes);
            let tolerances = self.learned_tolerances.with_profile(self.profile());
            let prediction = self.models.predict(read_input, &tolerances, &self.evidence, self.assessment.state, now);
            self.update_assessment(prediction.as_ref(), now);
            self.update_learner(now);
        }
        &self.assessment
    }

    pub fn assessment(&self) -> &ZoneAssessment {
        &self.assessment
    }

    /// Before this time, only a new sample can change the assessment.
    pub fn assessment_expires_at(&self) -> Millis {
        self.assessment_expires_at
    }

    /// Returns the value of `input` at the last evaluation, or `None` if no healthy sensor provides it.
    pub fn get_input(&self, input: ModelInput) -> Option<f32> {
        compute_input(input, &self.evidence, &self.nodes)
    }

    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    pub fn profile(&self) -> Option<Profile> {
        self.classifier.room_use.profile
    }

    pub fn set_profile(&mut self, profile: Option<Profile>) {
        for node in &mut self.nodes {
            node.set_profile(profile);
        }
        if self.profile() != profile {
            self.classifier.room_use.profile = profile;
            self.invalidate_assessment();
        }
    }

    /// Applies `full_scales` to every node.
    pub fn set_full_scales(&mut self, full_scales: &[FullScale]) {
        for node in &mut self.nodes {
            node.set_full_scales(full_scales);
        }
    }

    /// While `is_cooking`, rises that cooking explains stop at Watch.
    pub fn set_cooking_mode(&mut self, is_cooking: bool) {
        if self.classifier.room_use.is_cooking != is_cooking {
            self.classifier.room_use.is_cooking = is_cooking;
            self.invalidate_assessment();
        }
    }

    pub fn set_learned_tolerances(&mut self, tolerances: Tolerances) {
        if self.learned_tolerances != tolerances {
            self.learned_tolerances = tolerances;
            self.invalidate_assessment();
        }
    }

    /// A new zone learns its own air. Disabling that discards what it has learned.
    pub fn set_learning_enabled(&mut self, is_enabled: bool) {
        if is_enabled != self.learner.is_some() {
            self.learner = is_enabled.then(|| Learner::new(self.nodes.len()));
            self.set_learned_tolerances(Tolerances::default());
        }
    }

    pub(crate) fn learner(&self) -> Option<&Learner> {
        self.learner.as_ref()
    }

    /// For changes that need no new assessment.
    pub(crate) fn learner_mut(&mut self) -> Option<&mut Learner> {
        self.learner.as_mut()
    }

    /// Calls `modify` if the zone learns, and makes the next assessment use the result.
    pub(crate) fn modify_learner(&mut self, modify: impl FnOnce(&mut Learner)) {
        if let Some(learner) = &mut self.learner {
            modify(learner);
            let tolerances = learner.get_tolerances();
            self.set_learned_tolerances(tolerances);
            self.invalidate_assessment();
        }
    }

    pub(crate) fn get_learning_status(&self) -> Option<LearningStatus> {
        let tolerates_smoke = self.profile().is_some_and(|profile| profile.get_tolerance(Modality::Smoke) > 1.0);
        Some(self.learner.as_ref()?.get_status(tolerates_smoke))
    }

    /// Replaces the nodes and models, and keeps the current state.
    pub(super) fn reconfigure(&mut self, nodes: Vec<ZoneNode>, risk_models: &[SharedModel]) {
        self.uses_window_features = risk_models.iter().any(|model| has_window_features(model.inputs()));
        self.models.replace_models(risk_models);
        self.nodes = nodes;
        self.set_profile(self.profile());
        self.invalidate_assessment();
    }

    pub(super) fn take_nodes(&mut self) -> Vec<ZoneNode> {
        std::mem::take(&mut self.nodes)
    }

    /// Discards the history of these channels and any state held because of it. It does not count as a sensor loss.
    pub(crate) fn reset_channels(&mut self, node_index: usize, quantities: &[Quantity], now: Millis) {
        self.nodes[node_index].reset_channels(quantities, now);
        self.clear_hysteresis();
    }

    /// Whether the node at `node_index` has had any of `quantities` healthy since it was last reset.
    pub(crate) fn has_seen_any(&self, node_index: usize, quantities: &[Quantity]) -> bool {
        self.nodes[node_index].has_seen_any(quantities)
    }

    pub(crate) fn has_lost_channel(&self) -> bool {
        self.nodes.iter().any(ZoneNode::has_lost_channel)
    }

    /// Makes the next assessment depend on the current evidence alone.
    pub(crate) fn clear_hysteresis(&mut self) {
        self.classifier.clear_hysteresis();
        self.invalidate_assessment();
    }

    pub(super) fn set_needs_confirmation(&mut self, needs_confirmation: bool) {
        if self.needs_confirmation != needs_confirmation {
            self.needs_confirmation = needs_confirmation;
            self.invalidate_assessment();
        }
    }

    pub(crate) fn iter_model_failures(&self) -> impl Iterator<Item = (Source, &InferenceError)> {
        self.models.iter_failures()
    }

    pub(crate) fn get_model_info(&self) -> ModelInfo {
        match self.models.get_active_model() {
            Some(model) => ModelInfo { thresholds: model.thresholds(), inputs: model.inputs().to_vec() },
            None => ModelInfo { thresholds: StateThresholds::FORMULA, inputs: Vec::new() },
        }
    }

    pub(crate) fn get_node(&self, node_index: usize) -> &ZoneNode {
        &self.nodes[node_index]
    }

    pub(crate) fn get_node_mut(&mut self, node_index: usize) -> &mut ZoneNode {
        &mut self.nodes[node_index]
    }

    pub(crate) fn get_node_evidence(&self, node_index: usize) -> &Evidence {
        &self.nodes[node_index].evidence
    }

    fn invalidate_assessment(&mut self) {
        self.assessment_expires_at = Millis::ZERO;
    }

    fn fuse_evidence(&mut self, now: Millis) {
        self.evidence = Evidence::default();
        for node in &mut self.nodes {
            let has_lost_channel = node.refresh_evidence(now);
            if self.assessment.state >= State::Warning && has_lost_channel {
                self.assessment.sensor_loss_count = self.assessment.sensor_loss_count.wrapping_add(1);
            }
            if self.uses_window_features {
                node.advance_window_history(now);
            }
            self.evidence.fuse(&node.evidence);
        }
    }

    fn update_learner(&mut self, now: Millis) {
        let Some(learner) = &mut self.learner else { return };
        let observation = Observation {
            evidence: &self.evidence,
            peak_rises: self.assessment.peak_rises,
            is_normal: self.assessment.state == State::Normal && self.assessment.has_enough_samples,
            now,
            expires_at: self.assessment_expires_at,
        };
        if learner.process_observation(&observation, self.nodes.iter().map(|node| node.evidence.healthy_channels)) {
            let tolerances = learner.get_tolerances();
            self.set_learned_tolerances(tolerances);
        }
    }

    fn count_confirming_nodes(&self) -> usize {
        self.nodes.iter().filter(|node| !node.evidence.modalities_above(CONFIRMATION_RATIO).is_empty()).count()
    }

    fn update_assessment(&mut self, prediction: Option<&Prediction>, now: Millis) {
        let all_sensors_healthy = self.nodes.iter().all(ZoneNode::has_all_channels);
        // A faulty node cannot confirm, so then one node is enough.
        let lacks_confirmation =
            self.needs_confirmation && all_sensors_healthy && self.count_confirming_nodes() < self.nodes.len().min(2);
        let output = self.classifier.classify(&self.evidence, prediction, lacks_confirmation, now);
        self.assessment = ZoneAssessment {
            state: output.classification.state,
            instantaneous_state: output.instantaneous_state,
            risk: output.risk,
            score: output.score,
            source: output.classification.source,
            reason: output.classification.reason,
            hazard: output.classification.hazard,
            hazards: output.hazards,
            is_unconfirmed: output.is_unconfirmed,
            sensor_loss_count: self.assessment.sensor_loss_count,
            has_enough_samples: self.nodes.iter().all(ZoneNode::has_enough_samples),
            has_fire_sign: self.evidence.has_reference_rise() || self.evidence.near_limit.is_some(),
            peak_rises: self.alarm_peaks.update_peaks(&self.evidence, output.classification.state, now),
        };
        let next_grid_step =
            if self.uses_window_features { Millis::from_secs(now.as_secs() + 1) } else { Millis::NEVER };
        self.assessment_expires_at = self
            .nodes
            .iter()
            .map(ZoneNode::get_evidence_expiry)
            .fold(self.classifier.get_next_expiry(now).min(next_grid_step), Millis::min);
    }
}

fn compute_input(input: ModelInput, evidence: &Evidence, nodes: &[ZoneNode]) -> Option<f32> {
    match input {
        ModelInput::Rise(feature) => evidence.get_feature(feature),
        ModelInput::Window(feature) => feature.compute_for_worst_node(nodes.iter().map(|node| &node.window_history)),
    }
}

fn has_window_features(inputs: &[ModelInput]) -> bool {
    inputs.iter().any(|input| matches!(input, ModelInput::Window(_)))
}
