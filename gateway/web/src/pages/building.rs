//! The Building page: a card for each zone, grouped by floor, with the most urgent first.

use std::cmp::Reverse;

use emberwatch_core::{State, Status, ZoneStatus};
use maud::{Markup, html};

use super::tone::Tone;
use super::widgets::{
    MIN_SEARCHABLE_COUNT, get_advice, has_cleared, render_badge, render_search_box, render_state_badges,
    render_zone_link,
};
use crate::http::RequestContext;
use crate::recent::Trend;

struct Floor<'a> {
    /// `None` for the zones without a floor.
    name: Option<&'a str>,
    zones: Vec<&'a ZoneStatus>,
}

impl Floor<'_> {
    fn parse_number(&self) -> Option<i32> {
        self.name?.parse().ok()
    }
}

pub(super) fn render_building(context: &RequestContext, status: &Status) -> Markup {
    let floors = group_by_floor(&status.zones);
    html! {
        h1.visually-hidden { "Building" }
        @if status.zones.len() >= MIN_SEARCHABLE_COUNT { (render_search_box("Find a zone or a floor")) }
        #floors { @for floor in &floors { (render_floor(context, floor, floors.len() == 1)) } }
        @for notice in &status.notices { p.note { (notice) } }
    }
}

fn group_by_floor(zones: &[ZoneStatus]) -> Vec<Floor<'_>> {
    let mut floors: Vec<Floor> = Vec::new();
    for zone in zones {
        match floors.iter_mut().find(|floor| floor.name == zone.floor.as_deref()) {
            Some(floor) => floor.zones.push(zone),
            None => floors.push(Floor { name: zone.floor.as_deref(), zones: vec![zone] }),
        }
    }
    // The risk is not a sort key, because its noise would move cards while the user is tapping them.
    for floor in &mut floors {
        floor.zones.sort_by_key(|zone| Reverse(get_priority(zone)));
    }
    floors.sort_by_key(|floor| (Reverse(get_priority(floor.zones[0])), floor.name.is_none(), floor.parse_number()));
    floors
}

/// A zone with a higher priority is listed first.
fn get_priority(zone: &ZoneStatus) -> u8 {
    match Tone::from_zone(zone) {
        Tone::Critical => 6,
        Tone::Warning => 5,
        Tone::Off if zone.live_state >= State::Warning || zone.has_sounding_alarm() => 5,
        Tone::Fault => 4,
        Tone::Watch => 3,
        Tone::Off => 2,
        Tone::Unknown | Tone::Disconnected => 1,
        Tone::Normal => 0,
    }
}

fn render_floor(context: &RequestContext, floor: &Floor, is_only_floor: bool) -> Markup {
    let floor_name = floor.name.unwrap_or_default();
    html! {
        section.group id={ "floor-" (floor_name) } {
            h2 .visually-hidden[is_only_floor && floor.name.is_none()] {
                @match floor.name {
                    Some(name) if floor.parse_number().is_some() => { "Floor " (name) }
                    Some(name) => (name),
                    None if is_only_floor => "Zones",
                    None => "Other zones",
                }
            }
            .cards {
                @for zone in &floor.zones {
                    article.card.zone
                        id={ "zone-" (zone.name) }
                        data-tone=(Tone::from_zone(zone))
                        data-search={ (zone.name) " " (floor_name) }
                    {
                        .title { h3 { (render_zone_link(context, &zone.name)) } (render_zone_badges(zone)) }
                        (render_zone_summary(context, zone))
                    }
                }
            }
        }
    }
}

pub(super) fn render_zone_badges(zone: &ZoneStatus) -> Markup {
    let has_other_badge = !zone.faults.is_empty() || zone.isolated || zone.has_sounding_alarm();
    html! {
        .badges {
            @if zone.state != State::Normal || !has_other_badge { (render_state_badges(zone.state, zone.hazard)) }
            @if zone.cooking { (render_badge(Tone::Off, "Cooking mode")) }
            @if zone.smoke_alarm { (render_badge(Tone::Warning, "Smoke alarm")) }
            @if zone.co_alarm { (render_badge(Tone::Warning, "CO alarm")) }
            @if !zone.faults.is_empty() { (render_badge(Tone::Fault, "Fault")) }
            @if zone.isolated { (render_badge(Tone::Off, "Switched off")) }
        }
    }
}

/// Renders the zone's risk, trend, reason and advice.
pub(super) fn render_zone_summary(context: &RequestContext, zone: &ZoneStatus) -> Markup {
    let trend = context.app.lock_recent_history().compute_trend(zone).map(|trend| match trend {
        Trend::Rising => "rising",
        Trend::Steady => "steady",
        Trend::Falling => "falling",
    });
    html! {
        @if let (Some(risk), Some(trend)) = (zone.risk, trend) {
            @let percent = (100.0 * risk).floor();
            p.risk {
                span { "Risk " b { (percent) "%" } }
                progress max="100" value=(percent) aria-hidden="true" {}
                span class=(trend) { (trend) }
            }
        }
        @if !zone.reason.is_empty() { p.reason { (context.locale.format_reason(&zone.reason)) "." } }
        @if zone.latched && zone.live_state != zone.state {
            @if zone.live_state == State::Normal && !has_cleared(zone) {
                p { "Held until a reset. Its sensors do not yet show clear air." }
            } @else {
                p { "Held until a reset. It now reads " (zone.live_state) "." }
            }
        }
        p.advice { (get_advice(zone)) }
    }
}
