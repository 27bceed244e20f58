//! Failures that invalidate a benchmark run.

use std::time::Duration;

#[derive(Debug, thiserror::Error)]
pub enum BenchmarkError {
    #[error("the benchmark was interrupted by {signal}")]
    Interrupted { signal: &'static str },
    #[error("the gateway classified no zone within {timeout:?} of its start; its stderr: {stderr}")]
    StartupTimeout { timeout: Duration, stderr: String },
    #[error("the gateway printed no web address; its stderr: {stderr}")]
    WebAddressMissing { stderr: String },
    #[error("the gateway process {pid} has exited")]
    GatewayExited { pid: u32 },
    #[error("the gateway closed the live stream of a simulated browser")]
    BrowserDisconnected,
    #[error("the output of zone {zone_index} did not trip")]
    OutputNotTripped { zone_index: u16 },
    #[error("the output of zone {zone_index} tripped after {actual} hot readings, expected at least {expected}")]
    OutputTrippedEarly { zone_index: u16, expected: usize, actual: usize },
}
