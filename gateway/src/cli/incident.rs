//! `emberwatch incident`: lists, shows, labels and exports incidents.

use std::fs::{self, File};
use std::io::{BufWriter, Write, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use emberwatch_core::IncidentLabel;
use emberwatch_formats::spreadsheet;
use emberwatch_store::{Incident, LogReader, RecordFilter};

use super::client;
use super::log_reader::with_log_reader;
use super::options::ConfigOption;
use super::stderr::print_stderr;
use crate::daemon::export::{ReadingsExport, write_timeline};

#[derive(clap::Args)]
pub struct IncidentArgs {
    /// Print this incident's events; without a number, list all incidents
    number: Option<u64>,
    /// Print the incident's readings as a recording for `replay` and `calibrate`
    #[arg(long, requires = "number")]
    export: bool,
    /// The node whose readings to export, if the zone has several
    #[arg(long, requires = "export")]
    node: Option<String>,
    /// Record the incident's cause. The zone learns to tolerate cooking, steam and other; only a fire is exported with
    /// an alarm label
    #[arg(long = "mark", requires = "number", conflicts_with = "export", value_name = "fire|cooking|steam|test|other")]
    label: Option<IncidentLabel>,
    /// Remove the incident's mark, and what its zone learned from it
    #[arg(long = "unmark", requires = "number", conflicts_with_all = ["export", "label"])]
    remove_label: bool,
    /// A comment to store with --mark
    #[arg(long, requires = "label")]
    note: Option<String>,
    /// Write every marked incident except tests into DIR/ZONE, for `calibrate`
    #[arg(long = "export-marked", conflicts_with = "number", value_name = "DIR")]
    export_directory: Option<PathBuf>,
    #[command(flatten)]
    config: ConfigOption,
}

pub fn run_incident_command(args: &IncidentArgs) -> Result<()> {
    let data_dir = args.config.resolve_data_dir()?;
    let mut writer = BufWriter::new(stdout());
    with_log_reader(&data_dir, |reader| {
        if let Some(number) = args.number {
            let incident = &reader
                .find_incident(number)?
                .with_context(|| format!("there is no incident {number}; `emberwatch incident` lists them"))?;
            if args.label.is_some() || args.remove_label {
                client::send_command(&data_dir, incident.to_label_command(args.label, args.note.clone()))?;
            } else if args.export {
                write_incident_readings(&mut writer, reader, incident, args.node.as_deref())?;
            } else {
                write_timeline(&mut writer, reader, incident)?;
            }
        } else if let Some(directory) = &args.export_directory {
            export_labelled_incidents(directory, reader)?;
        } else {
            write_incident_list(&mut writer, reader)?;
        }
        Ok(writer.flush()?)
    })
}

/// Writes the readings of `incident` as a recording, and prints a note if its alarm column could mislead.
fn write_incident_readings(
    writer: &mut impl Write,
    reader: &mut LogReader,
    incident: &Incident,
    node_name: Option<&str>,
) -> Result<()> {
    match incident.label {
        None => print_stderr(
            "note: nobody has marked this incident, so `calibrate` would take it for harmless air; see --mark",
        ),
        Some(IncidentLabel::Fire) if incident.smoke_alarm_ms.is_none() => {
            print_stderr("note: no smoke alarm sounded, so the alarm column begins at the gateway's own highest state");
        }
        Some(_) => {}
    }
    ReadingsExport::from_incident(reader, incident, node_name)?.write_csv(writer, reader)
}

/// Writes a recording for each node of each labelled incident, as `output_directory`/ZONE/NUMBER-NODE.csv.
///
/// Tests are left out: test smoke is neither a fire nor background air, so either label would be wrong.
fn export_labelled_incidents(output_directory: &Path, reader: &mut LogReader) -> Result<()> {
    let mut incidents = Vec::new();
    reader.visit_incidents(&RecordFilter::ALL, |incident| {
        if !matches!(incident.label, None | Some(IncidentLabel::Test)) {
            incidents.push(incident);
        }
        anyhow::Ok(())
    })?;
    let mut file_count = 0;
    for incident in incidents {
        let zone_directory = output_directory.join(sanitize_file_name(&incident.zone));
        for (node, labels) in reader.read_channels(&incident.to_filter())? {
            let path = zone_directory.join(format!("{}-{}.csv", incident.number, sanitize_file_name(&node)));
            let export = ReadingsExport {
                filter: incident.to_filter(),
                node,
                labels,
                alarm_run_ms: incident.get_fire_label_ms(),
            };
            let mut write_file = || {
                fs::create_dir_all(&zone_directory)?;
                let mut writer = BufWriter::new(File::create(&path)?);
                export.write_csv(&mut writer, reader)?;
                anyhow::Ok(writer.flush()?)
            };
            write_file().with_context(|| format!("{} cannot be written", path.display()))?;
            print_stderr(path.display());
            file_count += 1;
        }
    }
    ensure!(file_count > 0, "no incident with readings is marked as fire, cooking, steam or other");
    Ok(())
}

fn sanitize_file_name(name: &str) -> String {
    name.replace(|character: char| !character.is_alphanumeric(), "-")
}

fn write_incident_list(writer: &mut impl Write, reader: &mut LogReader) -> Result<()> {
    writeln!(writer, "incident,time,zone,worst,mark,reason,lasted_s,lead_s")?;
    reader.visit_incidents(&RecordFilter::ALL, |incident| {
        let label = match incident.label {
            Some(label) => label.name(),
            None if incident.isolated => "(disabled or in test)",
            None => "",
        };
        let duration_s = incident.get_duration_s().map_or(String::new(), |seconds| seconds.to_string());
        let lead_s = incident.get_lead_s().map_or(String::new(), |seconds| seconds.to_string());
        // `lead_s` is appended separately, because `encode_row` would escape a negative number as a formula.
        let row_prefix = spreadsheet::encode_row(&[
            &incident.number.to_string(),
            &format!("{:.0}", incident.start_time),
            &incident.zone,
            incident.peak_state.name(),
            label,
            &incident.reason,
            &duration_s,
            "",
        ])?;
        writer.write_all(row_prefix.trim_ascii_end())?;
        Ok(writeln!(writer, "{lead_s}")?)
    })
}
