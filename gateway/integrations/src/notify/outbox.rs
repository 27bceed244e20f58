//! Persists the notification queue. Delivery does not wait for this, so a stalled disk cannot delay an alarm.

use std::io;
use std::time::Duration;

use emberwatch_config::Recipient;
use emberwatch_core::{Component, Fault};
use tokio::sync::watch;
use tokio::time::sleep;

use super::queue::NotificationQueue;
use crate::context::Context;
use crate::host::{IntegrationEvent, OutboxStore};

const SAVE_RETRY_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
enum LoadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    InvalidJson(#[from] serde_json::Error),
    #[error("reading it caused a panic")]
    Panicked,
}

/// Adds the stored notifications of `recipients` to `queue`. An unreadable outbox is quarantined, and latches a fault.
pub(super) async fn restore_queue(
    queue: &watch::Sender<NotificationQueue>,
    recipients: &[Recipient],
    context: &Context,
) {
    let store = context.outbox_store.clone();
    let result = context.run_blocking(Component::Notifications, move || load_queue(&*store)).await;
    match result.unwrap_or(Err(LoadError::Panicked)) {
        Ok(mut stored_queue) => {
            for recipient in recipients {
                if let Some(notifications) = stored_queue.take_all(&recipient.name) {
                    queue.send_modify(|queue| queue.restore(&recipient.name, notifications));
                }
            }
        }
        Err(error) => {
            let store = context.outbox_store.clone();
            let fault = Fault::OutboxUnreadable { file_name: store.file_name(), cause: error.to_string() };
            context.run_blocking(Component::Notifications, move || store.quarantine()).await;
            context.host.send_event(IntegrationEvent::LatchedFault(fault));
        }
    }
}

/// Saves the queue after each change, and retries until the save succeeds.
pub(super) async fn save_queue_changes(mut queue_changes: watch::Receiver<NotificationQueue>, context: &Context) {
    while queue_changes.changed().await.is_ok() {
        let bytes = serde_json::to_vec(&*queue_changes.borrow_and_update()).unwrap_or_default();
        let store = context.outbox_store.clone();
        match context.run_blocking(Component::Notifications, move || store.save(&bytes)).await {
            Some(Ok(())) => context.set_fault(Component::Notifications, None),
            Some(Err(error)) => {
                queue_changes.mark_changed();
                sleep(SAVE_RETRY_INTERVAL).await;
                let fault = Fault::OutboxWriteFailed { cause: error.to_string() };
                context.set_fault(Component::Notifications, Some(fault));
            }
            None => queue_changes.mark_changed(),
        }
    }
}

fn load_queue(store: &dyn OutboxStore) -> Result<NotificationQueue, LoadError> {
    match store.load()? {
        Some(bytes) => Ok(serde_json::from_slice(&bytes)?),
        None => Ok(NotificationQueue::default()),
    }
}
