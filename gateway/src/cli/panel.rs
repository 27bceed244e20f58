//! The operator's commands: `silence`, `acknowledge`, `reset`, `hush`, `cooking`, `disable`, `enable`, `test`,
//! `trial`, `unlearn` and `reload`.

use std::collections::BTreeMap;
use std::io::{Write, stdout};
use std::path::Path;

use anyhow::{Result, ensure};
use emberwatch_core::{Command, Override};
use emberwatch_store::is_same_zone;
use jiff::tz::TimeZone;

use super::client;
use super::log_reader::with_log_reader;
use super::options::ConfigOption;
use crate::daemon::control;

const MINUTES_PER_DAY: f64 = 1440.0;

#[derive(clap::Subcommand)]
pub enum PanelCommand {
    /// Stop the sounders for a limited time; other outputs and the latch are unaffected
    Silence {
        #[command(flatten)]
        options: OverrideOptions,
    },
    /// Confirm that someone is responding to the alarms, which stops their notifications
    Acknowledge {
        #[command(flatten)]
        config: ConfigOption,
    },
    /// Clear latched alarms whose cause has gone
    Reset {
        /// Reset this zone only
        #[arg(long)]
        zone: Option<String>,
        /// Reset although the sensors do not show clear air; check the room first. This is logged
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        config: ConfigOption,
    },
    /// Suppress a zone's Warning, for at most 10 minutes
    Hush {
        /// The zone to hush
        #[arg(long)]
        zone: String,
        /// Hush although the zone has no readings. This is logged
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        options: OverrideOptions,
    },
    /// Stop the rises that cooking explains at Watch, for 60 minutes or at most 120; Critical is unaffected
    Cooking {
        /// The zone in which someone cooks
        #[arg(long)]
        zone: String,
        #[command(flatten)]
        options: OverrideOptions,
    },
    /// Disable a zone or an output for a limited time, or a faulty node or channel until `enable`
    Disable {
        #[command(flatten)]
        targets: TargetOptions,
        /// The duration, for a zone or an output [default: 60; at most a day]
        #[arg(long, conflicts_with = "node")]
        minutes: Option<f64>,
    },
    /// Undo `disable`
    Enable {
        #[command(flatten)]
        targets: TargetOptions,
    },
    /// Test zones' nodes with smoke, heat or gas, without tripping anything
    Test {
        /// A zone to test; may be repeated
        #[arg(long = "zone", value_name = "ZONE", required_unless_present_any = ["end", "report", "output"])]
        zones: Vec<String>,
        /// Trip this output for 5 s, with all that is wired to it
        #[arg(long, conflicts_with_all = ["zones", "report"])]
        output: Option<String>,
        /// Print each zone's last test report
        #[arg(long, conflicts_with_all = ["end", "minutes"])]
        report: bool,
        /// End the test although the sensors do not show clear air, which may trip outputs. This is logged
        #[arg(long, requires = "end")]
        force: bool,
        #[command(flatten)]
        options: OverrideOptions,
    },
    /// Let only the fixed limits drive these outputs, and log what else would have
    Trial {
        /// An output to put on trial; may be repeated
        #[arg(long = "output", value_name = "OUTPUT", required_unless_present = "end")]
        outputs: Vec<String>,
        /// The duration in days [default: 14; at most 90]
        #[arg(long, conflicts_with_all = ["end", "minutes"])]
        days: Option<f64>,
        #[command(flatten)]
        options: OverrideOptions,
    },
    /// Undo all that a zone has learned about its air and its nuisances; it then starts to learn again
    Unlearn {
        /// The zone whose learning to undo
        #[arg(long)]
        zone: String,
        #[command(flatten)]
        config: ConfigOption,
    },
    /// Make the running gateway reload its config, with no gap in detection
    Reload {
        #[command(flatten)]
        config: ConfigOption,
    },
}

#[derive(clap::Args)]
pub struct OverrideOptions {
    /// The duration in minutes, instead of the default
    #[arg(long)]
    minutes: Option<f64>,
    /// End it now
    #[arg(long, conflicts_with = "minutes")]
    end: bool,
    #[command(flatten)]
    config: ConfigOption,
}

#[derive(clap::Args)]
pub struct TargetOptions {
    /// A zone; may be repeated
    #[arg(long = "zone", value_name = "ZONE", required_unless_present_any = ["outputs", "node"])]
    zones: Vec<String>,
    /// An output; may be repeated
    #[arg(long = "output", value_name = "OUTPUT")]
    outputs: Vec<String>,
    /// A node
    #[arg(long)]
    node: Option<String>,
    /// Only this channel of the node, such as co_ppm
    #[arg(long, requires = "node", value_name = "LABEL")]
    channel: Option<String>,
    #[command(flatten)]
    config: ConfigOption,
}

impl TargetOptions {
    fn to_overrides(&self) -> Vec<Override> {
        let zones = self.zones.iter().map(|zone| Override::DisabledZone { zone: zone.clone() });
        let outputs = self.outputs.iter().map(|output| Override::DisabledOutput { output: output.clone() });
        let node = self.node.clone().map(|node| Override::DisabledNode { node, channel: self.channel.clone() });
        zones.chain(outputs).chain(node).collect()
    }
}

pub fn run_panel_command(command: PanelCommand) -> Result<()> {
    match command {
        PanelCommand::Silence { options } => begin_or_end_overrides(&options, vec![Override::Silence], false),
        PanelCommand::Acknowledge { config } => client::send_command(&config.resolve_data_dir()?, Command::Acknowledge),
        PanelCommand::Reset { zone, force, config } => {
            client::send_command(&config.resolve_data_dir()?, Command::Reset { zone, force })
        }
        PanelCommand::Unlearn { zone, config } => {
            client::send_command(&config.resolve_data_dir()?, Command::ResetLearning { zone })
        }
        PanelCommand::Hush { zone, force, options } => {
            begin_or_end_overrides(&options, vec![Override::Hush { zone }], force)
        }
        PanelCommand::Cooking { zone, options } => {
            begin_or_end_overrides(&options, vec![Override::Cooking { zone }], false)
        }
        PanelCommand::Disable { targets, minutes } => {
            let command = Command::begin_overrides(targets.to_overrides(), minutes);
            client::send_command(&targets.config.resolve_data_dir()?, command)
        }
        PanelCommand::Enable { targets } => {
            let command = Command::EndOverrides { targets: targets.to_overrides(), force: false };
            client::send_command(&targets.config.resolve_data_dir()?, command)
        }
        PanelCommand::Test { output: Some(output), options, .. } => {
            begin_or_end_overrides(&options, vec![Override::OutputTest { output }], false)
        }
        PanelCommand::Test { zones, report: true, options, .. } => {
            print_test_reports(&options.config.resolve_data_dir()?, zones)
        }
        // clap accepts `test` and `trial` without a target only with `--end`, which then ends all of them.
        PanelCommand::Test { zones, force, options, .. } if zones.is_empty() => {
            end_all_overrides(&options.config, force, "test", |target| matches!(target, Override::Test { .. }))
        }
        PanelCommand::Trial { outputs, options, .. } if outputs.is_empty() => {
            end_all_overrides(&options.config, false, "trial", |target| matches!(target, Override::Trial { .. }))
        }
        PanelCommand::Test { zones, force, options, .. } => {
            begin_or_end_overrides(&options, zones.into_iter().map(|zone| Override::Test { zone }).collect(), force)
        }
        PanelCommand::Trial { outputs, days, mut options } => {
            if let Some(days) = days {
                options.minutes = Some(days * MINUTES_PER_DAY);
            }
            begin_or_end_overrides(
                &options,
                outputs.into_iter().map(|output| Override::Trial { output }).collect(),
                false,
            )
        }
        PanelCommand::Reload { config } => client::request_reload(&config.resolve_data_dir()?),
    }
}

/// Ends `targets` if `--end` is given, and otherwise begins them.
fn begin_or_end_overrides(options: &OverrideOptions, targets: Vec<Override>, force: bool) -> Result<()> {
    let command = if options.end {
        Command::EndOverrides { targets, force }
    } else {
        Command::begin_overrides(targets, options.minutes).with_force(force)
    };
    client::send_command(&options.config.resolve_data_dir()?, command)
}

/// Ends each active override that satisfies `is_of_kind`. If there is none, the error names `kind_name`.
fn end_all_overrides(
    config: &ConfigOption,
    force: bool,
    kind_name: &str,
    is_of_kind: fn(&Override) -> bool,
) -> Result<()> {
    let data_dir = config.resolve_data_dir()?;
    let active_overrides = control::get_status(&data_dir)?.overrides;
    let targets: Vec<Override> = active_overrides.into_iter().map(|active| active.target).filter(is_of_kind).collect();
    ensure!(!targets.is_empty(), "there is no active {kind_name} to end");
    client::send_command(&data_dir, Command::EndOverrides { targets, force })
}

/// Prints the latest test report of each zone in `zone_names`, or of every zone if it is empty.
fn print_test_reports(data_dir: &Path, zone_names: Vec<String>) -> Result<()> {
    with_log_reader(data_dir, |reader| {
        let mut latest_report_by_zone = BTreeMap::new();
        for record in reader.read_test_reports()? {
            if zone_names.is_empty() || zone_names.iter().any(|name| is_same_zone(name, &record.zone)) {
                latest_report_by_zone.insert(record.zone.clone(), record);
            }
        }
        ensure!(!latest_report_by_zone.is_empty(), "the log in {} holds no finished test", data_dir.display());
        for record in latest_report_by_zone.values() {
            let time = record.time.to_zoned_datetime(TimeZone::system());
            writeln!(stdout(), "{}  {}", time.strftime("%Y-%m-%d %H:%M"), record.body.format_with_context())?;
        }
        Ok(())
    })
}
