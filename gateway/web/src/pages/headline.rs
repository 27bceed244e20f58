//! Summarizes the status as the banner's headline and explanation.

use emberwatch_core::Hazard::{self, Co, Fire, Gas};
use emberwatch_core::{Override, State, Status, ZoneStatus};

use super::tone::Tone;
use super::widgets::{format_count, get_advice, has_cleared, select_icon};
use crate::locale::Locale;

const MAX_NAMED_ZONES: usize = 3;

pub(super) struct Headline {
    pub tone: Tone,
    /// The name of a symbol in symbols.svg.
    pub icon: &'static str,
    pub title: String,
    pub details: Vec<String>,
}

impl Headline {
    pub fn new(tone: Tone, title: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { tone, icon: tone.as_str(), title: title.into(), details: vec![detail.into()] }
    }
}

/// The zones that have one kind of alarm.
struct AlarmGroup<'a> {
    tone: Tone,
    hazard: Option<Hazard>,
    label: &'static str,
    zones: Vec<&'a ZoneStatus>,
}

impl AlarmGroup<'_> {
    fn format_title(&self) -> String {
        format!("{}: {}", self.label, format_zone_names(&self.zones))
    }
}

pub(super) fn build_headline(status: &Status, locale: &Locale) -> Headline {
    if let [primary, others @ ..] = &find_alarms(status)[..] {
        let mut details = explain_alarm(primary, locale);
        details.extend(others.iter().map(|group| format!("{}.", group.format_title())));
        let icon = select_icon(primary.tone, primary.hazard);
        return Headline { tone: primary.tone, icon, title: primary.format_title(), details };
    }
    let mut headline = build_no_alarm_headline(status, locale);
    if !status.zones.is_empty() && !status.outputs.iter().any(|output| output.trigger.is_alarm()) {
        headline.details.push("No output is set up, so an alarm switches nothing.".into());
    }
    headline
}

/// Returns the groups that have at least one zone, most urgent first.
fn find_alarms(status: &Status) -> Vec<AlarmGroup<'_>> {
    let build_group = |tone, hazard, label, is_member: &dyn Fn(&ZoneStatus) -> bool| AlarmGroup {
        tone,
        hazard,
        label,
        zones: status.zones.iter().filter(|zone| is_member(zone)).collect(),
    };
    // A peer with release 0.1.0 names no hazard.
    let build_hazard_group = |tone, hazard, label, is_member: &dyn Fn(&ZoneStatus) -> bool| {
        build_group(tone, Some(hazard), label, &|zone| is_member(zone) && zone.hazard.unwrap_or(Fire) == hazard)
    };
    let is_critical = |zone: &ZoneStatus| Tone::from_zone(zone) == Tone::Critical;
    let is_in_test = |zone: &ZoneStatus| {
        status.overrides.iter().any(|active| active.target == Override::Test { zone: zone.name.clone() })
    };
    let is_warning = |zone: &ZoneStatus| Tone::from_zone(zone) == Tone::Warning && zone.state == State::Warning;
    let is_disabled_in_alarm = |zone: &ZoneStatus| {
        Tone::from_zone(zone) == Tone::Off && zone.live_state >= State::Warning && !is_in_test(zone)
    };
    let is_uncleared = |zone: &ZoneStatus| is_critical(zone) && !has_cleared(zone);
    let is_cleared = |zone: &ZoneStatus| is_critical(zone) && has_cleared(zone);
    let is_watch = |zone: &ZoneStatus| zone.state == State::Watch && !zone.isolated;
    let mut groups = vec![
        build_group(Tone::Critical, Some(Fire), "Fire", &|zone| is_uncleared(zone) && zone.hazards.fire),
        build_group(Tone::Critical, Some(Co), "Carbon monoxide", &|zone| is_uncleared(zone) && zone.hazards.co),
        build_group(Tone::Warning, None, "Smoke alarm sounding", &|zone| zone.smoke_alarm),
        build_group(Tone::Warning, Some(Co), "CO alarm sounding", &|zone| zone.co_alarm),
        build_hazard_group(Tone::Warning, Fire, "Possible fire", &is_warning),
        build_hazard_group(Tone::Warning, Co, "Carbon monoxide", &is_warning),
        build_hazard_group(Tone::Warning, Gas, "Gas", &is_warning),
        build_hazard_group(Tone::Warning, Fire, "Switched off, but reads like a fire", &is_disabled_in_alarm),
        build_hazard_group(Tone::Warning, Co, "Switched off, but reads carbon monoxide", &is_disabled_in_alarm),
        build_hazard_group(Tone::Warning, Gas, "Switched off, but reads gas", &is_disabled_in_alarm),
        build_hazard_group(Tone::Critical, Fire, "Alarm not yet reset", &is_cleared),
        build_hazard_group(Tone::Critical, Co, "CO alarm not yet reset", &is_cleared),
        build_hazard_group(Tone::Watch, Co, "Carbon monoxide", &is_watch),
        build_group(Tone::Watch, None, "Hushed, and still raised", &|zone| {
            is_watch(zone) && zone.state < zone.live_state
        }),
    ];
    groups.retain(|group| !group.zones.is_empty());
    groups
}

/// Returns the advice and the reason for the first zone of `group`.
fn explain_alarm(group: &AlarmGroup, locale: &Locale) -> Vec<String> {
    let zone = group.zones[0];
    let advice = get_advice(zone).to_owned();
    let reason = locale.format_reason(&zone.reason);
    let prefix = if group.zones.len() > 1 { format!("{}: ", zone.name) } else { String::new() };
    match zone.state {
        State::Critical if has_cleared(zone) => vec![
            "The sensors read normal again. Check the room, then reset.".into(),
            format!("{prefix}It was: {reason}."),
        ],
        State::Normal if has_cleared(zone) => vec![advice, "The gateway's own sensors do not see a fire.".into()],
        State::Normal | State::Unknown => vec![advice, "The gateway's own sensors cannot tell.".into()],
        _ => vec![advice, format!("{prefix}{reason}.")],
    }
}

fn build_no_alarm_headline(status: &Status, locale: &Locale) -> Headline {
    let faulty_zones: Vec<_> = status.zones.iter().filter(|zone| !zone.faults.is_empty()).collect();
    let watch_zones: Vec<_> = status.zones.iter().filter(|zone| Tone::from_zone(zone) == Tone::Watch).collect();
    let is_partly_disabled = status.overrides.iter().any(|active| {
        matches!(active.target, Override::Test { .. } | Override::DisabledZone { .. } | Override::DisabledOutput { .. })
    });
    if !faulty_zones.is_empty() {
        let title = format!("Not fully watched: {}", format_zone_names(&faulty_zones));
        Headline::new(Tone::Fault, title, "A fire there could be missed until this is put right.")
    } else if status.zones.is_empty() {
        Headline::new(Tone::Fault, "Nothing is being watched yet", "Add a node under Set-up.")
    } else if !status.faults.is_empty() {
        Headline::new(Tone::Fault, "A gateway needs attention", "The zones are still being watched.")
    } else if let Some(zone) = watch_zones.first() {
        let is_gas_only = watch_zones.iter().all(|zone| zone.hazard == Some(Gas));
        let label = if is_gas_only { "Gas" } else { "Keep an eye on" };
        let title = format!("{label}: {}", format_zone_names(&watch_zones));
        let detail = format!("{}. {}", locale.format_reason(&zone.reason), zone.recommendation);
        Headline {
            icon: select_icon(Tone::Watch, is_gas_only.then_some(Gas)),
            ..Headline::new(Tone::Watch, title, detail)
        }
    } else if is_partly_disabled {
        Headline::new(Tone::Off, "Partly switched off", "What is listed below would not raise the alarm.")
    } else if status.zones.iter().any(|zone| zone.state == State::Unknown) {
        Headline::new(Tone::Unknown, "Starting up", "Waiting for the sensors' first readings.")
    } else {
        Headline::new(Tone::Normal, "All is well", format!("Watching {}.", format_count(status.zones.len(), "zone")))
    }
}

fn format_zone_names(zones: &[&ZoneStatus]) -> String {
    let names = zones.iter().take(MAX_NAMED_ZONES).map(|zone| zone.name.as_str()).collect::<Vec<_>>().join(", ");
    match zones.len().saturating_sub(MAX_NAMED_ZONES) {
        0 => names,
        unnamed_count => format!("{names} and {unnamed_count} more"),
    }
}
