//! `emberwatch log`: prints stored events, minute summaries or readings as CSV.

use std::io::{self, BufWriter, Write, stdout};

use anyhow::{Result, bail, ensure};
use emberwatch_core::{EntityKind, Event};
use emberwatch_formats::spreadsheet;
use emberwatch_store::{LogReader, MinuteSummary, Record, RecordFilter};
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use super::log_reader::with_log_reader;
use super::options::ConfigOption;
use super::stderr::print_stderr;
use crate::daemon::export::{ReadingsExport, write_event_header, write_event_row};

#[derive(clap::Args)]
pub struct LogArgs {
    #[command(flatten)]
    config: ConfigOption,
    /// Also print faults, actions, outputs, starts and stops
    #[arg(long = "all", group = "record_kind")]
    all_events: bool,
    /// Print each minute's state, risk and readings instead of events
    #[arg(long, group = "record_kind")]
    history: bool,
    /// Print every stored reading of this node, as a recording
    #[arg(long = "readings", group = "record_kind", value_name = "NODE")]
    readings_node: Option<String>,
    /// Only this zone
    #[arg(long)]
    zone: Option<String>,
    /// From a local time such as "2027-03-02 18:00", or from this long ago: 90m, 12h, 7d
    #[arg(long, value_name = "TIME", value_parser = |text: &str| parse_time(text, RangeBound::Start))]
    since: Option<Timestamp>,
    /// Up to a time, written as for --since; a date includes that whole day
    #[arg(long, value_name = "TIME", value_parser = |text: &str| parse_time(text, RangeBound::End))]
    until: Option<Timestamp>,
}

#[derive(PartialEq)]
enum RangeBound {
    Start,
    End,
}

pub fn print_log(args: &LogArgs) -> Result<()> {
    let since = args.since.unwrap_or(Timestamp::MIN);
    let until = args.until.unwrap_or(Timestamp::MAX);
    ensure!(since <= until, "--since {since:.0} is after --until {until:.0}");
    let filter = RecordFilter { zone: args.zone.clone(), time_range: since..=until, ..RecordFilter::ALL };
    let mut writer = BufWriter::new(stdout().lock());
    with_log_reader(&args.config.resolve_data_dir()?, |reader| {
        if let Some(node_name) = &args.readings_node {
            ReadingsExport::new(reader, filter, Some(node_name))?.write_csv(&mut writer, reader)?;
        } else {
            write_records(&mut writer, reader, filter, args)?;
        }
        Ok(writer.flush()?)
    })
}

/// Writes the history or the events. If `filter` names no zone with records, it is tried as a zone's former name.
fn write_records(
    writer: &mut impl Write,
    reader: &mut LogReader,
    mut filter: RecordFilter,
    args: &LogArgs,
) -> Result<()> {
    if args.history {
        writeln!(writer, "time,zone,risk,state,node,quantity,min,mean,max")?;
    } else {
        write_event_header(writer)?;
    }
    let mut has_records = write_rows(writer, reader, &filter, args)?;
    if !has_records
        && let Some(zone) = &args.zone
        && let Some(new_name) = reader.find_new_name(EntityKind::Zone, zone)?
    {
        print_stderr(format_args!("note: zone {zone} has been renamed to {new_name}"));
        filter.zone = Some(new_name);
        has_records = write_rows(writer, reader, &filter, args)?;
    }
    if !has_records && !args.history {
        print_stderr("note: the log holds nothing for this zone and time");
    }
    Ok(())
}

/// Returns whether any record matched `filter`.
fn write_rows(writer: &mut impl Write, reader: &mut LogReader, filter: &RecordFilter, args: &LogArgs) -> Result<bool> {
    let mut has_records = false;
    if args.history {
        reader.visit_minutes(filter, |record| {
            has_records = true;
            anyhow::Ok(write_minute_summary(writer, &record)?)
        })?;
    } else {
        reader.visit_events(filter, |record| {
            has_records = true;
            if args.all_events || matches!(record.body, Event::State { .. }) {
                write_event_row(writer, &record)?;
            }
            anyhow::Ok(())
        })?;
    }
    Ok(has_records)
}

/// Parses a timestamp with an offset, a local date and time, or a span before now.
///
/// A date without a time means the start or the end of that day, according to `bound`.
fn parse_time(text: &str, bound: RangeBound) -> Result<Timestamp> {
    let text = text.trim();
    if let Ok(timestamp) = text.parse() {
        return Ok(timestamp);
    }
    let time_zone = TimeZone::system();
    if let Ok(mut local_time) = text.parse::<DateTime>() {
        if bound == RangeBound::End && !text.contains(':') {
            local_time = Date::from(local_time).at(23, 59, 59, 999_999_999);
        }
        return Ok(time_zone.to_timestamp(local_time)?);
    }
    let Ok(span) = text.parse::<Span>() else {
        bail!("write a date like 2027-03-02, a time like \"2027-03-02 18:00\", or a span like 12h");
    };
    Ok(Timestamp::now().to_zoned_datetime(time_zone).checked_sub(span.abs())?.timestamp())
}

/// Writes a row for each channel in `record`, or a single row if the zone had no readings.
fn write_minute_summary(writer: &mut impl Write, record: &Record<MinuteSummary>) -> io::Result<()> {
    let summary = &record.body;
    let time = format!("{:.0}", record.time);
    let risk = spreadsheet::format_risk(summary.risk);
    let encode_row_prefix =
        |node_name: &str| spreadsheet::encode_row(&[&time, &record.zone, &risk, summary.state.name(), node_name, ""]);
    if summary.nodes.is_empty() {
        writer.write_all(encode_row_prefix("")?.trim_ascii_end())?;
        writeln!(writer, ",,,")?;
    }
    for (node_name, channels) in &summary.nodes {
        let row_prefix = encode_row_prefix(node_name)?;
        for (label, [min, mean, max]) in channels {
            writer.write_all(row_prefix.trim_ascii_end())?;
            writeln!(writer, "{label},{min},{mean},{max}")?;
        }
    }
    Ok(())
}
