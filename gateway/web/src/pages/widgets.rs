//! Small components and text helpers that several pages use.

use emberwatch_core::{Hazard, State, ZoneStatus};
use maud::{Markup, html};
use serde_json::Value;

use super::tone::Tone;
use crate::http::RequestContext;

/// A list with at least this many cards gets a search box.
pub(super) const MIN_SEARCHABLE_COUNT: usize = 12;

pub(super) fn build_url(path: &str, parameters: &[(&str, &str)]) -> String {
    format!("{path}?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish())
}

pub(super) fn capitalize_text(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// Returns "1 zone", "2 zones" and so on.
pub(super) fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Whether the zone's sensors all work, have given enough readings, and read normal.
pub(super) fn has_cleared(zone: &ZoneStatus) -> bool {
    zone.air_clear && zone.live_state == State::Normal && zone.faults.is_empty()
}

pub(super) fn has_co_hazard(zone: &ZoneStatus) -> bool {
    zone.hazard == Some(Hazard::Co)
}

/// Returns the name of the icon for `hazard` in `tone`. The icon of Critical is a flame, which only a fire may have.
pub(super) fn select_icon(tone: Tone, hazard: Option<Hazard>) -> &'static str {
    if matches!(hazard, Some(Hazard::Co | Hazard::Gas)) { "fumes" } else { tone.as_str() }
}

/// Returns the zone's recommendation, adjusted for isolation, faults and a sounding smoke alarm.
pub(super) fn get_advice(zone: &ZoneStatus) -> &str {
    match zone.state {
        State::Warning | State::Critical if zone.isolated && !zone.latched => {
            "It is switched off and trips nothing. Unless this is a test, check it now."
        }
        State::Warning | State::Critical => &zone.recommendation,
        _ if zone.co_alarm => &zone.recommendation,
        _ if zone.smoke_alarm => State::Warning.get_recommendation(),
        _ if zone.isolated => "It would not raise the alarm.",
        State::Normal if !zone.faults.is_empty() => "A fire here could be missed. Check its sensors.",
        _ => &zone.recommendation,
    }
}

/// In the site view, where a zone may belong to another gateway, this is plain text.
pub(super) fn render_zone_link(context: &RequestContext, name: &str) -> Markup {
    if context.is_site_view {
        return html! { (name) };
    }
    html! { a href=(build_url("/zone", &[("name", name)])) { (name) } }
}

pub(super) fn render_icon(name: &str) -> Markup {
    html! { svg.icon aria-hidden="true" { use href={ "#" (name) "-icon" } {} } }
}

pub(super) fn render_badge(tone: Tone, text: &str) -> Markup {
    render_badge_with_icon(tone, tone.as_str(), text)
}

fn render_badge_with_icon(tone: Tone, icon: &str, text: &str) -> Markup {
    html! { span.badge data-tone=(tone) { (render_icon(icon)) span { (text) } } }
}

/// Renders the badge of `state`, followed by one that names `hazard` unless that is a fire.
pub(super) fn render_state_badges(state: State, hazard: Option<Hazard>) -> Markup {
    let tone = Tone::from_state(state);
    let hazard_name = match hazard {
        Some(Hazard::Co) => "Carbon monoxide",
        Some(Hazard::Gas) => "Gas",
        Some(Hazard::Fire) | None => return render_badge(tone, &capitalize_text(state.name())),
    };
    let state_icon = if state == State::Critical { Tone::Warning } else { tone };
    html! {
        (render_badge_with_icon(tone, state_icon.as_str(), &capitalize_text(state.name())))
        (render_badge_with_icon(tone, select_icon(tone, hazard), hazard_name))
    }
}

/// actions.js merges `fields` into `body`, where a dot in a field's name selects a nested object, and posts the result
/// to `/api/v1/{operation}`. On success it navigates to `redirect`, or reloads the page if that is `None`.
pub(super) fn render_form(
    operation: &str,
    body: Value,
    redirect: Option<&str>,
    fields: Markup,
    submit_label: &str,
) -> Markup {
    html! {
        form method="post" data-operation=(operation) data-body=(body) data-redirect=[redirect] {
            (fields)
            output.error {}
            .buttons { button.primary { (submit_label) } }
        }
    }
}

/// live.js hides each element whose `data-search` does not contain the text of this box.
pub(super) fn render_search_box(label: &str) -> Markup {
    html! { input #search type="search" aria-label=(label) placeholder=(label); }
}
