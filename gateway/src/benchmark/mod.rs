//! The benchmark behind `measure`: runs this executable as a gateway, with ptys as nodes and FIFOs as relays.
//!
//! A run has two phases of equal duration. In the first, all nodes report clean air while CPU time and memory are
//! measured. In the second, one zone after another reports heat, and the latency from reading to output is measured.

mod error;
mod gateway_process;
mod simulated_zone;

use std::io::{self, Write};
use std::net::{SocketAddr, TcpStream};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;
use emberwatch_core::{State, Status};
use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use error::BenchmarkError;
use gateway_process::GatewayProcess;
use simulated_zone::{READING_INTERVAL, Schedule, SimulatedZone};

const STARTUP_TIMEOUT: Duration = Duration::from_secs(30);
const STARTUP_POLL_INTERVAL: Duration = Duration::from_millis(2);
/// The wait after start-up for the web server to begin listening.
const WEB_STARTUP_DELAY: Duration = Duration::from_millis(500);
/// The time after the second phase within which the last output must trip.
const TRIP_TIMEOUT: Duration = Duration::from_secs(8);

#[derive(Clone, Copy)]
pub struct Workload {
    pub node_count: u16,
    pub browser_count: u16,
    pub phase_duration: Duration,
    /// Whether every write to the log blocks indefinitely.
    pub stall_log: bool,
}

impl Workload {
    /// Returns the duration of a run, excluding the gateway's start-up.
    pub fn compute_total_duration(&self) -> Duration {
        2 * self.phase_duration + TRIP_TIMEOUT
    }
}

/// The results of a run, and the schema of `measure --json`.
#[derive(Serialize)]
pub struct Measurements {
    /// The time from the start of the process to the first classified zone.
    #[serde(rename = "start_ms")]
    pub startup_ms: f64,
    pub resident_mib: f64,
    /// The CPU usage in clean air, as a percentage of one core.
    pub cpu_pct: f64,
    #[serde(rename = "median_ms")]
    pub median_latency_ms: f64,
    #[serde(rename = "p99_ms")]
    pub p99_latency_ms: f64,
    #[serde(rename = "worst_ms")]
    pub max_latency_ms: f64,
    /// The faults of the gateway itself at the end of the run, without those of its zones.
    pub faults: Vec<String>,
}

/// Measures a gateway under `workload`. SIGINT, SIGTERM or SIGHUP ends the run with an error.
pub fn run_benchmark(workload: Workload) -> Result<Measurements> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        // The signals are handled so that destructors kill the gateway process and remove its directory.
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut hangup = signal(SignalKind::hangup())?;
        let signal_name = tokio::select! {
            result = measure_gateway(workload) => return result,
            _ = interrupt.recv() => "SIGINT",
            _ = terminate.recv() => "SIGTERM",
            _ = hangup.recv() => "SIGHUP",
        };
        Err(BenchmarkError::Interrupted { signal: signal_name }.into())
    })
}

async fn measure_gateway(workload: Workload) -> Result<Measurements> {
    let directory = tempfile::Builder::new().prefix("emberwatch-measure-").tempdir()?;
    let mut zones = (0..workload.node_count)
        .map(|index| SimulatedZone::new(directory.path(), index))
        .collect::<Result<Vec<_>>>()?;
    let spawned_at = Instant::now();
    let zone_config: String = zones.iter().map(SimulatedZone::format_config).collect();
    let gateway = GatewayProcess::spawn(directory.path(), &zone_config, workload.stall_log)?;
    wait_for_first_classification(&gateway, &mut zones[0], spawned_at).await?;
    let startup_ms = to_milliseconds(spawned_at.elapsed());

    let start = Instant::now();
    let fire_phase_start = start + workload.phase_duration;
    let end = start + workload.compute_total_duration();
    let mut zone_tasks = JoinSet::new();
    for (index, zone) in (0..).zip(zones) {
        // The zones' readings are spread evenly over one interval, and their ignitions over the second phase.
        let compute_offset = |period: Duration| period * index / u32::from(workload.node_count);
        zone_tasks.spawn(zone.measure_trip_latency(Schedule {
            first_reading: start + compute_offset(READING_INTERVAL),
            ignition: fire_phase_start + compute_offset(workload.phase_duration),
            end,
        }));
    }

    sleep(WEB_STARTUP_DELAY).await;
    let mut browsers = Vec::new();
    for _ in 0..workload.browser_count {
        browsers.push(spawn_browser(gateway.find_web_address()?)?);
    }
    let cpu_pct = measure_cpu_pct(&gateway, fire_phase_start).await?;
    let resident_mib = gateway.read_resident_mib()?;

    // The faults are read while the nodes are still reporting.
    sleep_until(end - READING_INTERVAL).await;
    if browsers.iter().any(JoinHandle::is_finished) {
        return Err(BenchmarkError::BrowserDisconnected.into());
    }
    let faults = gateway.get_status()?.faults.iter().map(ToString::to_string).collect();
    let mut latencies = zone_tasks.join_all().await.into_iter().collect::<Result<Vec<Duration>>>()?;
    latencies.sort();
    Ok(Measurements {
        startup_ms,
        resident_mib,
        cpu_pct,
        median_latency_ms: to_milliseconds(get_percentile(&latencies, 50)),
        p99_latency_ms: to_milliseconds(get_percentile(&latencies, 99)),
        max_latency_ms: to_milliseconds(get_percentile(&latencies, 100)),
        faults,
    })
}

/// Sends clean-air readings from `zone` until `gateway` reports a state other than Unknown.
async fn wait_for_first_classification(
    gateway: &GatewayProcess,
    zone: &mut SimulatedZone,
    spawned_at: Instant,
) -> Result<()> {
    let has_classified_zone = |status: Status| status.zones.iter().any(|zone| zone.state != State::Unknown);
    while !gateway.get_status().is_ok_and(has_classified_zone) {
        if spawned_at.elapsed() >= STARTUP_TIMEOUT {
            let stderr = gateway.read_stderr();
            return Err(BenchmarkError::StartupTimeout { timeout: STARTUP_TIMEOUT, stderr }.into());
        }
        zone.send_clean_air_reading()?;
        sleep(STARTUP_POLL_INTERVAL).await;
    }
    Ok(())
}

/// Returns the CPU usage of `gateway` from now until `end`, as a percentage of one core.
async fn measure_cpu_pct(gateway: &GatewayProcess, end: Instant) -> Result<f64> {
    let start = Instant::now();
    let initial_cpu_time = gateway.read_cpu_time()?;
    sleep_until(end).await;
    let used_cpu_time = gateway.read_cpu_time()?.saturating_sub(initial_cpu_time);
    Ok(100.0 * used_cpu_time.div_duration_f64(start.elapsed()))
}

/// Opens the live stream of the building's page, and discards it on a thread that ends when the stream closes.
fn spawn_browser(address: SocketAddr) -> io::Result<JoinHandle<io::Result<u64>>> {
    let mut stream = TcpStream::connect(address)?;
    stream.write_all(b"GET /live?path=/ HTTP/1.0\r\nHost: localhost\r\n\r\n")?;
    thread::Builder::new().spawn(move || io::copy(&mut stream, &mut io::sink()))
}

/// Returns the nearest-rank `percentile`, from 1 to 100, of the non-empty `sorted_values`.
fn get_percentile(sorted_values: &[Duration], percentile: usize) -> Duration {
    sorted_values[(sorted_values.len() * percentile).div_ceil(100) - 1]
}

fn to_milliseconds(duration: Duration) -> f64 {
    1000.0 * duration.as_secs_f64()
}
