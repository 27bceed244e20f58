//! Generates everything that happens between samples.

use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand_chacha::ChaCha8Rng;

use crate::air::{Sensor, Transition, generate_transitions};
use crate::device::{SensorMode, Timing};
use crate::oracle::Oracle;
use crate::site::{INPUTS, Id, Site, Target};
use crate::site_edits::Edit;
use crate::store::DiskMode;

#[derive(Clone, Debug)]
pub enum UserCommand {
    Reset { zone: Option<Id> },
    Begin { targets: Vec<Target>, seconds: Option<u64> },
    End { target: Target },
    Acknowledge,
    LabelIncident,
}

#[derive(Clone, Copy, Debug)]
pub enum FirmwareEvent {
    Reboot,
    ButtonPress,
    OfflineAlarm,
    BoardReplacement,
}

#[derive(Clone, Debug)]
pub enum Operation {
    ChangeAir {
        nodes: Vec<Id>,
        transitions: Vec<Transition>,
    },
    /// `sensor_index` wraps around the node's sensors.
    SetSensorMode {
        node: Id,
        sensor_index: usize,
        mode: SensorMode,
    },
    /// Clears the air of the zone, and makes each of its sensors report regularly.
    RepairZone {
        zone: Id,
    },
    SetTiming {
        node: Id,
        timing: Timing,
    },
    SetLinkError {
        node: Id,
        has_error: bool,
    },
    /// Swaps the cables of the first two nodes that have a configured id, or swaps them back.
    SwapCables,
    Firmware {
        node: Id,
        event: FirmwareEvent,
    },
    Command {
        command: UserCommand,
        force: bool,
    },
    SetInput {
        input_index: usize,
        is_active: bool,
    },
    SetDaemonFaults {
        has_bad_config: bool,
        failed_output: Option<Id>,
    },
    Reload {
        edit: Edit,
    },
    Restart {
        is_kill: bool,
        downtime_ms: u64,
        edit: Option<Edit>,
        /// The first sensor of this node dies while the gateway is off.
        damaged_node: Option<Id>,
    },
    SetDiskMode {
        mode: DiskMode,
    },
}

impl Operation {
    pub fn name(&self) -> &'static str {
        match self {
            Self::ChangeAir { .. } => "air change",
            Self::SetSensorMode { .. } => "sensor mode",
            Self::RepairZone { .. } => "repair",
            Self::SetTiming { .. } => "timing",
            Self::SetLinkError { .. } | Self::SwapCables => "link",
            Self::Firmware { .. } => "firmware event",
            Self::Command { force: false, .. } => "command",
            Self::Command { force: true, .. } => "forced command",
            Self::SetInput { .. } => "input",
            Self::SetDaemonFaults { .. } => "daemon fault",
            Self::Reload { .. } => "reload",
            Self::Restart { is_kill: false, .. } => "restart",
            Self::Restart { is_kill: true, .. } => "kill",
            Self::SetDiskMode { .. } => "disk mode",
        }
    }
}

#[derive(Clone, Copy)]
enum Category {
    Air,
    Sensor,
    Timing,
    Link,
    Firmware,
    Reset,
    Override,
    Input,
    DaemonFault,
    Reload,
    Restart,
    Disk,
}

/// Each seed omits some categories and has its own rate, so that both long quiet periods and dense sequences occur.
pub struct OperationGenerator {
    /// Each category is repeated according to its weight.
    categories: Vec<Category>,
    /// The probability that a step is an operation.
    pub probability: f64,
}

impl OperationGenerator {
    pub fn generate(rng: &mut ChaCha8Rng) -> Self {
        use Category::*;
        let mut categories = vec![Air; 6];
        let weights = [(Sensor, 3), (Timing, 3), (Link, 1), (Firmware, 1), (Reset, 5), (Override, 5)];
        for (category, weight) in weights.into_iter().chain([(Input, 2), (DaemonFault, 1), (Reload, 4), (Restart, 2)]) {
            if rng.random_bool(0.7) {
                categories.extend(std::iter::repeat_n(category, weight));
            }
        }
        categories.extend(rng.random_bool(0.4).then_some(Disk));
        Self { categories, probability: *[0.01, 0.03, 0.08, 0.2].choose(rng).unwrap() }
    }

    /// Returns `None` if time should advance instead.
    pub fn generate_operation(&self, site: &Site, oracle: &Oracle, rng: &mut ChaCha8Rng) -> Option<Operation> {
        if !rng.random_bool(self.probability) {
            return None;
        }
        let node = site.nodes.keys().copied().choose(rng)?;
        Some(match self.categories.choose(rng)? {
            Category::Air if rng.random_bool(0.2) => Operation::RepairZone { zone: site.nodes[&node].zone },
            Category::Air => {
                let zone_nodes = site.iter_zone_nodes(site.nodes[&node].zone).map(|(id, _)| id).collect();
                let nodes = if rng.random_bool(0.5) { zone_nodes } else { vec![node] };
                Operation::ChangeAir { nodes, transitions: generate_transitions(rng) }
            }
            Category::Sensor => {
                use SensorMode::*;
                let failure = *[Dead, Dead, NotANumber, Implausible, Stuck, Stuck, WarmingUp].choose(rng)?;
                let mode = if rng.random_bool(0.4) { failure } else { Working };
                Operation::SetSensorMode { node, sensor_index: rng.random_range(0..12), mode }
            }
            Category::Timing => {
                use crate::device::Timing::*;
                let timings = [Regular, Regular, Jittered, Fast, Slow, Bursty, Duplicated, Intermittent, Silent, Hung];
                Operation::SetTiming { node, timing: *timings.choose(rng)? }
            }
            Category::Link if rng.random_bool(0.3) => Operation::SwapCables,
            Category::Link => Operation::SetLinkError { node, has_error: rng.random_bool(0.3) },
            Category::Firmware => {
                use FirmwareEvent::*;
                Operation::Firmware { node, event: *[Reboot, ButtonPress, OfflineAlarm, BoardReplacement].choose(rng)? }
            }
            Category::Reset => {
                let zone = oracle.iter_zone_ids().choose(rng).filter(|_| rng.random_bool(0.7));
                Operation::Command { command: UserCommand::Reset { zone }, force: rng.random_bool(0.3) }
            }
            Category::Override => {
                Operation::Command { command: generate_command(site, oracle, rng)?, force: rng.random_bool(0.2) }
            }
            Category::Input => {
                Operation::SetInput { input_index: rng.random_range(0..INPUTS.len()), is_active: rng.random_bool(0.35) }
            }
            Category::DaemonFault => Operation::SetDaemonFaults {
                has_bad_config: rng.random_bool(0.2),
                failed_output: site.outputs.keys().copied().choose(rng).filter(|_| rng.random_bool(0.3)),
            },
            Category::Reload => Operation::Reload { edit: Edit::generate(rng) },
            Category::Restart => Operation::Restart {
                is_kill: rng.random_bool(0.6),
                downtime_ms: *[0, 1500, 1500, 20_000, 600_000, 100_000_000].choose(rng)?,
                edit: rng.random_bool(0.4).then(|| Edit::generate(rng)),
                damaged_node: rng.random_bool(0.2).then_some(node),
            },
            Category::Disk => {
                use DiskMode::*;
                Operation::SetDiskMode { mode: *[Working, Working, Failing, Tearing].choose(rng)? }
            }
        })
    }
}

fn generate_command(site: &Site, oracle: &Oracle, rng: &mut ChaCha8Rng) -> Option<UserCommand> {
    Some(match rng.random_range(0..20) {
        0 => UserCommand::Acknowledge,
        1 => UserCommand::LabelIncident,
        2 => UserCommand::End { target: generate_target(site, rng)? },
        3..=9 => UserCommand::End { target: oracle.iter_override_targets().choose(rng)? },
        _ => {
            let target_count = if rng.random_bool(0.1) { 2 } else { 1 };
            UserCommand::Begin {
                targets: (0..target_count).filter_map(|_| generate_target(site, rng)).collect(),
                seconds: *[None, None, None, Some(0), Some(20), Some(200), Some(1500), Some(u64::MAX)].choose(rng)?,
            }
        }
    })
}

fn generate_target(site: &Site, rng: &mut ChaCha8Rng) -> Option<Target> {
    let zone = site.zones.keys().copied().choose(rng)?;
    let output = site.outputs.keys().copied().choose(rng)?;
    let node = site.nodes.keys().copied().choose(rng)?;
    let sensor = Sensor::ALL.choose(rng).copied().filter(|_| rng.random_bool(0.6));
    let targets = [
        Target::Silence,
        Target::Silence,
        Target::Hush(zone),
        Target::Hush(zone),
        Target::Test(zone),
        Target::Test(zone),
        Target::DisabledZone(zone),
        Target::DisabledOutput(output),
        Target::Trial(output),
        Target::OutputTest(output),
        Target::DisabledNode(node, sensor),
    ];
    targets.choose(rng).copied()
}
