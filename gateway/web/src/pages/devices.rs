//! The Devices page: the health of every node, channel, output and input.

use emberwatch_core::{
    ChannelError, InputStatus, NodeStatus, OutputStatus, Override, Status, Trigger, format_duration,
};
use emberwatch_quantities::Quantity;
use maud::{Markup, html};

use super::actions::Action;
use super::choices::{INPUT_ROLES, TRIGGERS, find_variant_label};
use super::tone::Tone;
use super::widgets::{
    MIN_SEARCHABLE_COUNT, capitalize_text, format_count, render_badge, render_search_box, render_zone_link,
};
use crate::http::RequestContext;

pub(super) fn render_devices(context: &RequestContext, status: &Status) -> Markup {
    let mut nodes: Vec<_> =
        status.zones.iter().flat_map(|zone| zone.nodes.iter().map(move |node| (&zone.name, node))).collect();
    nodes.sort_by_key(|(_, node)| node.faults.is_empty());
    let notices = status.notices.iter().chain(status.zones.iter().flat_map(|zone| &zone.notices));
    html! {
        h1 { "Devices" }
        @if nodes.len() >= MIN_SEARCHABLE_COUNT { (render_search_box("Find a device or a zone")) }
        section.group #nodes {
            h2 { "Nodes" }
            @if nodes.is_empty() { p.note { "There is none yet." } }
            .cards { @for (zone_name, node) in nodes { (render_node(context, zone_name, node)) } }
        }
        section.group #outputs {
            h2 { "Outputs" }
            @if status.outputs.is_empty() { p.note { "There is none, so an alarm switches nothing." } }
            .cards { @for output in &status.outputs { (render_output(context, status, output)) } }
        }
        @if !status.inputs.is_empty() {
            section.group #inputs {
                h2 { "Inputs" }
                .cards { @for input in &status.inputs { (render_input(input)) } }
            }
        }
        @for notice in notices { p.note { (notice) "." } }
    }
}

fn render_node(context: &RequestContext, zone_name: &str, node: &NodeStatus) -> Markup {
    let (tone, badge_text) = match node.reading_age_s {
        _ if !node.faults.is_empty() => (Tone::Fault, "Fault"),
        None => (Tone::Unknown, "Starting"),
        Some(_) => (Tone::Normal, "Working"),
    };
    html! {
        article.card id={ "node-" (node.name) } data-tone=(tone) data-search={ (node.name) " " (zone_name) } {
            .title { h3 { (node.name) } (render_badge(tone, badge_text)) }
            p.note {
                (render_zone_link(context, zone_name)) " · "
                @match node.reading_age_s {
                    None => "never heard",
                    Some(0..3) => "heard just now",
                    Some(seconds) => { "last heard " (format_duration(seconds)) " ago" }
                }
            }
            @for fault in &node.faults { p.reason { (fault) "." } }
            (render_channels(context, node, true))
            @if let Some(board) = &node.board {
                p.note {
                    "Board " (board.id)
                    " · up " (format_duration(board.uptime_s.into()))
                    " · " (format_count(board.lost_sample_count as usize, "sample")) " lost"
                    " · judges " (board.state)
                }
            }
            .buttons { (Action::disable_node(&node.name, None).render_button(context, &node.name)) }
        }
    }
}

/// Lists the reading or the error of each channel. Remediations are omitted if the whole node has failed.
pub(super) fn render_channels(context: &RequestContext, node: &NodeStatus, with_remediations: bool) -> Markup {
    let mut readings: Vec<_> = node.readings.iter().collect();
    readings.sort_by_key(|(label, _)| Quantity::from_name(label));
    let has_node_failed = readings.iter().all(|(_, value)| value.is_none()) && !node.faults.is_empty();
    let shows_remediations = with_remediations && !has_node_failed;
    html! {
        @if readings.is_empty() { p.note { "No readings." } }
        dl.readings {
            @for (label, value) in readings {
                dt { (context.locale.describe_quantity(label).name) }
                @if let Some(value) = value { dd { (context.locale.format_reading(label, *value)) } }
                @if let Some(error) = node.channel_errors.get(label) {
                    dd.channel-error { (format_channel_error(error)) }
                    @if let Some(remediation) = error.remediation.as_ref().filter(|_| shows_remediations) {
                        @let action = Action::disable_node(&node.name, Some(label)).with_label("Ignore".into());
                        dd.remediation {
                            (remediation)
                            // A further sensor of a quantity cannot be disabled alone.
                            @if Quantity::from_name(label).is_some() {
                                (action.render_button(context, &format!("{label} of {}", node.name)))
                            }
                        }
                    }
                }
            }
        }
    }
}

/// `error.text` continues a sentence ("is warming up"), whereas the table needs a label ("Warming up").
fn format_channel_error(error: &ChannelError) -> String {
    match error.code.as_str() {
        "channel_not_reported" => "Not reported".to_owned(),
        "channel_stale" => "Stopped reporting".to_owned(),
        "channel_stuck" => "Stuck at one value".to_owned(),
        "channel_warming_up" => "Warming up".to_owned(),
        _ => capitalize_text(&error.text),
    }
}

fn render_output(context: &RequestContext, status: &Status, output: &OutputStatus) -> Markup {
    let name = &output.name;
    let is_active = |target: Override| status.overrides.iter().any(|active| active.target == target);
    let (tone, badge_text) = match (output.trigger.is_alarm(), output.energised) {
        _ if output.fault.is_some() => (Tone::Fault, "Fault"),
        _ if output.inhibit_reason.is_some() => (Tone::Off, "Held off"),
        (true, true) if output.trigger == Trigger::Watch => (Tone::Watch, "On"),
        (true, true) => (Tone::Critical, "On"),
        (true, false) if is_active(Override::DisabledOutput { output: name.clone() }) => (Tone::Off, "Disabled"),
        (true, false) if is_active(Override::Trial { output: name.clone() }) => (Tone::Off, "On trial"),
        (true, false) => (Tone::Normal, "Ready"),
        (false, true) => (Tone::Normal, "On"),
        (false, false) => (Tone::Fault, "Signals a fault"),
    };
    html! {
        article.card id={ "output-" (name) } data-tone=(tone) data-search=(name) {
            .title { h3 { (name) } (render_badge(tone, badge_text)) }
            p.note {
                (find_variant_label(&TRIGGERS, output.trigger).unwrap_or_default())
                @if output.sounder { " · a sounder" }
            }
            @if let Some(reason) = &output.inhibit_reason { p { "It would be on, but is " (reason) "." } }
            @if let Some(fault) = &output.fault {
                p.reason { (fault) "." }
                p { "Check its pin or path under Set-up. It is tried again every second." }
            }
            .buttons {
                (Action::test_output(output).render_button(context, name))
                @if output.trigger.is_alarm() {
                    (Action::disable_output(name).render_button(context, name))
                    (Action::begin_trial(name).render_button(context, name))
                }
            }
        }
    }
}

fn render_input(input: &InputStatus) -> Markup {
    let (tone, badge_text) = match input.active {
        None => (Tone::Fault, "Not read"),
        Some(true) => (Tone::Warning, "Active"),
        Some(false) => (Tone::Normal, "Idle"),
    };
    html! {
        article.card id={ "input-" (input.name) } data-tone=(tone) data-search=(input.name) {
            .title { h3 { (input.name) } (render_badge(tone, badge_text)) }
            p.note { (find_variant_label(&INPUT_ROLES, input.role).unwrap_or_default()) }
        }
    }
}
