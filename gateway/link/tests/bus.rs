//! Runs real `SensorNode`s and the real `Gateway` on a simulated RS-485 bus, in steps of one byte time.
#![cfg(test)]

use std::collections::VecDeque;

use emberwatch_core::*;
use emberwatch_link::{BusLink, Link, LinkAction};
use emberwatch_node::SensorNode;
use emberwatch_quantities::Quantity::*;
use emberwatch_quantities::{Millis, Sample};
use emberwatch_wire::{MAX_ADDRESS, NodeId};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// At 115,200 baud.
const BYTES_PER_MS: usize = 11;
/// The interval at which a USB adapter delivers the bytes that it has buffered.
const ADAPTER_INTERVAL_MS: u64 = 16;

#[derive(Clone, Copy, Default, PartialEq)]
enum Behavior {
    #[default]
    Healthy,
    Unresponsive,
    /// Transmits random bytes for `duration_ms` in every 500 ms.
    SendsNoise {
        duration_ms: u64,
    },
    SendsUnsolicitedReports,
}

struct Board {
    node: SensorNode,
    behavior: Behavior,
    temperature_c: f32,
    is_button_pressed: bool,
    /// One entry per byte time. For `None`, the board does not drive the bus.
    transmit_queue: VecDeque<Option<u8>>,
}

impl Board {
    fn new(id: u32, address: u8) -> Self {
        Self {
            node: SensorNode::new(NodeId(id), Some(address), |_| -5.0),
            behavior: Behavior::Healthy,
            temperature_c: 21.0,
            is_button_pressed: false,
            transmit_queue: VecDeque::new(),
        }
    }

    fn queue_report(&mut self) {
        let turnaround = [None; 2 * BYTES_PER_MS];
        self.transmit_queue = turnaround.into_iter().chain(self.node.encode_report().into_iter().map(Some)).collect();
    }
}

/// The zone named `n` has one node, which is named `n`, has the address `n` and runs on `boards[n - 1]`.
struct Simulation {
    boards: Vec<Board>,
    link: BusLink,
    gateway: Gateway,
    gateway_transmit_queue: VecDeque<u8>,
    adapter_buffer: Vec<u8>,
    now: Millis,
    rng: ChaCha8Rng,
    /// For each node, the number of new samples that the gateway has received.
    sample_counts: Vec<u32>,
    log: Vec<String>,
}

impl Simulation {
    fn new(node_count: u8) -> Self {
        let build_zone = |number: u8| ZoneConfig {
            name: number.to_string(),
            nodes: vec![NodeConfig {
                name: number.to_string(),
                expected_interval: Millis::from_secs(2),
                ..NodeConfig::default()
            }],
            ..ZoneConfig::default()
        };
        let site = SiteConfig { zones: (1..=node_count).map(build_zone).collect(), ..SiteConfig::default() };
        Self {
            boards: (1..=node_count).map(|number| Board::new(number.into(), number)).collect(),
            link: BusLink::new(1..=node_count),
            gateway: Gateway::new(site, PersistentState::default(), Millis::ZERO),
            gateway_transmit_queue: VecDeque::new(),
            adapter_buffer: Vec::new(),
            now: Millis::ZERO,
            rng: ChaCha8Rng::seed_from_u64(1),
            sample_counts: vec![0; node_count.into()],
            log: Vec::new(),
        }
    }

    fn run_for(&mut self, seconds: u64) {
        for _ in 0..1000 * seconds {
            self.now = self.now + Millis(1);
            self.step_boards();
            for _ in 0..BYTES_PER_MS {
                self.transfer_byte();
            }
            self.step_link();
            self.step_gateway();
        }
    }

    fn step_boards(&mut self) {
        for (index, board) in (0..).zip(&mut self.boards) {
            // The offset gives each board a different phase.
            let board_time_ms = self.now.0 + 83 * index;
            if board_time_ms.is_multiple_of(1000) {
                let constant_values = [HumidityPct, CoPpm, Pm1Ugm3, Pm25Ugm3, Pm10Ugm3, Nc05Cm3, Nc1Cm3, Nc25Cm3]
                    .map(|quantity| (quantity, 0.7));
                let sample: Sample = constant_values.into_iter().chain([(TemperatureC, board.temperature_c)]).collect();
                board.node.process_sample(&sample, 0, self.now);
            }
            if board_time_ms.is_multiple_of(20) {
                board.node.update_outputs(board.is_button_pressed, self.now);
            }
            match board.behavior {
                Behavior::SendsNoise { duration_ms } if board_time_ms % 500 < duration_ms => {
                    board.transmit_queue = (0..BYTES_PER_MS).map(|_| Some(self.rng.random())).collect();
                }
                Behavior::SendsUnsolicitedReports if board_time_ms.is_multiple_of(90) => board.queue_report(),
                _ => {}
            }
        }
    }

    /// Simulates one byte time. If several transmitters drive the bus, it carries the bitwise AND of their bytes.
    fn transfer_byte(&mut self) {
        let board_bytes = self.boards.iter_mut().filter_map(|board| board.transmit_queue.pop_front().flatten());
        let driven_bytes = board_bytes.chain(self.gateway_transmit_queue.pop_front());
        let Some(byte) = driven_bytes.reduce(|left, right| left & right) else { return };
        self.adapter_buffer.push(byte);
        for board in self.boards.iter_mut().filter(|board| board.transmit_queue.is_empty()) {
            if matches!(board.behavior, Behavior::Healthy | Behavior::SendsUnsolicitedReports)
                && board.node.receive_bytes(&[byte], self.now)
            {
                board.queue_report();
            }
        }
    }

    fn step_link(&mut self) {
        let is_delivery_due = self.now.0.is_multiple_of(ADAPTER_INTERVAL_MS);
        let bytes = if is_delivery_due { std::mem::take(&mut self.adapter_buffer) } else { Vec::new() };
        if bytes.is_empty() && self.now < self.link.get_next_deadline() {
            return;
        }
        let get_name = |node_index: usize| (node_index + 1).to_string();
        for action in self.link.process_bytes(&bytes, self.now) {
            match action {
                LinkAction::MessageReceived { node_index, message } => {
                    if self.gateway.handle_node_message(&get_name(node_index), &message, self.now).is_some() {
                        self.sample_counts[node_index] += 1;
                    }
                }
                LinkAction::FaultChanged { node_index, fault } => {
                    self.gateway.set_link_error(&get_name(node_index), fault, self.now);
                }
                LinkAction::SendPoll { node_index, target } => {
                    let command = self.gateway.get_node_command(&get_name(node_index), self.now);
                    self.gateway_transmit_queue.extend(target.encode_poll(command));
                }
            }
        }
    }

    fn step_gateway(&mut self) {
        if self.now.0.is_multiple_of(250) {
            self.gateway.tick(self.now);
            for action in self.gateway.take_actions(self.now) {
                if let Action::Log(event) = action {
                    self.log.push(event.format_with_context());
                }
            }
        }
    }

    fn get_zone_status(&self, number: usize) -> ZoneStatus {
        self.gateway.get_status(self.now).zones.remove(number - 1)
    }

    fn is_relay_on(&mut self, number: usize) -> bool {
        self.boards[number - 1].node.update_outputs(false, self.now).relay
    }

    fn has_gateway_fault(&self, fragment: &str) -> bool {
        self.gateway.get_status(self.now).faults.iter().any(|fault| fault.to_string().contains(fragment))
    }

    #[track_caller]
    fn assert_zone_fault(&self, number: usize, fragment: &str) {
        let faults = self.get_zone_status(number).faults;
        assert!(faults.iter().any(|fault| fault.to_string().contains(fragment)), "zone {number}: {faults:?}");
    }
}

#[test]
fn healthy_nodes_deliver_1_hz_despite_an_unresponsive_node_a_noisy_node_and_a_duplicate_address() {
    let mut simulation = Simulation::new(12);
    simulation.boards[3].behavior = Behavior::Unresponsive;
    simulation.boards[6].behavior = Behavior::SendsNoise { duration_ms: 50 };
    simulation.boards[11] = Board::new(12, 9);
    simulation.run_for(120);
    println!("Samples received of 120: {:?}", simulation.sample_counts);
    let healthy_numbers = [1, 2, 3, 5, 6, 8, 10, 11];
    for number in healthy_numbers {
        assert!(simulation.sample_counts[number - 1] >= 114, "node {number}: {:?}", simulation.sample_counts);
        let fault_prefix = format!("{number}: Fault");
        assert!(!simulation.log.iter().any(|row| row.starts_with(&fault_prefix)), "{:#?}", simulation.log);
    }
    for number in [4, 7, 12] {
        simulation.assert_zone_fault(number, "is silent");
    }
    simulation.assert_zone_fault(9, "two nodes may have it");

    for number in [2, 12] {
        simulation.boards[number - 1].temperature_c = 70.0;
    }
    simulation.run_for(5);
    assert_eq!(simulation.get_zone_status(2).state, State::Critical);
    assert_eq!(simulation.get_zone_status(1).state, State::Normal);
    assert!(simulation.is_relay_on(2));
    assert!(!simulation.is_relay_on(1));
    assert!(simulation.is_relay_on(12), "a polled node whose reports are not received must alarm locally");
}

#[test]
fn a_full_bus_loses_no_sample() {
    let mut simulation = Simulation::new(MAX_ADDRESS);
    simulation.run_for(30);
    for number in 1..=usize::from(MAX_ADDRESS) {
        let board = simulation.get_zone_status(number).nodes[0].board.clone().unwrap();
        assert_eq!(board.lost_sample_count, 0, "node {number}");
        assert!(simulation.sample_counts[number - 1] >= 29, "node {number}: {:?}", simulation.sample_counts);
    }
}

#[test]
fn a_jammed_bus_faults_every_zone_and_a_local_alarm_latches_until_reset() {
    const OFFLINE_ALARM_FAULT: &str = "1 alarmed while it had no gateway";
    let mut simulation = Simulation::new(12);
    simulation.run_for(10);
    simulation.boards[6].behavior = Behavior::SendsNoise { duration_ms: 500 };
    simulation.run_for(10);
    for number in 1..=12 {
        simulation.assert_zone_fault(number, "Node");
    }

    simulation.boards[0].temperature_c = 70.0;
    simulation.run_for(10);
    assert!(simulation.is_relay_on(1));
    assert_eq!(simulation.get_zone_status(1).state, State::Unknown);

    simulation.boards[0].temperature_c = 21.0;
    simulation.run_for(40);
    simulation.boards[6].behavior = Behavior::Healthy;
    simulation.run_for(10);
    assert!(simulation.has_gateway_fault(OFFLINE_ALARM_FAULT));
    let silence = Command::BeginOverrides { targets: vec![Override::Silence], seconds: None, force: false };
    simulation.gateway.execute_command(&silence, "tester", simulation.now).unwrap();
    assert!(simulation.gateway.get_node_command("1", simulation.now).unwrap().silence_s > 0);
    assert!(simulation.is_relay_on(1));
    assert!(simulation.get_zone_status(2).faults.is_empty());
    assert!(simulation.get_zone_status(2).notices.iter().any(|notice| notice.to_string().contains("never came")));

    simulation.gateway.execute_command(&Command::Reset { zone: None, force: false }, "tester", simulation.now).unwrap();
    simulation.run_for(2);
    assert!(!simulation.is_relay_on(1));
    assert!(!simulation.has_gateway_fault(OFFLINE_ALARM_FAULT));
}

#[test]
fn unsolicited_reports_and_a_duplicate_address_are_faults() {
    let mut simulation = Simulation::new(3);
    simulation.run_for(5);
    simulation.boards[0].behavior = Behavior::SendsUnsolicitedReports;
    simulation.run_for(10);
    simulation.assert_zone_fault(1, "out of turn");

    simulation.boards[0] =
        Board { behavior: Behavior::SendsUnsolicitedReports, temperature_c: 28.0, ..Board::new(1, 2) };
    simulation.run_for(3);
    simulation.assert_zone_fault(2, "address 2");
    assert_eq!(simulation.get_zone_status(2).nodes[0].readings["temperature_c"], Some(21.0));
}

#[test]
fn restarts_a_replaced_board_and_a_button_press_are_logged() {
    let mut simulation = Simulation::new(2);
    simulation.run_for(10);
    simulation.boards[1].is_button_pressed = true;
    for restart_number in 1..=3 {
        assert!(simulation.get_zone_status(1).faults.is_empty(), "before restart {restart_number}");
        simulation.boards[0] = Board::new(1, 1);
        simulation.run_for(4);
    }
    simulation.assert_zone_fault(1, "keeps restarting");

    simulation.boards[1] = Board { temperature_c: 28.0, ..Board::new(77, 2) };
    simulation.run_for(30);
    let log = simulation.log.join("\n");
    for expected in ["Node 1 restarted", "2 hushed for 10 min (by the button of node 2)", "Node 2 is another board"] {
        assert!(log.contains(expected), "{expected:?} is not in {log}");
    }
    assert!(!log.contains("2: watch"), "{log}");
    assert_eq!(simulation.get_zone_status(2).state, State::Normal, "{log}");
}
