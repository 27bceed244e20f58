//! The part of the report of `evaluate` that `--events` adds.

use emberwatch_core::{Profile, State};

use super::document::{Block, Report};
use super::format::{format_comparison, format_number, format_seconds};
use crate::score::simulated_events::{DrawCounts, FireDelayResult, SimulatedEvents, StateResult};

/// Adds the tables of `results` to `report`, before its charts.
pub fn add_simulated_events(report: &mut Report, results: &SimulatedEvents) {
    let first_chart_index = report.blocks.iter().position(|block| matches!(block, Block::Charts { .. }));
    let charts = report.blocks.split_off(first_chart_index.unwrap_or(report.blocks.len()));
    add_state_results(report, results);
    add_required_responses(report, results);
    add_fire_delays(report, &results.fire_delay_results);
    report.blocks.extend(charts);
}

fn add_state_results(report: &mut Report, results: &SimulatedEvents) {
    let format_within = |counts: &DrawCounts| {
        let format_count = |count| format_share(count, results.draw_count);
        match counts.within_allowed_state.zip(counts.plain_thresholds.within_allowed_state) {
            Some((count, threshold_count)) => format_comparison(format_count(count), format_count(threshold_count)),
            None => "-".into(),
        }
    };
    let header = ["event", "profile", "allowed", "within, no ceiling", "Criticals", "within, ceiling", "Criticals"];
    let rows = results.state_results.iter().map(|result| {
        [
            result.event.to_owned(),
            format_profile(result.profile),
            result.allowed_state.map_or("-", State::name).to_owned(),
            format_within(&result.unlimited_counter),
            result.unlimited_counter.count_reaching(State::Critical).to_string(),
            format_within(&result.counter_with_ceiling),
            result.counter_with_ceiling.count_reaching(State::Critical).to_string(),
        ]
    });
    let heading = format!("Simulated everyday events (draws of each: {}; seed: {})", results.draw_count, results.seed);
    report.add_table(&heading, header, rows);
    report.add_text("These events are simulated from estimated ranges. Plain thresholds are in brackets.");
    report.add_text("Each draw is measured by a particle counter without a ceiling, and by one with a ceiling.");
}

/// Adds a row for each event that must have a certain hazard, and for each that must reach Warning by a deadline.
fn add_required_responses(report: &mut Report, results: &SimulatedEvents) {
    let format_row = |result: &StateResult| {
        let requirement = match result.deadline_s {
            Some(deadline_s) => format!("Warning within {deadline_s} s"),
            None => "a Warning is a CO hazard".into(),
        };
        let format_counts = |counts: &DrawCounts| {
            let in_time = counts.warned_before_deadline.map(|count| format_share(count, results.draw_count));
            let warning_count = counts.count_reaching(State::Warning);
            in_time.or(counts.warned_as_co_hazard.map(|count| format!("{count} of {warning_count}")))
        };
        Some([
            result.event.to_owned(),
            format_profile(result.profile),
            requirement,
            format_counts(&result.unlimited_counter)?,
            format_counts(&result.counter_with_ceiling)?,
        ])
    };
    let header = ["event", "profile", "requirement", "no ceiling", "ceiling"];
    report.add_table(
        "Required responses to simulated events",
        header,
        results.state_results.iter().filter_map(format_row),
    );
}

fn add_fire_delays(report: &mut Report, results: &[FireDelayResult]) {
    let header = ["event", "profile", "time to", "fires", "already raised", "not found", "median delay s", "longest s"];
    let rows = results.iter().map(|result| {
        [
            result.event.to_owned(),
            format_profile(result.profile),
            result.compared_state.name().to_owned(),
            result.fire_count.to_string(),
            result.raised_before_ignition.to_string(),
            result.not_found.to_string(),
            format_seconds(result.median_delay_s),
            result.max_delay_s.map_or("-".into(), format_seconds),
        ]
    });
    report.add_table("Fires that start during a simulated event, against clean air without a profile", header, rows);
}

fn format_profile(profile: Option<Profile>) -> String {
    profile.map_or("-", Profile::name).to_owned()
}

/// Rounds down, so that 100% means every draw.
fn format_share(count: usize, draw_count: u32) -> String {
    format!("{}%", format_number((100.0 * count as f64 / f64::from(draw_count)).floor(), 0))
}
