//! Drives a node with simulated readings and a simulated gateway.
#![cfg(test)]

use emberwatch_formula::{FormulaView, Term};
use emberwatch_node::{LedColor, OutputLevels, SensorNode};
use emberwatch_quantities::Quantity::{self, CoPpm, TemperatureC};
use emberwatch_quantities::{Millis, Sample};
use emberwatch_wire::{Alarm, Frame, FrameReader, Message, NodeCommand, NodeHealth, NodeId, PollRequest};
use rand::{RngExt, SeedableRng};

type Readings = &'static [(Quantity, f32)];

const CLEAN_AIR: Readings = &[(TemperatureC, 21.0), (CoPpm, 0.0)];
const LOW_CO: Readings = &[(TemperatureC, 21.0), (CoPpm, 7.0)];
const HIGH_CO: Readings = &[(TemperatureC, 21.0), (CoPpm, 3000.5)];
const HIGH_TEMPERATURE: Readings = &[(TemperatureC, 70.0), (CoPpm, 0.0)];
const NO_READINGS: Readings = &[];

const NODE_ID: NodeId = NodeId(7);
const IDLE_COMMAND: NodeCommand =
    NodeCommand { alarm: Alarm::None, silence_s: 0, hush_s: 0, test_s: 0, disable_s: 0, reset: false };
/// Gives Warning from a CO rise of 3 ppm.
const CO_FORMULA: &[Term] = &[Term::Input { index: 3, mean: 3.0, deviation: 1.0 }];

/// Longer than one cycle of any buzzer pattern.
const OBSERVATION_PERIOD_S: u64 = 6;
const CRITICAL: OutputLevels = OutputLevels { led: LedColor::Red, buzzer: true, relay: true };
const SILENCED_CRITICAL: OutputLevels = OutputLevels { buzzer: false, ..CRITICAL };
const WARNING: OutputLevels = OutputLevels { led: LedColor::Red, buzzer: true, relay: false };
const RED_LED_ONLY: OutputLevels = OutputLevels { led: LedColor::Red, buzzer: false, relay: false };
const AMBER_LED_ONLY: OutputLevels = OutputLevels { led: LedColor::Amber, ..RED_LED_ONLY };
const GREEN_LED_ONLY: OutputLevels = OutputLevels { led: LedColor::Green, ..RED_LED_ONLY };
const BLUE_LED_ONLY: OutputLevels = OutputLevels { led: LedColor::Blue, ..RED_LED_ONLY };

fn encode_poll(address: Option<u8>, command: Option<(NodeId, NodeCommand)>) -> Frame {
    Message::Poll(PollRequest { address, command }).to_frame()
}

struct TestHarness {
    node: SensorNode,
    now: Millis,
}

impl TestHarness {
    /// Returns a standalone node that has sampled clean air for 10 s.
    fn new(address: Option<u8>) -> Self {
        let node =
            SensorNode::new(NODE_ID, address, |inputs| FormulaView::new(CO_FORMULA).unwrap().compute_log_odds(inputs));
        let mut harness = Self { node, now: Millis::ZERO };
        assert_eq!(harness.node.update_outputs(false, Millis::ZERO).led, LedColor::Amber);
        assert_eq!(harness.run_for(10, CLEAN_AIR, None), BLUE_LED_ONLY);
        harness
    }

    /// Supplies `readings`, and `command` if there is one, once a second for `duration_s`. Returns the final LED
    /// colour, and whether the buzzer and the relay were on at any time in the last `OBSERVATION_PERIOD_S`.
    fn run_for(&mut self, duration_s: u64, readings: Readings, command: Option<NodeCommand>) -> OutputLevels {
        let sample: Sample = readings.iter().copied().collect();
        let mut observed = OutputLevels::default();
        for remaining_s in (0..duration_s).rev() {
            self.node.process_sample(&sample, 0, self.now);
            if let Some(command) = command {
                self.node.receive_bytes(&encode_poll(None, Some((NODE_ID, command))), self.now);
            }
            for _ in 0..50 {
                self.now = self.now + Millis(20);
                let levels = self.node.update_outputs(false, self.now);
                observed.led = levels.led;
                if remaining_s < OBSERVATION_PERIOD_S {
                    observed.buzzer |= levels.buzzer;
                    observed.relay |= levels.relay;
                }
            }
        }
        observed
    }

    /// Simulates one press with contact bounce.
    fn press_button(&mut self) {
        for is_down in [true, false, true, true, true, false] {
            self.node.update_outputs(is_down, self.now);
        }
    }

    fn get_reported_health(&self) -> NodeHealth {
        let mut reader = FrameReader::default();
        match self.node.encode_report().iter().find_map(|byte| reader.push_byte(*byte)) {
            Some(Ok(Message::Report(report))) => report.health,
            other => panic!("expected a report, got {other:?}"),
        }
    }
}

#[test]
fn standalone_critical_latches_until_a_button_press_in_clean_air() {
    let mut harness = TestHarness::new(None);
    assert_eq!(harness.run_for(3, HIGH_TEMPERATURE, None), CRITICAL);
    harness.press_button();
    assert_eq!(harness.run_for(290, HIGH_TEMPERATURE, None), SILENCED_CRITICAL);
    assert_eq!(harness.run_for(20, HIGH_TEMPERATURE, None), CRITICAL);
    assert_eq!(harness.run_for(60, NO_READINGS, None), CRITICAL, "the latch must survive the loss of all sensors");
    assert_eq!(harness.run_for(60, CLEAN_AIR, None), CRITICAL);
    harness.press_button();
    assert_eq!(harness.run_for(10, CLEAN_AIR, None), BLUE_LED_ONLY);
    let health = harness.get_reported_health();
    assert_eq!(health.press_count, 2);
    assert!(!health.is_latched);
}

#[test]
fn button_silences_a_warning_but_not_a_later_critical() {
    let mut harness = TestHarness::new(None);
    assert_eq!(harness.run_for(30, LOW_CO, None), WARNING);
    assert!(harness.get_reported_health().risk_pct >= 50);
    harness.press_button();
    assert_eq!(harness.run_for(30, LOW_CO, None), RED_LED_ONLY);
    assert_eq!(harness.run_for(90, HIGH_CO, None), CRITICAL);
}

#[test]
fn sensor_loss_shows_amber_and_holds_a_warning() {
    let mut harness = TestHarness::new(None);
    assert_eq!(harness.run_for(10, &[(TemperatureC, 21.0)], Some(IDLE_COMMAND)), AMBER_LED_ONLY);
    assert_eq!(harness.run_for(10, CLEAN_AIR, Some(IDLE_COMMAND)), GREEN_LED_ONLY);
    let levels = harness.node.update_outputs(false, harness.now + Millis::from_secs(6));
    assert_eq!(levels.led, LedColor::Amber, "no sample has arrived for 6 s");
    harness.run_for(30, LOW_CO, None);
    assert_eq!(harness.run_for(100, NO_READINGS, None), WARNING);
    assert_eq!(harness.run_for(200, CLEAN_AIR, None), BLUE_LED_ONLY);
}

#[test]
fn connected_node_signals_the_zone_alarm_and_its_own_fixed_limits() {
    let hush = NodeCommand { hush_s: 600, ..IDLE_COMMAND };
    let fire = NodeCommand { alarm: Alarm::Fire, ..IDLE_COMMAND };
    let silenced_fire = NodeCommand { silence_s: 600, ..fire };
    let mut harness = TestHarness::new(None);
    assert_eq!(harness.run_for(30, LOW_CO, Some(hush)), AMBER_LED_ONLY);
    assert_eq!(harness.run_for(60, CLEAN_AIR, Some(fire)), CRITICAL);
    assert_eq!(harness.run_for(10, CLEAN_AIR, Some(silenced_fire)), SILENCED_CRITICAL);
    assert_eq!(harness.run_for(10, CLEAN_AIR, Some(IDLE_COMMAND)), GREEN_LED_ONLY);
    assert_eq!(harness.run_for(10, HIGH_TEMPERATURE, Some(hush)), CRITICAL);
}

#[test]
fn test_and_disable_overrides_end_on_expiry_or_gateway_timeout() {
    let cases = [
        (NodeCommand { test_s: 1, ..IDLE_COMMAND }, RED_LED_ONLY),
        (NodeCommand { disable_s: 1, ..IDLE_COMMAND }, AMBER_LED_ONLY),
    ];
    for (short_override, expected) in cases {
        let long_override = NodeCommand {
            test_s: short_override.test_s * 600,
            disable_s: short_override.disable_s * 600,
            ..IDLE_COMMAND
        };
        let mut harness = TestHarness::new(None);
        assert_eq!(harness.run_for(10, HIGH_TEMPERATURE, Some(long_override)), expected);
        assert_eq!(harness.run_for(8, HIGH_TEMPERATURE, None), expected);
        assert_eq!(harness.run_for(3, HIGH_TEMPERATURE, None), CRITICAL);

        let mut harness = TestHarness::new(None);
        harness.run_for(10, HIGH_TEMPERATURE, Some(long_override));
        harness.run_for(1, HIGH_TEMPERATURE, Some(short_override));
        assert_eq!(harness.run_for(1, HIGH_TEMPERATURE, None), CRITICAL);
    }
}

#[test]
fn zone_alarm_latches_on_gateway_timeout_until_a_reset_command() {
    let mut harness = TestHarness::new(None);
    harness.run_for(5, CLEAN_AIR, Some(NodeCommand { alarm: Alarm::Co, ..IDLE_COMMAND }));
    assert_eq!(harness.run_for(60, CLEAN_AIR, None), CRITICAL);
    assert_eq!(harness.run_for(10, CLEAN_AIR, Some(IDLE_COMMAND)), CRITICAL);
    assert!(harness.get_reported_health().is_latched);
    assert_eq!(harness.run_for(10, CLEAN_AIR, Some(NodeCommand { reset: true, ..IDLE_COMMAND })), GREEN_LED_ONLY);
}

#[test]
fn bus_node_ignores_polls_for_other_addresses_and_commands_for_other_ids() {
    let mut harness = TestHarness::new(Some(3));
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let other_node_command = Some((NodeId(8), NodeCommand { disable_s: 600, ..IDLE_COMMAND }));
    assert!(!harness.node.is_push_mode());
    assert!(!harness.node.receive_bytes(&encode_poll(Some(4), None), harness.now));
    for _ in 0..5 {
        let noise: Vec<u8> = (0..5000).map(|_| rng.random()).collect();
        assert!(!harness.node.receive_bytes(&noise, harness.now));
        assert!(harness.node.receive_bytes(&encode_poll(Some(3), other_node_command), harness.now));
        harness.run_for(1, HIGH_TEMPERATURE, None);
    }
    assert_eq!(harness.run_for(4, HIGH_TEMPERATURE, None), CRITICAL);
}
