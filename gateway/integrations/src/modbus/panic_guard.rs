//! Detects panics in the per-connection tasks, whose join handles tokio-modbus discards.

use std::sync::Arc;
use std::thread;

use tokio::sync::Notify;

/// Notifies its listener if the task that owns it panics.
pub(super) struct PanicGuard(pub Arc<Notify>);

impl Drop for PanicGuard {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn notifies_only_when_its_task_panics() {
        for should_panic in [false, true] {
            let task_panicked = Arc::new(Notify::new());
            let guard = PanicGuard(task_panicked.clone());
            let task = tokio::spawn(async move {
                let _guard = guard;
                tokio::task::yield_now().await;
                assert!(!should_panic, "deliberate panic");
            });
            assert_eq!(task.await.is_err(), should_panic);
            assert_eq!(task_panicked.notified().now_or_never().is_some(), should_panic);
        }
    }
}
