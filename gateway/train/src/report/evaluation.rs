//! The report of `evaluate`.

use emberwatch_core::State;

use super::document::Report;
use super::evaluation_charts::{build_curve_charts, build_fire_chart};
use super::format::{format_comparison, format_number, format_percent, format_seconds, format_time_comparison};
use super::ignition::{add_ignition_metrics, add_ignition_results};
use crate::score::events::{EventMetrics, FalseAlarmMetrics, FalseWarning, FireResult, LeadMetrics};
use crate::score::{Evaluation, RowMetrics, StressResult, plain_thresholds};

const MAX_LISTED_FALSE_WARNINGS: usize = 20;

pub fn build_report(evaluation: &Evaluation) -> Report {
    let mut report = Report::new("Emberwatch evaluation");
    report.add_text(&evaluation.description);
    report.add_text("Each figure in brackets is that of plain thresholds on the same recordings.");
    report.add_text(plain_thresholds::describe_rule());
    add_fire_results(&mut report, &evaluation.events.fires);
    add_lead_metrics(&mut report, &evaluation.events);
    add_ignition_results(&mut report, &evaluation.events.ignition_only_fires);
    let ignition_rows = list_kind_rows(&evaluation.events, |metrics| metrics.ignition_only.fire_count);
    let ignition_rows = ignition_rows.into_iter().map(|(kind, metrics)| (kind, &metrics.ignition_only));
    add_ignition_metrics(&mut report, "Time from ignition", ignition_rows);
    add_false_alarm_metrics(&mut report, &evaluation.events);
    add_false_warnings(&mut report, &evaluation.events.false_warnings);

    let mut named_metrics = Vec::new();
    if let Some(metrics) = &evaluation.horizon_metrics {
        named_metrics.push((format!("fires, alarm within {} s", evaluation.horizon_s), metrics.clone()));
    }
    if let Some(metrics) = &evaluation.training_target_metrics {
        named_metrics.push(("all, as in training".to_owned(), metrics.clone()));
    }
    add_row_metrics(&mut report, "Second by second, where the model had a sensor to judge", &named_metrics);
    add_stress_results(&mut report, "With fewer sensors", &evaluation.sensor_subset_results);
    add_stress_results(&mut report, "The fires, varied", &evaluation.transform_results);

    for (name, metrics) in &named_metrics {
        report.add_charts(&format!("Curves: {name}"), build_curve_charts(metrics));
    }
    report.add_charts(
        "Each fire: risk over Watch (yellow), Warning (orange) and Critical (red); alarms, or else the ignition, are \
         vertical lines",
        evaluation.fire_timelines.iter().filter_map(build_fire_chart).collect(),
    );
    report
}

fn add_fire_results(report: &mut Report, fires: &[FireResult]) {
    let header = ["recording", "kind", "Warning s", "Critical s", "first alarm s", "alarm s", "lead s"];
    let rows = fires.iter().map(|fire| {
        [
            fire.recording.clone(),
            fire.kind.clone(),
            format_time_comparison(fire.warning_s, fire.plain_thresholds.warning_s),
            format_seconds(fire.critical_s),
            format_seconds(fire.first_alarm_s),
            format_seconds(fire.alarm_s),
            format_time_comparison(fire.lead_s, fire.plain_thresholds.lead_s),
        ]
    });
    report.add_table("Fires (the alarm is the photoelectric one, or the only one)", header, rows);
}

/// Returns the metrics of each kind for which `count_fires` is not 0, and a total if there are several such kinds.
fn list_kind_rows(events: &EventMetrics, count_fires: fn(&LeadMetrics) -> usize) -> Vec<(&str, &LeadMetrics)> {
    let kinds = events.fires_by_kind.iter().filter(|(_, metrics)| count_fires(metrics) > 0);
    let mut rows: Vec<_> = kinds.map(|(kind, metrics)| (kind.as_str(), metrics)).collect();
    if rows.len() > 1 {
        rows.push(("all", &events.all_fires));
    }
    rows
}

fn add_lead_metrics(report: &mut Report, events: &EventMetrics) {
    let header = [
        "kind",
        "fires",
        "before alarm",
        "before any",
        "before ionization",
        "median lead s",
        "95% interval",
        "Critical",
        "before alarm",
    ];
    let rows = list_kind_rows(events, |metrics| metrics.fire_count).into_iter().map(|(kind, metrics)| {
        let thresholds = &metrics.plain_thresholds;
        let before_ionization =
            format_comparison(metrics.warned_before_ionization_alarm, thresholds.warned_before_ionization_alarm);
        let [lower_bound, upper_bound] = metrics.median_lead_interval_s.map(format_seconds);
        [
            kind.to_owned(),
            metrics.fire_count.to_string(),
            format_comparison(metrics.warned_before_alarm, thresholds.warned_before_alarm),
            format_comparison(metrics.warned_before_any_alarm, thresholds.warned_before_any_alarm),
            format!("{before_ionization} of {}", metrics.with_ionization_alarm),
            format_time_comparison(metrics.median_lead_s, thresholds.median_lead_s),
            format!("{lower_bound} to {upper_bound}"),
            metrics.reached_critical.to_string(),
            metrics.critical_before_alarm.to_string(),
        ]
    });
    report.add_table("Warnings of fire", header, rows);
    let LeadMetrics { warned_too_early, plain_thresholds, .. } = &events.all_fires;
    if warned_too_early + plain_thresholds.warned_too_early > 0 {
        report.add_text(format!(
            "{} smouldering tests had a Warning in their first 300 s, which is false.",
            format_comparison(warned_too_early, plain_thresholds.warned_too_early)
        ));
    }
}

/// Adds a row for each source of background recordings, and a total if there are several sources.
fn add_false_alarm_metrics(report: &mut Report, events: &EventMetrics) {
    let header = [
        "source",
        "hours",
        "false Warnings",
        "per 1,000 h",
        "false Criticals",
        "clipped",
        "Watch or above",
        "unknown",
        "changes per 1,000 h",
    ];
    let format_row = |source: &str, metrics: &FalseAlarmMetrics| {
        let thresholds = &metrics.plain_thresholds;
        [
            source.to_owned(),
            format_number(metrics.hours, if metrics.hours < 100.0 { 1 } else { 0 }),
            format_comparison(metrics.false_warnings, thresholds.false_warnings),
            format_comparison(
                format_number(metrics.false_warnings_per_1000_hours, 2),
                format_number(thresholds.false_warnings_per_1000_hours, 2),
            ),
            metrics.false_criticals.to_string(),
            metrics.clipped_episodes.to_string(),
            format_percent(metrics.sum_elevated_occupancy()),
            format_percent(metrics.occupancy[&State::Unknown]),
            format_number(metrics.transitions_per_1000_hours, 0),
        ]
    };
    let mut rows: Vec<_> =
        events.background_by_source.iter().map(|(source, metrics)| format_row(source, metrics)).collect();
    if rows.len() > 1 {
        rows.push(format_row("all", &events.background));
    }
    report.add_table("Everyday air", header, rows);
    if events.background.clipped_episodes > 0 {
        report.add_text("A clipped episode had a sensor at the top of its range and no Warning. It might have warned.");
    }
}

fn add_false_warnings(report: &mut Report, warnings: &[FalseWarning]) {
    let heading =
        if warnings.len() > MAX_LISTED_FALSE_WARNINGS { "The first false warnings" } else { "False warnings" };
    let rows = warnings
        .iter()
        .take(MAX_LISTED_FALSE_WARNINGS)
        .map(|warning| [warning.recording.clone(), format_seconds(warning.time_s)]);
    report.add_table(heading, ["recording", "time s"], rows);
}

/// Adds a table with one row for each name and metrics in `named_metrics`.
pub fn add_row_metrics(report: &mut Report, heading: &str, named_metrics: &[(String, RowMetrics)]) {
    let header = [
        "",
        "ROC-AUC",
        "PR-AUC",
        "accuracy",
        "precision",
        "recall",
        "specificity",
        "F1",
        "Brier",
        "cal. error",
        "TP/FP/TN/FN",
    ];
    let rows = named_metrics.iter().map(|(name, metrics)| {
        let confusion_matrix =
            [metrics.true_positives, metrics.false_positives, metrics.true_negatives, metrics.false_negatives];
        [
            name.clone(),
            format_number(metrics.roc_auc, 3),
            format_number(metrics.pr_auc, 3),
            format_number(metrics.accuracy, 3),
            format_number(metrics.precision, 3),
            format_number(metrics.recall, 3),
            format_number(metrics.specificity, 3),
            format_number(metrics.f1, 3),
            format_number(metrics.brier, 3),
            format_number(metrics.calibration_error, 3),
            confusion_matrix.map(|count| format_number(count, 0)).join("/"),
        ]
    });
    report.add_table(heading, header, rows);
}

fn add_stress_results(report: &mut Report, heading: &str, results: &[StressResult]) {
    let header = [
        "",
        "fires",
        "before alarm",
        "before any",
        "median lead s",
        "too early",
        "Critical",
        "hours",
        "false Warnings",
        "clipped",
    ];
    let rows = results.iter().map(|StressResult { name, fires, background }| {
        let thresholds = &fires.plain_thresholds;
        let false_warnings = format_comparison(background.false_warnings, background.plain_thresholds.false_warnings);
        let format_background_cell = |text: String| if background.hours > 0.0 { text } else { "-".into() };
        [
            name.clone(),
            fires.fire_count.to_string(),
            format_comparison(fires.warned_before_alarm, thresholds.warned_before_alarm),
            format_comparison(fires.warned_before_any_alarm, thresholds.warned_before_any_alarm),
            format_time_comparison(fires.median_lead_s, thresholds.median_lead_s),
            format_comparison(fires.warned_too_early, thresholds.warned_too_early),
            fires.reached_critical.to_string(),
            format_background_cell(format_number(background.hours, 0)),
            format_background_cell(false_warnings),
            format_background_cell(background.clipped_episodes.to_string()),
        ]
    });
    report.add_table(heading, header, rows);
    let ignition_rows = results.iter().map(|result| (result.name.as_str(), &result.fires.ignition_only));
    add_ignition_metrics(report, &format!("{heading}: time from ignition"), ignition_rows);
}
