//! Streams the status as server-sent events. A slow client skips to the newest status, so nothing is queued for it.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use emberwatch_auth::Role;
use emberwatch_core::{Snapshot, Status};
use futures_util::stream;
use tokio::sync::watch;
use warp::reply::Response;
use warp::{Reply, sse};

use super::context::RequestContext;

/// Changes within this interval are merged into one event.
const MIN_EVENT_INTERVAL: Duration = Duration::from_millis(50);
const RECONNECT_INTERVAL: Duration = Duration::from_secs(1);

struct Subscription<Render> {
    context: RequestContext,
    snapshots: watch::Receiver<Snapshot>,
    render: Render,
    next_delay: Duration,
}

impl<Render: FnMut(&RequestContext, &Status) -> Option<String>> Subscription<Render> {
    async fn wait_for_event(&mut self) -> Option<sse::Event> {
        tokio::time::sleep(self.next_delay).await;
        self.next_delay = MIN_EVENT_INTERVAL;
        self.snapshots.changed().await.ok()?;
        let status = self.snapshots.borrow_and_update().get_fresh_status(Instant::now()).ok()?;
        self.context.authenticate_user();
        self.context.require_role(Role::Viewer).ok()?;
        let data = (self.render)(&self.context, &status)?;
        Some(sse::Event::default().retry(RECONNECT_INTERVAL).data(data))
    }
}

/// Sends the result of `render` for each new status. The stream ends when the client's session or token is no longer
/// valid, the status is outdated, or `render` returns `None`.
pub(crate) fn stream_status(
    context: &RequestContext,
    render: impl FnMut(&RequestContext, &Status) -> Option<String> + Send + Sync + 'static,
) -> Response {
    let mut snapshots = context.app.snapshots.clone();
    snapshots.mark_changed();
    let subscription = Subscription { context: context.clone(), snapshots, render, next_delay: Duration::ZERO };
    let events = stream::unfold(subscription, |mut subscription| async move {
        let event = subscription.wait_for_event().await?;
        Some((Ok::<_, Infallible>(event), subscription))
    });
    sse::reply(events).into_response()
}
