//! The notifications that have not been delivered yet.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::notification::{Notification, NotificationKind};

const MAX_PENDING_PER_RECIPIENT: usize = 100;

/// The pending notifications by recipient name, in delivery order. This is the stored format of the outbox.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct NotificationQueue(BTreeMap<String, Vec<Notification>>);

impl NotificationQueue {
    /// Adds an alarm at the front, and any other `notification` at the back. Above the limit, the oldest fault or
    /// else the oldest missed alarm is dropped.
    pub fn enqueue(&mut self, recipient: &str, notification: Notification) {
        let pending = self.0.entry(recipient.into()).or_default();
        if notification.kind == NotificationKind::Alarm {
            mark_ended_alarms_as_missed(pending);
            // The new alarm supersedes any earlier one, and an all-clear must not be delivered after it.
            pending.retain(|queued| !matches!(queued.kind, NotificationKind::Alarm | NotificationKind::Clear));
            pending.insert(0, notification);
        } else {
            pending.push(notification);
        }
        if pending.len() > MAX_PENDING_PER_RECIPIENT {
            let find_oldest = |kind| pending.iter().position(|queued| queued.kind == kind);
            if let Some(index) = find_oldest(NotificationKind::Fault).or(find_oldest(NotificationKind::Missed)) {
                pending.remove(index);
            }
        }
    }

    /// Puts the notifications `stored` before a restart ahead of the pending ones, except for a pending alarm.
    pub fn restore(&mut self, recipient: &str, stored: Vec<Notification>) {
        for notification in self.0.insert(recipient.into(), stored).unwrap_or_default() {
            self.enqueue(recipient, notification);
        }
    }

    pub fn peek(&self, recipient: &str) -> Option<&Notification> {
        self.0.get(recipient)?.first()
    }

    pub fn remove(&mut self, recipient: &str, notification: &Notification) {
        if let Some(pending) = self.0.get_mut(recipient) {
            pending.retain(|queued| queued != notification);
        }
    }

    pub fn take_all(&mut self, recipient: &str) -> Option<Vec<Notification>> {
        self.0.remove(recipient)
    }
}

/// Turns each alarm in `pending` into a missed alarm if its all-clear is pending too.
fn mark_ended_alarms_as_missed(pending: &mut [Notification]) {
    if !pending.iter().any(|queued| queued.kind == NotificationKind::Clear) {
        return;
    }
    for alarm in pending.iter_mut().filter(|queued| queued.kind == NotificationKind::Alarm) {
        alarm.kind = NotificationKind::Missed;
        alarm.title = format!("Earlier, and over: {}", alarm.title);
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    fn create_notification(kind: NotificationKind, title: &str) -> Notification {
        Notification {
            kind,
            gateway: String::new(),
            time: Timestamp::default(),
            title: title.into(),
            message: String::new(),
            zones: Vec::new(),
            link: None,
        }
    }

    #[test]
    fn undelivered_alarm_that_ended_is_kept_as_missed_behind_the_next_alarm() {
        let mut queue = NotificationQueue::default();
        queue.enqueue("a", create_notification(NotificationKind::Alarm, "Warning"));
        queue.enqueue("a", create_notification(NotificationKind::Alarm, "Fire"));
        queue.enqueue("a", create_notification(NotificationKind::Clear, "Ended"));
        queue.enqueue("a", create_notification(NotificationKind::Alarm, "New"));
        let titles: Vec<_> = queue.0["a"].iter().map(|notification| &notification.title).collect();
        assert_eq!(titles, ["New", "Earlier, and over: Fire"]);
    }
}
