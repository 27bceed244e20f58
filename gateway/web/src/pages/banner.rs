//! The banner at the top of every page: the headline, the alarm buttons, the faults and the active overrides.

use emberwatch_auth::Role;
use emberwatch_core::{Override, State, Status};
use maud::{Markup, html};

use super::actions::Action;
use super::headline::{Headline, build_headline};
use super::tone::Tone;
use super::widgets::{has_co_hazard, render_icon, render_zone_link};
use crate::http::RequestContext;

/// Further faults or overrides are collapsed.
const MAX_VISIBLE_ITEMS: usize = 4;

/// The banner is large if `is_large`, and always during an alarm.
pub(super) fn render_banner(context: &RequestContext, status: &Status, is_large: bool) -> Markup {
    let headline = build_headline(status, &context.locale);
    let is_in_alarm = status.is_in_alarm();
    let is_silenced = !context.is_site_view && status.overrides.iter().any(|active| active.target == Override::Silence);
    let sound = (is_in_alarm && !is_silenced).then_some(headline.tone);
    let buttons = html! {
        @if context.is_site_view {
            @if is_in_alarm { .buttons { small { "Silence and reset on that gateway's own page." } } }
        } @else if context.has_role(Role::Operator) {
            (render_operator_buttons(context, status, is_silenced))
        } @else if is_in_alarm {
            .buttons { a.button href="/account" { "Log in to act" } }
        }
    };
    html! {
        @if status.simulated { p #simulated { "Simulated building: nothing is real." } }
        (render_headline(&headline, is_large || is_in_alarm, sound, buttons))
        (render_faults(context, status))
        (render_overrides(context, status))
    }
}

pub(super) fn render_disconnected_banner() -> Markup {
    let detail = "This page cannot tell whether all is well. Check the gateway's power and the network.";
    render_headline(&Headline::new(Tone::Disconnected, "Lost the gateway", detail), true, Some(Tone::Fault), html! {})
}

/// `sound` selects the pattern that sound.js plays.
fn render_headline(headline: &Headline, is_large: bool, sound: Option<Tone>, buttons: Markup) -> Markup {
    let Headline { tone, icon, title, details } = headline;
    let sound = sound.map_or("", Tone::as_str);
    html! {
        section #banner .large[is_large] data-tone=(tone) data-sound=(sound) aria-label="How things stand" {
            (render_icon(icon))
            div {
                p #headline role="alert" { (title) }
                @for detail in details { p { (detail) } }
            }
            (buttons)
            // A copy of the headline that stays visible when the page is scrolled.
            @if matches!(tone, Tone::Critical | Tone::Warning | Tone::Disconnected) {
                a #sticky-headline href="#" tabindex="-1" aria-hidden="true" { (title) }
            }
        }
    }
}

fn render_operator_buttons(context: &RequestContext, status: &Status, is_silenced: bool) -> Markup {
    let is_in_alarm = status.is_in_alarm();
    let can_silence = !is_silenced
        && status.zones.iter().any(|zone| zone.state >= State::Warning && Tone::from_zone(zone) != Tone::Off);
    let can_reset = status.zones.iter().any(|zone| zone.latched) || status.awaits_reset;
    let hushable_zones: Vec<_> = status
        .zones
        .iter()
        .filter(|zone| Tone::from_zone(zone) == Tone::Warning && zone.state == State::Warning && !zone.latched)
        .filter(|zone| !has_co_hazard(zone))
        .collect();
    html! {
        @if is_in_alarm || is_silenced || can_reset || hushable_zones.len() == 1 {
            .buttons {
                @if can_silence {
                    (Action::silence_sounders().render_button(context, ""))
                } @else if is_silenced {
                    // A placeholder, so that a second tap does not hit the next button.
                    button disabled { "Silenced" }
                }
                @if let [zone] = hushable_zones[..] {
                    (Action::hush_zone(&zone.name).with_label(format!("Hush {}", zone.name)).render_button(context, ""))
                }
                @if is_in_alarm && !can_silence && !status.acknowledged {
                    (Action::acknowledge_alarms().render_button(context, ""))
                }
                @if can_reset { (Action::reset_zone(None).render_button(context, "")) }
                @if can_silence {
                    small { "Silence stops the sounders for up to 10 minutes, and the messages. The alarm stays on." }
                }
            }
        }
    }
}

fn render_faults(context: &RequestContext, status: &Status) -> Markup {
    let render_item = |text: Markup| {
        html! { li data-tone=(Tone::Fault) { (render_icon(Tone::Fault.as_str())) span { b { "Fault. " } (text) } } }
    };
    let mut items: Vec<Markup> = status.faults.iter().map(|fault| render_item(html! { (fault) })).collect();
    for zone in &status.zones {
        for fault in &zone.faults {
            items.push(render_item(html! { (render_zone_link(context, &zone.name)) ": " (fault) }));
        }
    }
    render_collapsible_list("faults", "fault", &items)
}

fn render_overrides(context: &RequestContext, status: &Status) -> Markup {
    let mut items = Vec::new();
    for active in &status.overrides {
        items.push(html! {
            li data-tone=(Tone::Off) {
                (render_icon(Tone::Off.as_str()))
                span { (active.text) }
                (Action::end_override(&active.target).render_button(context, &active.target.to_string()))
            }
        });
    }
    render_collapsible_list("overrides", "thing held back", &items)
}

fn render_collapsible_list(id: &str, item_noun: &str, items: &[Markup]) -> Markup {
    let (visible_items, collapsed_items) = items.split_at(items.len().min(MAX_VISIBLE_ITEMS));
    html! {
        @if !visible_items.is_empty() { ul.conditions id=(id) { @for item in visible_items { (item) } } }
        @if !collapsed_items.is_empty() {
            details.more id={ "more-" (id) } {
                summary { (collapsed_items.len()) " more: show every " (item_noun) }
                ul.conditions { @for item in collapsed_items { (item) } }
            }
        }
    }
}
