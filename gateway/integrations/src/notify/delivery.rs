//! Sends notifications to one recipient, with retries.

use std::time::Duration;

use emberwatch_config::{Recipient, Secret};
use emberwatch_core::{Component, Fault};
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::timeout;

use super::notification::{Notification, NotificationKind};
use super::queue::NotificationQueue;
use crate::context::Context;
use crate::http::{DeliveryError, post_json};
use crate::retry::{MIN_FAILURES_FOR_FAULT, compute_retry_delay};

const MAX_ALARM_RETRY_DELAY: Duration = Duration::from_secs(10);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(120);
/// After this many consecutive panics the notification is discarded, so that it cannot block the queue.
const MAX_PANICS_PER_NOTIFICATION: u32 = 3;
const NTFY_URGENT_PRIORITY: u8 = 5;
const NTFY_DEFAULT_PRIORITY: u8 = 3;

/// Sends the notifications of `recipient` in queue order, and removes each once its server has accepted it.
pub(super) async fn deliver_queue(recipient: &Recipient, queue: &watch::Sender<NotificationQueue>, context: &Context) {
    let name = &recipient.name;
    let mut queue_changes = queue.subscribe();
    let mut failure_count = 0;
    let mut panic_count = 0;
    let mut previous_notification = None;
    while let Some(notification) = wait_for_notification(&mut queue_changes, name).await {
        if previous_notification.as_ref() != Some(&notification) {
            previous_notification = Some(notification.clone());
            panic_count = 0;
        }
        match send_in_background(recipient.clone(), notification.clone(), context).await {
            Some(Ok(())) => {
                failure_count = 0;
                context.set_recipient_fault(name, None);
                queue.send_modify(|queue| queue.remove(name, &notification));
            }
            Some(Err(error)) => {
                failure_count += 1;
                if failure_count >= MIN_FAILURES_FOR_FAULT {
                    let fault = Fault::NotificationFailed { recipient: name.clone(), cause: error.to_string() };
                    context.set_recipient_fault(name, Some(fault));
                }
                let is_alarm = notification.kind == NotificationKind::Alarm;
                let max_delay = if is_alarm { MAX_ALARM_RETRY_DELAY } else { MAX_RETRY_DELAY };
                // A new alarm goes to the front of the queue, which ends the delay.
                let front_changed = queue_changes.wait_for(|queue| queue.peek(name) != Some(&notification));
                timeout(compute_retry_delay(failure_count, max_delay), front_changed).await.ok();
            }
            None => {
                panic_count += 1;
                if panic_count >= MAX_PANICS_PER_NOTIFICATION {
                    let title = notification.title.as_str();
                    tracing::error!(recipient = name, title, "A notification was discarded after {panic_count} panics");
                    queue.send_modify(|queue| queue.remove(name, &notification));
                }
            }
        }
    }
}

/// Makes one blocking request to the ntfy topic or the webhook of `recipient`.
pub(super) fn send_notification(recipient: &Recipient, notification: &Notification) -> Result<(), DeliveryError> {
    let token = recipient.token.as_ref();
    match recipient.ntfy.as_ref().and_then(Secret::split_ntfy_url) {
        Some((server, topic)) => post_json(server, token, &build_ntfy_body(topic, notification)),
        None => post_json(recipient.webhook.as_ref().map_or("", Secret::expose), token, &json!(notification)),
    }
}

async fn wait_for_notification(
    queue_changes: &mut watch::Receiver<NotificationQueue>,
    recipient_name: &str,
) -> Option<Notification> {
    let queue = queue_changes.wait_for(|queue| queue.peek(recipient_name).is_some()).await.ok()?;
    queue.peek(recipient_name).cloned()
}

/// Returns `None` if the request panicked.
async fn send_in_background(
    recipient: Recipient,
    notification: Notification,
    context: &Context,
) -> Option<Result<(), DeliveryError>> {
    context.run_blocking(Component::Notifications, move || send_notification(&recipient, &notification)).await
}

/// Uses ntfy's JSON format, so that no zone or gateway name has to go into an HTTP header.
fn build_ntfy_body(topic: &str, notification: &Notification) -> Value {
    let is_alarm = notification.kind == NotificationKind::Alarm;
    let local_time = notification.time.to_zoned_datetime(TimeZone::system());
    let text = format!("{}\n{}, {}", notification.message, notification.gateway, local_time.strftime("%-d %b %H:%M"));
    json!({
        "topic": topic,
        "title": notification.title,
        "message": text,
        "priority": if is_alarm { NTFY_URGENT_PRIORITY } else { NTFY_DEFAULT_PRIORITY },
        "click": notification.link,
    })
}
