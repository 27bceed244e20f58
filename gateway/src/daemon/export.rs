//! Writes the log as CSV: its events, or its readings as a recording that `replay` and `calibrate` accept.
//!
//! Each row is written as it is read, so an export of any length takes the same memory.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anyhow::{Result, bail};
use emberwatch_core::{EntityKind, Event, get_recommendation};
use emberwatch_formats::spreadsheet::{encode_row, format_risk};
use emberwatch_store::{Incident, LogReader, NodeReadings, Record, RecordFilter};
use jiff::SignedDuration;

/// The readings of one node that pass a filter.
pub struct ReadingsExport {
    pub filter: RecordFilter,
    /// The node's current name.
    pub node: String,
    pub labels: BTreeSet<String>,
    /// Adds an `alarm` column, which is 1 from this running time onward.
    pub alarm_run_ms: Option<u64>,
}

impl ReadingsExport {
    /// Finds the columns of `node`, ignoring case. `node` may be `None` if only one node passes `filter`.
    pub fn new(reader: &mut LogReader, filter: RecordFilter, node: Option<&str>) -> Result<Self> {
        let channels = reader.read_channels(&filter)?;
        let node_list = Vec::from_iter(channels.keys().map(String::as_str)).join(", ");
        if channels.is_empty() {
            bail!("no readings are stored for that time; they are written once a minute");
        }
        let mut entry = channels.first_key_value().filter(|_| channels.len() == 1);
        if let Some(node) = node {
            let find_node =
                |name: &str| channels.iter().find(|(key, _)| key.to_lowercase() == name.trim().to_lowercase());
            // A link or a script from before a rename still has the old name.
            let new_name = reader.find_new_name(EntityKind::Node, node)?;
            entry = find_node(node).or_else(|| find_node(&new_name?));
            if entry.is_none() {
                bail!("there are no readings of a node {node:?}, only of {node_list}");
            }
        }
        let Some((node, labels)) = entry else {
            bail!("a recording holds one node; choose with --node among {node_list}");
        };
        Ok(Self { filter, node: node.clone(), labels: labels.clone(), alarm_run_ms: None })
    }

    pub fn from_incident(reader: &mut LogReader, incident: &Incident, node: Option<&str>) -> Result<Self> {
        Ok(Self { alarm_run_ms: incident.get_fire_label_ms(), ..Self::new(reader, incident.to_filter(), node)? })
    }

    pub fn write_csv(&self, output: &mut impl Write, reader: &mut LogReader) -> Result<()> {
        let labels = Vec::from_iter(self.labels.iter().map(String::as_str)).join(",");
        let alarm_header = if self.alarm_run_ms.is_some() { ",alarm" } else { "" };
        writeln!(output, "time_s,{labels}{alarm_header}")?;
        let mut first_run_ms = None;
        reader.visit_readings(&self.filter, &self.node, |record| self.write_rows(output, &record, &mut first_run_ms))
    }

    /// `first_run_ms` is the running time of the export's first row, which sets it.
    fn write_rows(
        &self,
        output: &mut impl Write,
        record: &Record<NodeReadings>,
        first_run_ms: &mut Option<u64>,
    ) -> Result<()> {
        let columns: Vec<_> = self.labels.iter().map(|label| record.body.columns.get(label)).collect();
        for (row_index, &age_ms) in record.body.before_ms.iter().enumerate() {
            let time = record.time.checked_sub(SignedDuration::from_millis(age_ms as i64))?;
            let run_ms = record.run_ms.saturating_sub(age_ms);
            if !self.filter.time_range.contains(&time) || !self.filter.run_ms_range.contains(&run_ms) {
                continue;
            }
            let elapsed_ms = run_ms.saturating_sub(*first_run_ms.get_or_insert(run_ms));
            write!(output, "{}", elapsed_ms as f64 / 1000.0)?;
            for column in &columns {
                match column.and_then(|column| *column.get(row_index)?) {
                    Some(value) => write!(output, ",{value}")?,
                    None => write!(output, ",")?,
                }
            }
            if let Some(alarm_run_ms) = self.alarm_run_ms {
                write!(output, ",{}", u8::from(run_ms >= alarm_run_ms))?;
            }
            writeln!(output)?;
        }
        Ok(())
    }
}

pub fn write_timeline(output: &mut impl Write, reader: &mut LogReader, incident: &Incident) -> Result<()> {
    write_event_header(output)?;
    reader.visit_timeline(incident, |record| Ok(write_event_row(output, &record)?))
}

pub fn write_event_header(output: &mut impl Write) -> io::Result<()> {
    writeln!(output, "time,zone,risk,state,recommendation,source,live_state,event,detail,by")
}

pub fn write_event_row(output: &mut impl Write, record: &Record<Event>) -> io::Result<()> {
    let Record { time, zone, body: event, .. } = record;
    let time = format!("{time:.3}");
    let actor = event.actor().unwrap_or_default();
    let row = match event {
        Event::State { state, live_state, hazards, hazard, risk, source, reason, .. } => encode_row(&[
            &time,
            zone,
            &format_risk(*risk),
            state.name(),
            get_recommendation(*state, hazard.or(hazards.to_hazard())),
            source.name(),
            live_state.name(),
            event.kind(),
            reason,
            actor,
        ])?,
        _ => encode_row(&[&time, zone, "", "", "", "", "", event.kind(), &event.to_string(), actor])?,
    };
    output.write_all(&row)
}
