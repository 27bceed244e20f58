//! Notifications by ntfy and webhook. The dispatcher adds them to a queue, which one task per recipient delivers and
//! another saves to the outbox.

mod delivery;
mod dispatcher;
mod notification;
mod notifier;
mod outbox;
mod queue;

pub(crate) use notifier::run_notifier;
pub use notifier::send_test_notification;
