//! `emberwatch measure`: runs the benchmark and prints its measurements.

use std::io::{self, Write, stdout};
use std::time::Duration;

use anyhow::Result;
use clap::value_parser;

use super::stderr::print_stderr;
use crate::benchmark::{self, Measurements, Workload};

/// Each node gives one latency, and with fewer than this the 99th percentile equals the maximum.
const MIN_NODES_FOR_P99: u16 = 100;

#[derive(clap::Args)]
pub struct MeasureArgs {
    /// Simulated nodes at 1 Hz, each with its own zone and output
    #[arg(long = "nodes", value_name = "NODES", default_value_t = 8, value_parser = value_parser!(u16).range(1..=256))]
    node_count: u16,
    /// Simulated browsers that keep the building's page open
    #[arg(
        long = "browsers",
        value_name = "BROWSERS",
        default_value_t = 0,
        value_parser = value_parser!(u16).range(0..=90)
    )]
    browser_count: u16,
    /// How long the air stays clean. The zones then catch fire one by one, over an equal period
    #[arg(long = "seconds", value_name = "SECONDS", default_value_t = 60, value_parser = value_parser!(u16).range(1..))]
    phase_duration_s: u16,
    /// Make every write to the log hang, as on a failing SD card
    #[arg(long)]
    stall_log: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn measure_performance(args: &MeasureArgs) -> Result<()> {
    let workload = Workload {
        node_count: args.node_count,
        browser_count: args.browser_count,
        phase_duration: Duration::from_secs(args.phase_duration_s.into()),
        stall_log: args.stall_log,
    };
    print_stderr(format_args!(
        "SIMULATED nodes on a second gateway, for {} s. No real port or output is used.",
        workload.compute_total_duration().as_secs()
    ));
    let measurements = benchmark::run_benchmark(workload)?;
    let mut writer = stdout().lock();
    if args.json {
        writeln!(writer, "{}", serde_json::to_string(&measurements)?)?;
    } else {
        write_measurements(&mut writer, &measurements, args.node_count)?;
    }
    Ok(())
}

fn write_measurements(writer: &mut impl Write, measurements: &Measurements, node_count: u16) -> io::Result<()> {
    writeln!(writer, "Start to first judgement    {:.0} ms", measurements.startup_ms)?;
    writeln!(writer, "Memory in clean air         {:.1} MiB resident", measurements.resident_mib)?;
    writeln!(writer, "Processor in clean air      {:.2}% of a core", measurements.cpu_pct)?;
    write!(writer, "Deciding reading to output  {:.2} ms median", measurements.median_latency_ms)?;
    if node_count >= MIN_NODES_FOR_P99 {
        write!(writer, ", {:.2} p99", measurements.p99_latency_ms)?;
    }
    writeln!(writer, ", {:.2} worst of {node_count}", measurements.max_latency_ms)?;
    for fault in &measurements.faults {
        writeln!(writer, "FAULT: {fault}")?;
    }
    Ok(())
}
