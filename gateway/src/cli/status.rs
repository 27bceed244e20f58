//! `emberwatch status`: prints the status of the running gateway.

use std::io::{self, Write, stdout};

use anyhow::Result;
use emberwatch_core::{InputStatus, OutputStatus, Status, ZoneStatus};

use super::options::ConfigOption;
use crate::daemon::control;

#[derive(clap::Args)]
pub struct StatusArgs {
    #[command(flatten)]
    config: ConfigOption,
    /// Print JSON, as /api/v1/status does
    #[arg(long)]
    json: bool,
}

pub fn print_status(args: &StatusArgs) -> Result<()> {
    let status = control::get_status(&args.config.resolve_data_dir()?)?;
    let mut writer = stdout().lock();
    if args.json {
        writeln!(writer, "{}", serde_json::to_string(&status)?)?;
    } else {
        write_status(&mut writer, &status)?;
    }
    Ok(())
}

fn write_status(writer: &mut impl Write, status: &Status) -> io::Result<()> {
    if status.simulated {
        writeln!(writer, "SIMULATED building")?;
    }
    let name_width = status.zones.iter().map(|zone| zone.name.chars().count()).max().unwrap_or(0);
    for zone in &status.zones {
        write_zone_status(writer, zone, name_width)?;
    }
    for output in &status.outputs {
        write_output_status(writer, output)?;
    }
    for input in &status.inputs {
        write_input_status(writer, input)?;
    }
    for active_override in &status.overrides {
        writeln!(writer, "IN FORCE: {}", active_override.text)?;
    }
    for notice in &status.notices {
        writeln!(writer, "note: {notice}")?;
    }
    for fault in &status.faults {
        writeln!(writer, "FAULT: {fault}")?;
    }
    Ok(())
}

fn write_zone_status(writer: &mut impl Write, zone: &ZoneStatus, name_width: usize) -> io::Result<()> {
    let mut heading = format!("{:name_width$}  {:8}", zone.name, zone.state);
    if let Some(risk) = zone.risk {
        heading += &format!("  risk {risk:.2} ({})", zone.source.name());
    }
    if let Some(hazard) = zone.hazard {
        heading += &format!("  hazard: {}", hazard.name());
    }
    if zone.latched {
        heading += &format!("  latched; now reads {}", zone.live_state);
    }
    writeln!(writer, "{}", heading.trim_end())?;
    if !zone.reason.is_empty() {
        writeln!(writer, "    {}. {}", zone.reason, zone.recommendation)?;
    }
    if let Some(profile) = zone.describe_profile() {
        writeln!(writer, "    {profile}")?;
    }
    if zone.co_alarm {
        writeln!(writer, "    Its CO alarm is sounding.")?;
    }
    if zone.smoke_alarm {
        writeln!(writer, "    Its smoke alarm is sounding.")?;
    }
    if let Some(learning) = &zone.learning {
        writeln!(writer, "    learning: {learning}")?;
    }
    for fault in &zone.faults {
        writeln!(writer, "    FAULT: {fault}")?;
    }
    for notice in &zone.notices {
        writeln!(writer, "    note: {notice}")?;
    }
    Ok(())
}

fn write_output_status(writer: &mut impl Write, output: &OutputStatus) -> io::Result<()> {
    let level = if output.energised { "energised" } else { "off" };
    match &output.inhibit_reason {
        Some(reason) => writeln!(writer, "Output {}: {level}, because it is {reason}", output.name),
        None => writeln!(writer, "Output {}: {level}", output.name),
    }
}

fn write_input_status(writer: &mut impl Write, input: &InputStatus) -> io::Result<()> {
    let level = match input.active {
        Some(true) => "active",
        Some(false) => "idle",
        None => "not read",
    };
    writeln!(writer, "Input {}: {level}", input.name)
}
