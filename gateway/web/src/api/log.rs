//! Operations that read the log: history and incidents.

use std::error::Error;
use std::io::Write;

use emberwatch_auth::Role;
use emberwatch_core::{IncidentLabel, State};
use emberwatch_store::{Incident, LogReader, RecordFilter};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warp::http::header;
use warp::reply::{self, Reply, Response};

use super::panel::execute_command;
use super::schema::{CommandResponse, NoInput};
use crate::blocking::ConcurrencyGroup;
use crate::history::{HistoryQuery, read_history};
use crate::http::{HttpResult, Operation, RequestContext, Route, build_text_response, stream_body};
use crate::incident::read_incident;

#[derive(Deserialize, JsonSchema)]
struct ExportQuery {
    number: u64,
    /// Exports this node's readings instead of the events.
    node: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LabelRequest {
    number: u64,
    #[serde(rename = "mark")]
    label: IncidentLabel,
    note: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RemoveLabelRequest {
    number: u64,
}

#[derive(Serialize, JsonSchema)]
struct IncidentSummary {
    number: u64,
    zone: String,
    /// RFC 3339, in UTC.
    #[serde(rename = "began")]
    start_time: String,
    #[serde(rename = "worst")]
    peak_state: State,
    reason: String,
    /// `null` until the incident ends.
    #[serde(rename = "lasted_s")]
    duration_s: Option<u64>,
    /// Seconds from the first Warning until a wired smoke alarm sounded.
    lead_s: Option<i64>,
    #[serde(rename = "mark")]
    label: Option<IncidentLabel>,
    note: Option<String>,
}

impl From<Incident> for IncidentSummary {
    fn from(incident: Incident) -> Self {
        let duration_s = incident.get_duration_s();
        let lead_s = incident.get_lead_s();
        let Incident { number, zone, start_time, peak_state, reason, label, note, .. } = incident;
        Self { number, zone, start_time: start_time.to_string(), peak_state, reason, duration_s, lead_s, label, note }
    }
}

pub(super) fn build_routes() -> Vec<Route> {
    let viewer = Some(Role::Viewer);
    let routes = [
        Operation::get("history", viewer, "Returns a zone's risk and readings over time")
            .into_json_route(|context, query: HistoryQuery| read_history(context, &query)),
        Operation::get("incidents", viewer, "Lists every incident, oldest first")
            .into_raw_route::<_, Vec<IncidentSummary>>("application/json", list_incidents),
        Operation::get("incident.csv", viewer, "Exports an incident's events, or a node's readings as a recording")
            .into_raw_route::<_, String>("text/csv", export_incident),
        Operation::post(
            "mark",
            Some(Role::Operator),
            "Labels an incident with its cause; its zone learns from a nuisance",
        )
        .into_json_route(|context, LabelRequest { number, label, note }| {
            label_incident(context, number, Some(label), note)
        }),
        Operation::post("unmark", Some(Role::Operator), "Removes an incident's label, and what was learned from it")
            .into_json_route(|context, RemoveLabelRequest { number }| label_incident(context, number, None, None)),
    ];
    routes.map(|route| route.with_concurrency_group(ConcurrencyGroup::Log)).into()
}

fn list_incidents(context: &RequestContext, _: NoInput) -> HttpResult<Response> {
    // An unreadable log can get an error status only before the body begins.
    context.open_log().read_latest_incidents(u64::MAX, 1)?;
    let data_dir = context.app.backend.data_dir().to_owned();
    let write_body = move |output: &mut dyn Write| write_incident_array(output, LogReader::new(&data_dir));
    let body = stream_body(context, ConcurrencyGroup::IncidentList, Box::new(write_body));
    Ok(reply::with_header(body, header::CONTENT_TYPE, "application/json").into_response())
}

fn write_incident_array(output: &mut dyn Write, mut log: LogReader) -> Result<(), Box<dyn Error>> {
    output.write_all(b"[")?;
    let mut separator = "";
    log.visit_incidents(&RecordFilter::ALL, |incident| -> Result<(), Box<dyn Error>> {
        output.write_all(std::mem::replace(&mut separator, ",").as_bytes())?;
        Ok(output.write_all(&serde_json::to_vec(&IncidentSummary::from(incident))?)?)
    })?;
    Ok(output.write_all(b"]")?)
}

fn export_incident(context: &RequestContext, ExportQuery { number, node }: ExportQuery) -> HttpResult<Response> {
    let incident = read_incident(&mut context.open_log(), number)?;
    let write_csv = context.app.backend.prepare_export(incident, node.as_deref())?;
    let suffix = match node {
        Some(node) => node.replace(|character: char| !character.is_ascii_alphanumeric(), "-"),
        None => "events".to_owned(),
    };
    let disposition = format!("attachment; filename=incident-{number}-{suffix}.csv");
    let response = build_text_response("text/csv", stream_body(context, ConcurrencyGroup::Export, write_csv));
    Ok(reply::with_header(response, header::CONTENT_DISPOSITION, disposition).into_response())
}

fn label_incident(
    context: &RequestContext,
    number: u64,
    label: Option<IncidentLabel>,
    note: Option<String>,
) -> HttpResult<CommandResponse> {
    // The engine does not read the log, so it knows neither whether the incident exists nor what rose in it.
    let incident = read_incident(&mut context.open_log(), number)?;
    execute_command(context, incident.to_label_command(label, note))
}
