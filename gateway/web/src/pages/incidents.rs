//! The list of incidents and test reports, and the page of one incident.

use emberwatch_auth::Role;
use emberwatch_core::{Event, IncidentLabel, State, format_duration};
use emberwatch_store::{ChannelsByNode, Incident, Record, StoreError};
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::json;

use super::layout::render_page;
use super::tone::Tone;
use super::widgets::{build_url, capitalize_text, render_badge, render_form, render_state_badges, render_zone_link};
use crate::http::{HttpResult, RequestContext};
use crate::incident::read_incident;
use crate::locale::Locale;

const PAGE_SIZE: usize = 50;
const MAX_TIMELINE_EVENTS: usize = 500;
const EXPORT_PATH: &str = "/api/v1/incident.csv";

#[derive(Deserialize)]
struct ListQuery {
    /// Lists only the incidents with a lower number.
    before: Option<u64>,
}

#[derive(Deserialize)]
struct IncidentQuery {
    number: u64,
}

pub(super) fn render_list_page(context: &RequestContext) -> HttpResult<Markup> {
    let locale = &context.locale;
    let before = context.parse_query::<ListQuery>()?.before.unwrap_or(u64::MAX);
    let mut log = context.open_log();
    let incidents = log.read_latest_incidents(before, PAGE_SIZE + 1)?;
    let test_reports = log.read_test_reports()?;
    let content = html! {
        h1 { "Incidents" }
        @if !log.damaged_paths.is_empty() { p.error { "Part of the log is damaged, so some may be missing." } }
        @if incidents.is_empty() {
            p.card { "There has been none. A Warning, a Critical or a wired smoke alarm would be listed here." }
        }
        .rows { @for incident in incidents.iter().take(PAGE_SIZE) { (render_incident_card(locale, incident)) } }
        @if incidents.len() > PAGE_SIZE {
            p { a.button href={ "/incidents?before=" (incidents[PAGE_SIZE - 1].number) } { "Older" } }
        }
        @if !test_reports.is_empty() {
            h2 { "Latest tests" }
            ol.card.timeline {
                @for report in test_reports.iter().rev().take(PAGE_SIZE) {
                    li {
                        time { (locale.format_time(report.time, "%-d %b %Y, %H:%M")) }
                        span { (report.body.format_with_context()) }
                    }
                }
            }
        }
    };
    Ok(render_page(context, "Incidents", content))
}

fn render_incident_card(locale: &Locale, incident: &Incident) -> Markup {
    html! {
        article.card.zone {
            .title {
                h2 { a href=(build_url("/incident", &[("number", &incident.number.to_string())])) { (incident.zone) } }
                .badges {
                    span.tag { (incident.label.map_or("Not marked".into(), format_label)) }
                    (render_peak_badge(incident))
                }
            }
            p.note { (format_period(locale, incident)) }
            p { (locale.format_reason(&incident.reason)) ". " (format_lead(incident)) }
        }
    }
}

pub(super) fn render_incident_page(context: &RequestContext) -> HttpResult<Markup> {
    let locale = &context.locale;
    let IncidentQuery { number } = context.parse_query()?;
    let mut log = context.open_log();
    let incident = read_incident(&mut log, number)?;
    let channels = log.read_channels(&incident.to_filter())?;
    let mut timeline = Vec::new();
    let mut event_count = 0;
    log.visit_timeline(&incident, |record| {
        event_count += 1;
        if timeline.len() < MAX_TIMELINE_EVENTS {
            timeline.push(record);
        }
        Ok::<(), StoreError>(())
    })?;
    let content = html! {
        .title { h1 { "Incident in " (render_zone_link(context, &incident.zone)) } (render_peak_badge(&incident)) }
        p.note { (format_period(locale, &incident)) }
        p.reason { (locale.format_reason(&incident.reason)) ". " (format_lead(&incident)) }
        .pair {
            (render_label_card(context, &incident))
            (render_export_card(number, &channels))
        }
        h2 { "Timeline" }
        ol.card.timeline {
            @for record in &timeline {
                (render_timeline_event(locale, &incident, record))
            }
        }
        @if event_count > timeline.len() { p.note { "The export has all " (event_count) " entries." } }
    };
    Ok(render_page(context, &format!("Incident in {}", incident.zone), content))
}

fn render_label_card(context: &RequestContext, incident: &Incident) -> Markup {
    let fields = html! {
        fieldset.choices {
            legend.visually-hidden { "What was it?" }
            @for label in IncidentLabel::ALL {
                label {
                    input type="radio" name="mark" value=(label.name()) required checked[incident.label == Some(label)];
                    (format_label(label))
                }
            }
        }
        label { "Note" input name="note" maxlength="500" value=[&incident.note]; }
        p.note {
            "Cooking, steam and other count as a nuisance: unless learning is off, the zone then tolerates more of \
             what rose."
        }
    };
    html! {
        section.card {
            h2 { "What was it?" }
            @if context.has_role(Role::Operator) {
                (render_form("mark", json!({ "number": incident.number }), None, fields, "Save"))
                @if incident.label.is_some() {
                    (render_form("unmark", json!({ "number": incident.number }), None, html! {}, "Remove the mark"))
                }
            } @else {
                p {
                    (incident.label.map_or("Nobody has said yet".into(), format_label)) ". "
                    (incident.note.as_deref().unwrap_or_default())
                }
            }
            p.note {
                "Marked incidents can teach the gateway this room's air, through " code { "emberwatch calibrate" } "."
            }
        }
    }
}

fn render_export_card(number: u64, channels: &ChannelsByNode) -> Markup {
    let number = number.to_string();
    html! {
        section.card {
            h2 { "Export as CSV" }
            .buttons {
                a.button download href=(build_url(EXPORT_PATH, &[("number", &number)])) { "Timeline" }
                @for node in channels.keys() {
                    a.button download href=(build_url(EXPORT_PATH, &[("number", &number), ("node", node)])) {
                        "Readings of " (node)
                    }
                }
            }
            p.note { "Readings begin ten minutes before it. The newest minute is not stored yet." }
        }
    }
}

fn render_timeline_event(locale: &Locale, incident: &Incident, record: &Record<Event>) -> Markup {
    let is_same_day = locale.format_time(record.time, "%F") == locale.format_time(incident.start_time, "%F");
    html! {
        li {
            time { (locale.format_time(record.time, if is_same_day { "%H:%M:%S" } else { "%-d %b, %H:%M" })) }
            span {
                @match &record.body {
                    Event::State { live_state, state, hazard, reason, .. } => {
                        (render_state_badges(*live_state, hazard.filter(|_| state <= live_state))) " "
                        @if state > live_state {
                            "The alarm is held until a reset"
                        } @else {
                            (locale.format_reason(reason))
                        }
                    }
                    event => (event),
                }
                @if let Some(actor) = record.body.actor() { " · " b { "by " (actor) } }
            }
        }
    }
}

/// An incident that never reached Warning was started by a wired smoke alarm.
fn render_peak_badge(incident: &Incident) -> Markup {
    if incident.peak_state < State::Warning {
        render_badge(Tone::Warning, "Smoke alarm")
    } else {
        render_state_badges(incident.peak_state, None)
    }
}

fn format_label(label: IncidentLabel) -> String {
    if label == IncidentLabel::Fire { "Real fire".into() } else { capitalize_text(label.name()) }
}

/// Returns an empty string if no smoke alarm sounded.
fn format_lead(incident: &Incident) -> String {
    if incident.smoke_alarm_ms.is_none() {
        return String::new();
    }
    let Some(lead_s) = incident.get_lead_s() else {
        return "The smoke alarm sounded, with no Warning.".into();
    };
    let order = if lead_s >= 0 { "before" } else { "after" };
    format!("Warned {} {order} the smoke alarm.", format_duration(lead_s.unsigned_abs()))
}

fn format_period(locale: &Locale, incident: &Incident) -> String {
    let start = locale.format_time(incident.start_time, "%a %-d %b %Y, %H:%M");
    let duration = match incident.get_duration_s() {
        Some(seconds) => format!("lasted {}", format_duration(seconds)),
        None => "still going on".into(),
    };
    let isolation = if incident.isolated { " · while disabled or in test" } else { "" };
    format!("{start} · {duration}{isolation}")
}
