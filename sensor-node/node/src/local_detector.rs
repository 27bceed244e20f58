//! On-node detection, which applies the gateway's features, formula and fixed limits to the node's own sensors.

use emberwatch_detect::{ChannelSet, Classifier, Feature, NodeDetector, Prediction, State};
use emberwatch_quantities::{Millis, Sample};
use emberwatch_wire::Alarm;

const SAMPLE_INTERVAL: Millis = Millis::from_secs(1);
/// After this long without a sample, the sensors no longer count as healthy.
const SAMPLE_TIMEOUT: Millis = Millis::from_secs(6);

/// Computes the log-odds of fire from the value of each of `Feature::ALL`.
pub type CompiledFormula = fn(&[f32; Feature::COUNT]) -> f32;

#[derive(Clone, Copy, Default)]
pub(crate) struct DetectorOutput {
    pub alarm: Alarm,
    /// The alarm from the fixed limits alone.
    pub limit_alarm: Alarm,
    /// The node has at least one detection channel, every one that it has ever had is healthy, and the formula works.
    pub all_sensors_healthy: bool,
}

pub(crate) struct LocalDetector {
    node_detector: NodeDetector,
    formula: CompiledFormula,
    classifier: Classifier,
    risk: f32,
    /// Every detection channel that has been healthy since start-up.
    known_channels: ChannelSet,
    healthy_until: Millis,
}

impl LocalDetector {
    pub fn new(formula: CompiledFormula) -> Self {
        Self {
            node_detector: NodeDetector::new(SAMPLE_INTERVAL),
            formula,
            classifier: Classifier::default(),
            risk: 0.0,
            known_channels: ChannelSet::default(),
            healthy_until: Millis::ZERO,
        }
    }

    pub fn process_sample(&mut self, sample: &Sample, now: Millis) {
        self.node_detector.process_detection_inputs(sample, self.classifier.state().to_baseline_mode(), now);
        let evidence = self.node_detector.compute_evidence(now);
        let prediction = Prediction::from_formula(self.formula, &evidence);
        self.risk = self.classifier.classify(&evidence, prediction.as_ref(), false, now).risk.unwrap_or(0.0);
        self.known_channels = self.known_channels.union(evidence.healthy_channels);
        let has_all_channels =
            !evidence.healthy_channels.is_empty() && evidence.healthy_channels == self.known_channels;
        self.healthy_until = if prediction.is_some() && has_all_channels { now + SAMPLE_TIMEOUT } else { now };
    }

    pub fn get_state(&self) -> State {
        self.classifier.state()
    }

    pub fn get_risk_pct(&self) -> u8 {
        (100.0 * self.risk) as u8
    }

    pub fn get_output(&self, now: Millis) -> DetectorOutput {
        let hazards = self.classifier.hazards();
        DetectorOutput {
            alarm: Alarm::from_hazards(self.classifier.state() >= State::Warning, hazards),
            limit_alarm: Alarm::from_hazards(false, hazards.to_limits_only()),
            all_sensors_healthy: now < self.healthy_until,
        }
    }
}
