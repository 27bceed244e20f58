//! The Set-up page: the config's entries, and the scan for new nodes.

use emberwatch_config::{EntryValues, SetupEntries, SetupSection};
use maud::{Markup, html};
use serde_json::{Value, json};

use super::choices::{INPUT_ROLES, TRIGGERS, find_config_label};
use super::entries::{format_value, list_zone_entries};
use super::layout::render_page;
use super::widgets::{build_url, render_form};
use crate::backend::DiscoveredNode;
use crate::http::{HttpResult, RequestContext};

/// The keys of a node that describe its hardware. They are removed when the board is replaced.
const BOARD_KEYS: [&str; 13] = [
    "mqtt",
    "serial",
    "baud",
    "address",
    "id",
    "i2c",
    "chips",
    "analog",
    "sensors",
    "range",
    "columns",
    "map",
    "service_date",
];

/// Each key that an entry's card shows, with the prefix of its value.
const SUMMARY_KEYS: [(&str, &str); 10] = [
    ("zone", ""),
    ("floor", "floor: "),
    ("profile", "profile "),
    ("serial", ""),
    ("i2c", ""),
    ("mqtt", ""),
    ("address", "address "),
    ("gpio", "GPIO "),
    ("pwm", "PWM "),
    ("file", ""),
];

pub(super) fn render_setup_page(context: &RequestContext) -> HttpResult<Markup> {
    let setup = context.app.backend.read_setup()?;
    let discovered_nodes = context.app.lock_discovered_nodes().clone();
    let scan_fields = html! {
        p { "Plug a node in, then search. It takes up to 20 seconds." }
        details {
            summary { "It is not on USB" }
            label { "Port to search, such as /dev/serial0" input name="port"; }
        }
    };
    let content = html! {
        h1 { "Set-up" }
        section.card {
            h2 { "New nodes" }
            @if discovered_nodes.as_ref().is_some_and(Vec::is_empty) {
                p.reason { "None was found. Check the cable, and that the board prints readings." }
            }
            (render_form("scan", json!({}), None, scan_fields, "Search for nodes"))
        }
        .rows {
            @for (index, node) in discovered_nodes.iter().flatten().enumerate() {
                (render_discovered_node(index, node, &setup))
            }
        }
        (render_section(SetupSection::Node, "Nodes", Some("Add a node by hand"), &setup.nodes))
        (render_section(SetupSection::Zone, "Zones", None, &list_zone_entries(&setup)))
        (render_section(SetupSection::Output, "Outputs", Some("Add an output"), &setup.outputs))
        (render_section(SetupSection::Input, "Inputs", Some("Add an input"), &setup.inputs))
    };
    Ok(render_page(context, "Set-up", content))
}

fn render_section(section: SetupSection, heading: &str, add_label: Option<&str>, entries: &[EntryValues]) -> Markup {
    let section = section.as_str();
    html! {
        .title {
            h2 { (heading) }
            @if let Some(add_label) = add_label {
                a.button href=(build_url("/setup/entry", &[("section", section)])) { (add_label) }
            }
        }
        @if entries.is_empty() { p.note { "None yet." } }
        .cards {
            @for entry in entries {
                @let name = format_value(entry, "name");
                @let url = build_url("/setup/entry", &[("section", section), ("name", &name)]);
                article.card.zone {
                    .title {
                        h3 { a href=(url) aria-label={ "Change " (section) " " (name) } { (name) } }
                        span.tag aria-hidden="true" { "Change" }
                    }
                    p.note { (summarize_entry(entry)) }
                }
            }
        }
    }
}

fn summarize_entry(entry: &EntryValues) -> String {
    let mut parts = Vec::new();
    parts.extend(find_config_label(&TRIGGERS, &format_value(entry, "on")).map(String::from));
    parts.extend(find_config_label(&INPUT_ROLES, &format_value(entry, "role")).map(String::from));
    for (key, prefix) in SUMMARY_KEYS {
        if entry.contains_key(key) {
            parts.push(format!("{prefix}{}", format_value(entry, key)));
        }
    }
    if entry.contains_key("schedule") {
        parts.push("a weekly schedule".into());
    }
    parts.join(" · ")
}

/// `index` is the node's position in the result of the last scan.
fn render_discovered_node(index: usize, node: &DiscoveredNode, setup: &SetupEntries) -> Markup {
    let add_url = build_url("/setup/entry", &[("section", "node"), ("found", &index.to_string())]);
    html! {
        article.card {
            h3 { "Found: " (summarize_entry(&node.values)) }
            p.note { (node.notes.join(" · ")) }
            .buttons { a.button.primary href=(add_url) { "Add as a new node" } }
            @if !setup.nodes.is_empty() { (render_replacement_form(node, &setup.nodes)) }
        }
    }
}

fn render_replacement_form(replacement: &DiscoveredNode, configured_nodes: &[EntryValues]) -> Markup {
    let mut values: EntryValues = BOARD_KEYS.map(|key| (key.into(), Value::Null)).into();
    values.extend(replacement.values.clone());
    let fields = html! {
        label {
            "Or put it in the place of"
            select name="name" required {
                option value="" { "Choose the node that it replaces" }
                @for node in configured_nodes {
                    @let name = format_value(node, "name");
                    option value=(name) { (name) }
                }
            }
        }
        small { "That node keeps its name and zone. Its old board, and that one's service date, are forgotten." }
    };
    render_form("setup", json!({ "section": "node", "values": values }), None, fields, "Replace")
}
