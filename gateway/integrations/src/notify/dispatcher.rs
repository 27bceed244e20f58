//! Decides which notifications each recipient gets, and when.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem;
use std::time::{Duration, Instant};

use emberwatch_config::{NotifySettings, Recipient};
use emberwatch_core::{Diagnostic, DiagnosticKey, EntityKind, Fault, Hazard, State, Status, ZoneStatus};
use jiff::Timestamp;

use super::notification::{Notification, NotificationKind};

const DEFAULT_REPEAT_INTERVAL_S: u32 = 120;
/// A fault that returns within this period is flapping, and is not notified again.
const FAULT_DEDUPLICATION_PERIOD: Duration = Duration::from_secs(6 * 3600);
const MAX_LINES: usize = 10;

/// In ascending order of severity.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum AlarmLevel {
    GasWarning,
    CarbonMonoxideWarning,
    Warning,
    SmokeAlarm,
    CoAlarm,
    SmokeAndCoAlarms,
    CarbonMonoxide,
    Fire,
    FireAndCarbonMonoxide,
}

impl AlarmLevel {
    /// Returns `None` if `zone` is not in alarm.
    fn from_zone(zone: &ZoneStatus) -> Option<Self> {
        let hazards = zone.effective_hazards;
        match zone.effective_state {
            State::Critical if hazards.fire && hazards.co => Some(Self::FireAndCarbonMonoxide),
            State::Critical if hazards.fire => Some(Self::Fire),
            State::Critical => Some(Self::CarbonMonoxide),
            _ if zone.smoke_alarm && zone.co_alarm && !zone.isolated => Some(Self::SmokeAndCoAlarms),
            _ if zone.co_alarm && !zone.isolated => Some(Self::CoAlarm),
            _ if zone.smoke_alarm && !zone.isolated => Some(Self::SmokeAlarm),
            State::Warning => Some(match zone.hazard {
                Some(Hazard::Gas) => Self::GasWarning,
                Some(Hazard::Co) => Self::CarbonMonoxideWarning,
                Some(Hazard::Fire) | None => Self::Warning,
            }),
            _ => None,
        }
    }

    /// No kind of Warning supersedes another, since they call for different actions.
    fn supersedes(self, other: Self) -> bool {
        self == other || (self > other && self > Self::Warning)
    }

    fn as_str(self) -> &'static str {
        match self {
            Self::GasWarning => "Gas warning",
            Self::CarbonMonoxideWarning => "Carbon monoxide warning",
            Self::Warning => "Possible fire",
            Self::SmokeAlarm => "Smoke alarm sounding",
            Self::CoAlarm => "CO alarm sounding",
            Self::SmokeAndCoAlarms => "Smoke and CO alarms sounding",
            Self::CarbonMonoxide => "Carbon monoxide",
            Self::Fire | Self::FireAndCarbonMonoxide => "Fire",
        }
    }
}

struct ZoneAlarm<'a> {
    zone: &'a ZoneStatus,
    level: AlarmLevel,
}

/// What has been notified about a zone since it entered alarm.
#[derive(Default)]
struct NotifiedZone {
    name: String,
    levels: BTreeSet<AlarmLevel>,
}

/// The identity of a fault across all zones, which no rename changes. `zone_id` is `None` for a fault of the gateway itself.
#[derive(PartialEq, Eq, Hash)]
struct FaultId {
    zone_id: Option<String>,
    key: DiagnosticKey,
}

impl FaultId {
    fn new(fault: &Fault, zone: Option<&ZoneStatus>, status: &Status) -> Self {
        let mut fault = fault.clone();
        if let Some((kind, name)) = fault.get_entity_name_mut()
            && let Some(id) = find_entity_id(status, kind, name)
        {
            name.clone_from(id);
        }
        Self { zone_id: zone.map(|zone| zone.id.clone()), key: fault.to_key() }
    }
}

fn find_entity_id<'a>(status: &'a Status, kind: EntityKind, name: &str) -> Option<&'a String> {
    let mut nodes = status.zones.iter().flat_map(|zone| &zone.nodes);
    match kind {
        EntityKind::Zone => status.zones.iter().find(|zone| zone.name == name).map(|zone| &zone.id),
        EntityKind::Node => nodes.find(|node| node.name == name).map(|node| &node.id),
        EntityKind::Output => status.outputs.iter().find(|output| output.name == name).map(|output| &output.id),
    }
}

pub(super) struct Dispatcher<'a> {
    gateway_name: &'a str,
    settings: &'a NotifySettings,
    notified_zones_by_id: BTreeMap<String, NotifiedZone>,
    unacknowledged_since: Option<Instant>,
    /// By recipient index, when the current alarm was last notified.
    last_notified_at: Vec<Option<Instant>>,
    faults_last_seen_at: HashMap<FaultId, Instant>,
}

impl<'a> Dispatcher<'a> {
    pub fn new(gateway_name: &'a str, settings: &'a NotifySettings) -> Self {
        Self {
            gateway_name,
            settings,
            notified_zones_by_id: BTreeMap::new(),
            unacknowledged_since: None,
            last_notified_at: vec![None; settings.recipients.len()],
            faults_last_seen_at: HashMap::new(),
        }
    }

    pub fn create_notification(
        &self,
        kind: NotificationKind,
        title: String,
        message: String,
        zones: Vec<String>,
    ) -> Notification {
        Notification {
            kind,
            gateway: self.gateway_name.to_owned(),
            time: Timestamp::now(),
            title,
            message,
            zones,
            link: self.settings.link.clone(),
        }
    }

    /// Returns each notification that `status` makes due at `now`, with its recipient, and records it as sent.
    pub fn take_due_notifications(&mut self, status: &Status, now: Instant) -> Vec<(&'a Recipient, Notification)> {
        let mut notifications = self.dispatch_alarms(status, now);
        notifications.extend(self.dispatch_faults(status, now));
        notifications
    }

    fn dispatch_alarms(&mut self, status: &Status, now: Instant) -> Vec<(&'a Recipient, Notification)> {
        let to_alarm = |zone| Some(ZoneAlarm { zone, level: AlarmLevel::from_zone(zone)? });
        let mut alarms: Vec<ZoneAlarm> = status.zones.iter().filter_map(to_alarm).collect();
        alarms.sort_by_key(|alarm| Reverse(alarm.level));
        let Some(worst_alarm) = alarms.first() else { return self.dispatch_all_clear(status) };
        let has_worsened = self.update_notified_levels(&alarms);
        if status.acknowledged {
            self.unacknowledged_since = None;
        } else {
            self.unacknowledged_since.get_or_insert(now);
        }

        let notification = self.create_alarm_notification(worst_alarm, &alarms);
        let repeat_interval_s = self.settings.repeat_s.map_or(DEFAULT_REPEAT_INTERVAL_S, u32::from);
        let repeat_interval = Duration::from_secs(repeat_interval_s.into());
        let mut notifications = Vec::new();
        for (recipient, last_notified_at) in self.settings.recipients.iter().zip(&mut self.last_notified_at) {
            let escalation_delay = Duration::from_secs(recipient.escalation_delay_s.into());
            let is_escalated = self.unacknowledged_since.is_some_and(|since| now - since >= escalation_delay);
            let is_repeat_due = last_notified_at.is_none_or(|notified_at| now - notified_at >= repeat_interval);
            let receives_updates = escalation_delay.is_zero() || last_notified_at.is_some();
            if (is_escalated && is_repeat_due) || (has_worsened && receives_updates) {
                *last_notified_at = Some(now);
                notifications.push((recipient, notification.clone()));
            }
        }
        notifications
    }

    /// Returns whether any of `alarms` is new, or not superseded by a level that has been notified.
    fn update_notified_levels(&mut self, alarms: &[ZoneAlarm]) -> bool {
        let mut previous_zones = mem::take(&mut self.notified_zones_by_id);
        let mut has_worsened = false;
        for &ZoneAlarm { zone, level } in alarms {
            let mut levels = previous_zones.remove(&zone.id).unwrap_or_default().levels;
            has_worsened |= !levels.iter().any(|notified_level| notified_level.supersedes(level));
            levels.insert(level);
            self.notified_zones_by_id.insert(zone.id.clone(), NotifiedZone { name: zone.name.clone(), levels });
        }
        has_worsened
    }

    fn list_notified_zone_names(&self) -> Vec<String> {
        let mut names: Vec<String> = self.notified_zones_by_id.values().map(|zone| zone.name.clone()).collect();
        names.sort();
        names
    }

    fn create_alarm_notification(&self, worst_alarm: &ZoneAlarm, alarms: &[ZoneAlarm]) -> Notification {
        let format_line = |ZoneAlarm { zone, level }: &ZoneAlarm| {
            format!("{} in {}. {}", level.as_str(), zone.name, zone.reason).trim_end().to_owned()
        };
        let lines: Vec<String> = alarms.iter().map(format_line).collect();
        let ZoneAlarm { zone, level } = worst_alarm;
        let recommendation =
            if zone.state >= State::Warning { &zone.recommendation } else { State::Warning.get_recommendation() };
        self.create_notification(
            NotificationKind::Alarm,
            format!("{}: {}", level.as_str(), zone.name),
            format!("{}\n{recommendation}", join_lines(&lines)),
            self.list_notified_zone_names(),
        )
    }

    /// Notifies the end of the alarm to each recipient that was notified of it.
    fn dispatch_all_clear(&mut self, status: &Status) -> Vec<(&'a Recipient, Notification)> {
        self.unacknowledged_since = None;
        // An alarm that is only hushed or disabled has not ended.
        let is_still_detected = |zone: &ZoneStatus| zone.live_state >= State::Warning || zone.has_sounding_alarm();
        for zone in &status.zones {
            let Some(notified_zone) = self.notified_zones_by_id.get_mut(&zone.id) else { continue };
            if is_still_detected(zone) {
                return Vec::new();
            }
            notified_zone.name.clone_from(&zone.name);
        }
        let zones = self.list_notified_zone_names();
        self.notified_zones_by_id.clear();
        let title = "The alarm has ended".into();
        let notification = self.create_notification(NotificationKind::Clear, title, join_lines(&zones), zones);
        let mut notifications = Vec::new();
        for (recipient, last_notified_at) in self.settings.recipients.iter().zip(&mut self.last_notified_at) {
            if last_notified_at.take().is_some() {
                notifications.push((recipient, notification.clone()));
            }
        }
        notifications
    }

    /// Notifies the new faults to each recipient that has no escalation delay.
    fn dispatch_faults(&mut self, status: &Status, now: Instant) -> Vec<(&'a Recipient, Notification)> {
        self.faults_last_seen_at.retain(|_, seen_at| now - *seen_at < FAULT_DEDUPLICATION_PERIOD);
        let gateway_faults = status.faults.iter().map(|fault| (None, fault));
        let zone_faults = status.zones.iter().flat_map(|zone| zone.faults.iter().map(move |fault| (Some(zone), fault)));
        let mut lines = Vec::new();
        for (zone, fault) in gateway_faults.chain(zone_faults) {
            let id = FaultId::new(fault, zone, status);
            if self.faults_last_seen_at.insert(id, now).is_none() {
                lines.push(zone.map_or_else(|| fault.to_string(), |zone| format!("{}: {fault}", zone.name)));
            }
        }
        if lines.is_empty() {
            return Vec::new();
        }
        let title = format!("Fault at {}", self.gateway_name);
        let notification = self.create_notification(NotificationKind::Fault, title, join_lines(&lines), Vec::new());
        let recipients = self.settings.recipients.iter().filter(|recipient| recipient.escalation_delay_s == 0);
        recipients.map(|recipient| (recipient, notification.clone())).collect()
    }
}

/// Joins the first `MAX_LINES` of `lines`, followed by the count of those omitted.
fn join_lines(lines: &[String]) -> String {
    if lines.len() > MAX_LINES {
        format!("{}\nAnd {} more.", lines[..MAX_LINES].join("\n"), lines.len() - MAX_LINES)
    } else {
        lines.join("\n")
    }
}

#[cfg(test)]
mod tests {
    use emberwatch_core::Component;
    use serde_json::json;

    use super::*;

    #[test]
    fn faults_are_deduplicated_by_key_and_not_by_text() {
        let settings: NotifySettings = serde_json::from_value(json!({ "contact": [{ "name": "owner" }] })).unwrap();
        let mut dispatcher = Dispatcher::new("gateway", &settings);
        let started_at = Instant::now();
        let mut count_notifications = |component, cause: &str, elapsed| {
            let status =
                Status { faults: vec![Fault::WorkerFailed { component, cause: cause.into() }], ..Status::default() };
            dispatcher.take_due_notifications(&status, started_at + elapsed).len()
        };
        assert_eq!(count_notifications(Component::Log, "disk full", Duration::ZERO), 1);
        assert_eq!(count_notifications(Component::Log, "read-only file system", Duration::ZERO), 0);
        assert_eq!(count_notifications(Component::StateFile, "disk full", Duration::ZERO), 1);
        assert_eq!(count_notifications(Component::Log, "disk full", FAULT_DEDUPLICATION_PERIOD), 1);
    }
}
