//! A periodic HTTP request that tells an external monitor that the gateway runs and monitors at least one zone.

use std::time::Duration;

use emberwatch_config::PingSettings;
use emberwatch_core::{Component, Fault, State, ZoneStatus};
use tokio::time::sleep;

use crate::context::Context;
use crate::http::send_get_request;
use crate::retry::{MIN_FAILURES_FOR_FAULT, compute_retry_delay};

const DEFAULT_INTERVAL_S: u32 = 60;
/// How often the status is checked while no zone is monitored.
const STATUS_POLL_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) async fn send_pings(settings: &PingSettings, context: &Context) {
    let interval = Duration::from_secs(settings.interval_s.map_or(DEFAULT_INTERVAL_S, u32::from).into());
    let mut failure_count = 0;
    loop {
        if !context.get_fresh_status().is_some_and(|status| status.zones.iter().any(is_monitored)) {
            sleep(STATUS_POLL_INTERVAL).await;
            continue;
        }
        let url = settings.url.clone();
        match context.run_blocking(Component::Ping, move || send_get_request(&url)).await {
            Some(Ok(())) => {
                failure_count = 0;
                context.set_fault(Component::Ping, None);
                sleep(interval).await;
            }
            Some(Err(error)) => {
                failure_count += 1;
                if failure_count >= MIN_FAILURES_FOR_FAULT {
                    context.set_fault(Component::Ping, Some(Fault::PingFailed { cause: error.to_string() }));
                }
                // The first retry comes after 4 s.
                sleep(compute_retry_delay(failure_count + 2, interval)).await;
            }
            None => {}
        }
    }
}

fn is_monitored(zone: &ZoneStatus) -> bool {
    zone.live_state != State::Unknown && !zone.isolated
}
