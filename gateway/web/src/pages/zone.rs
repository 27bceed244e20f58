//! The live region of a zone's page: its state, readings, coverage and learning.

use emberwatch_core::{Coverage, ModelInput, Source, State, Status, ZoneStatus};
use emberwatch_detect::Modality;
use emberwatch_quantities::Quantity;
use maud::{Markup, html};

use super::actions::Action;
use super::building::{render_zone_badges, render_zone_summary};
use super::devices::render_channels;
use super::tone::Tone;
use super::widgets::{capitalize_text, has_co_hazard};
use crate::http::RequestContext;

pub(super) fn render_zone(
    context: &RequestContext,
    status: &Status,
    name: &str,
    model_inputs: &[ModelInput],
) -> Markup {
    let Some(zone) = status.zones.iter().find(|zone| zone.name == name) else {
        return html! { h1 { (name) } p.note { "This zone is no longer in the config." } };
    };
    html! {
        .pair {
            article.card.zone #zone data-tone=(Tone::from_zone(zone)) {
                .title { h1 { (zone.name) } (render_zone_badges(zone)) }
                (render_zone_summary(context, zone))
                p.note { (describe_source(zone)) }
                @if let Some(profile) = zone.describe_profile() { p.note { (context.locale.format_reason(&profile)) } }
                @for notice in &zone.notices { p.note { (notice) "." } }
                .buttons {
                    @if zone.latched {
                        (Action::reset_zone(Some(name)).render_button(context, name))
                    } @else if !has_co_hazard(zone) {
                        (Action::hush_zone(name).render_button(context, name))
                    }
                    @if !zone.latched { (Action::begin_cooking_mode(name).render_button(context, name)) }
                    (Action::test_zone(name).render_button(context, name))
                    (Action::disable_zone(name).render_button(context, name))
                }
            }
            section.card #readings aria-label="Readings now" {
                @for node in &zone.nodes {
                    h2.small { (node.name) }
                    (render_channels(context, node, false))
                }
            }
            (render_coverage(zone, model_inputs))
            (render_learning(context, zone))
        }
    }
}

fn describe_source(zone: &ZoneStatus) -> &'static str {
    match zone.source {
        _ if zone.state == State::Unknown => "Nothing can judge it without readings.",
        Source::Model => "Judged by the model, with the fixed limits behind it.",
        Source::Formula => "Judged by the fallback formula, with the fixed limits behind it.",
        Source::Limit => "Judged by the fixed limits and rules.",
    }
}

/// Lists what the zone can and cannot detect with the channels that currently have a valid reading.
fn render_coverage(zone: &ZoneStatus, model_inputs: &[ModelInput]) -> Markup {
    let modalities = zone
        .nodes
        .iter()
        .flat_map(|node| &node.readings)
        .filter(|(_, value)| value.is_some())
        .filter_map(|(label, _)| Modality::from_quantity(Quantity::from_name(label)?))
        .collect();
    let Coverage { capabilities, limitations } = Coverage::from_modalities(modalities, model_inputs);
    html! {
        section.card #coverage aria-label="What it can detect now" {
            (render_list("Now it can detect", &capabilities))
            (render_list("It cannot", &limitations))
        }
    }
}

fn render_learning(context: &RequestContext, zone: &ZoneStatus) -> Markup {
    html! {
        section.card #learning aria-label="What it has learned" {
            h2.small { "What it has learned" }
            @if let Some(learning) = &zone.learning {
                p { (learning) }
                .buttons { (Action::reset_learning(&zone.name).render_button(context, &zone.name)) }
            } @else {
                p { "Learning is switched off for this zone." }
            }
        }
    }
}

fn render_list(heading: &str, items: &[impl AsRef<str>]) -> Markup {
    html! {
        @if !items.is_empty() {
            h2.small { (heading) }
            ul { @for item in items { li { (capitalize_text(item.as_ref())) } } }
        }
    }
}
