//! The tables of `evaluate` for fires that have only an ignition time.

use super::document::Report;
use super::format::{format_comparison, format_seconds, format_time_comparison};
use crate::score::events::{IgnitionMetrics, IgnitionResult};

pub(super) fn add_ignition_results(report: &mut Report, fires: &[IgnitionResult]) {
    let header = ["recording", "kind", "ignition s", "s to Warning", "s to Critical", "before ignition"];
    let format_flag = |is_set: bool| if is_set { "yes" } else { "no" };
    let rows = fires.iter().map(|fire| {
        let IgnitionResult { warning, plain_thresholds, .. } = fire;
        [
            fire.recording.clone(),
            fire.kind.clone(),
            format_seconds(fire.ignition_s),
            format_time_comparison(warning.time_to_warning_s, plain_thresholds.time_to_warning_s),
            format_seconds(fire.time_to_critical_s),
            format_comparison(
                format_flag(warning.warned_before_ignition),
                format_flag(plain_thresholds.warned_before_ignition),
            ),
        ]
    });
    report.add_table("Fires with only an ignition time", header, rows);
}

/// Adds a table with one row for each name and metrics in `named_metrics` that covers at least one fire.
pub(super) fn add_ignition_metrics<'a>(
    report: &mut Report,
    heading: &str,
    named_metrics: impl Iterator<Item = (&'a str, &'a IgnitionMetrics)>,
) {
    let header = ["", "fires", "Warning", "median s to Warning", "Critical", "median s to Critical", "before ignition"];
    let rows = named_metrics.filter(|(_, metrics)| metrics.fire_count > 0).map(|(name, metrics)| {
        let IgnitionMetrics { warning, plain_thresholds, .. } = metrics;
        [
            name.to_owned(),
            metrics.fire_count.to_string(),
            format_comparison(warning.reached_warning, plain_thresholds.reached_warning),
            format_time_comparison(warning.median_time_to_warning_s, plain_thresholds.median_time_to_warning_s),
            metrics.reached_critical.to_string(),
            format_seconds(metrics.median_time_to_critical_s),
            format_comparison(warning.warned_before_ignition, plain_thresholds.warned_before_ignition),
        ]
    });
    report.add_table(heading, header, rows);
}
