//! Runs the dispatcher, the deliveries and the outbox.

use std::sync::LazyLock;
use std::time::Instant;

use emberwatch_config::NotifySettings;
use emberwatch_core::Component;
use futures_util::future::join_all;
use tokio::sync::watch;

use super::delivery::{deliver_queue, send_notification};
use super::dispatcher::Dispatcher;
use super::notification::NotificationKind;
use super::outbox::{restore_queue, save_queue_changes};
use super::queue::NotificationQueue;
use crate::context::Context;
use crate::http::DeliveryError;
use crate::tls::SYSTEM_ROOT_CERTIFICATES;

/// Runs until it is cancelled. Each part restarts separately after a panic, so the queue survives it.
pub(crate) async fn run_notifier(gateway_name: &str, settings: &NotifySettings, context: &Context) {
    const COMPONENT: Component = Component::Notifications;
    let queue = &watch::Sender::new(NotificationQueue::default());
    let preload_certificates = context.run_blocking(COMPONENT, || LazyLock::force(&SYSTEM_ROOT_CERTIFICATES));
    let persist = async {
        let queue_changes = queue.subscribe();
        restore_queue(queue, &settings.recipients, context).await;
        context.restart_on_panic(COMPONENT, || save_queue_changes(queue_changes.clone(), context)).await;
    };
    let deliveries = settings
        .recipients
        .iter()
        .map(|recipient| context.restart_on_panic(COMPONENT, move || deliver_queue(recipient, queue, context)));
    let dispatch =
        context.restart_on_panic(COMPONENT, || dispatch_status_changes(gateway_name, settings, queue, context));
    tokio::join!(biased; preload_certificates, persist, join_all(deliveries), dispatch);
}

/// Sends one test notification to each recipient, bypassing the queue. The results are in the recipients' order.
pub fn send_test_notification(gateway_name: &str, settings: &NotifySettings) -> Vec<Result<(), DeliveryError>> {
    let notification = Dispatcher::new(gateway_name, settings).create_notification(
        NotificationKind::Test,
        format!("Test from {gateway_name}"),
        "This is only a test. An alarm would reach you like this.".into(),
        Vec::new(),
    );
    settings.recipients.iter().map(|recipient| send_notification(recipient, &notification)).collect()
}

async fn dispatch_status_changes(
    gateway_name: &str,
    settings: &NotifySettings,
    queue: &watch::Sender<NotificationQueue>,
    context: &Context,
) {
    let mut dispatcher = Dispatcher::new(gateway_name, settings);
    let mut snapshots = context.snapshots.subscribe();
    while snapshots.changed().await.is_ok() {
        let Some(status) = context.get_fresh_status() else { continue };
        for (recipient, notification) in dispatcher.take_due_notifications(&status, Instant::now()) {
            queue.send_modify(|queue| queue.enqueue(&recipient.name, notification));
        }
    }
}
