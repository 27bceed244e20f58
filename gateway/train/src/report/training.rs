//! The report of `train`.

use std::collections::BTreeSet;

use super::document::Report;
use super::format::{format_number, format_percent, format_seconds};
use crate::corpus::{LabelledRecording, SplitRole};
use crate::fit::threshold_search::{Constraint, ThresholdCandidate, ThresholdSearch};
use crate::fit::{FittedModel, Trainer, TrainingSplit};

const MAX_LISTED_FEATURES: usize = 15;

pub fn build_report(trainer: &Trainer, split: &TrainingSplit, fitted: &FittedModel) -> Report {
    let mut report = Report::new("Emberwatch training");
    add_set_sizes(&mut report, trainer, split);
    add_feature_importance(&mut report, fitted);
    if let Some(search) = &fitted.threshold_search {
        add_threshold_search(&mut report, search);
    }
    let thresholds = fitted.model.manifest().thresholds;
    report.add_text(format!(
        "\nWatch begins at a risk of {}, Warning at {} and Critical at {}.",
        thresholds.watch, thresholds.warning, thresholds.critical
    ));
    report
}

/// Adds the size of each non-empty set, counting only the recordings that yield training rows.
fn add_set_sizes(report: &mut Report, trainer: &Trainer, split: &TrainingSplit) {
    let mut rows = Vec::new();
    for role in SplitRole::ALL {
        let recordings: Vec<&LabelledRecording> =
            split.get_recordings(role).iter().copied().filter(|recording| trainer.has_examples(recording)).collect();
        if recordings.is_empty() {
            continue;
        }
        let groups: BTreeSet<&String> = recordings.iter().map(|recording| &recording.group).collect();
        let fire_count = recordings.iter().filter(|recording| recording.is_fire()).count();
        let background = recordings.iter().filter(|recording| !recording.is_fire());
        let background_hours = background.map(|recording| recording.get_duration_s() / 3600.0).sum();
        rows.push([
            role.name().to_owned(),
            groups.len().to_string(),
            fire_count.to_string(),
            format_number(background_hours, 0),
        ]);
    }
    report.add_table("Recordings used", ["set", "groups", "fires", "everyday hours"], rows);
    if split.calibration.is_empty() {
        report.add_text("Each group was scored for calibration by trees fitted without it.");
    }
}

fn add_feature_importance(report: &mut Report, fitted: &FittedModel) {
    let mut features: Vec<_> = fitted.model.manifest().features.iter().zip(&fitted.importance).collect();
    features.sort_by(|(_, left), (_, right)| right.total_cmp(left));
    let rows = features
        .into_iter()
        .take(MAX_LISTED_FEATURES)
        .map(|(input, importance)| [input.to_string(), format_percent(*importance)]);
    report.add_table("Feature importance", ["feature", "share of gain"], rows);
}

fn add_threshold_search(report: &mut Report, search: &ThresholdSearch) {
    let format_row = |name: &str, candidate: &ThresholdCandidate| {
        [
            name.to_owned(),
            candidate.thresholds.watch.to_string(),
            candidate.thresholds.critical.to_string(),
            format_number(candidate.transitions_per_1000_rows, 1),
            candidate.occupancy.map(|fraction| format!("{:.0}%", 100.0 * fraction)).join(" "),
            format_seconds(candidate.median_span_s),
            format_seconds(candidate.median_critical_lead_s),
        ]
    };
    let mut rows = Vec::new();
    if let Some(best) = &search.best {
        rows.push(format_row("chosen", best));
    }
    rows.push(format_row("equal spacing", &search.equal_spacing));
    let heading = format!(
        "Boundaries, on the calibration set: {} of {} pairs are feasible",
        search.feasible_count, search.candidate_count
    );
    let header =
        ["", "Watch", "Critical", "changes per 1,000 rows", "occupancy", "median run s", "median Critical lead s"];
    report.add_table(&heading, header, rows);

    if search.best.is_none() {
        report.add_text("No pair is feasible, so the settings' own boundaries are kept.");
        for (constraint, violation_count) in search.violation_counts {
            if violation_count > 0 {
                let description = describe_constraint(constraint);
                report.add_text(format!("{violation_count} pairs fail the constraint that {description}."));
            }
        }
    }
}

fn describe_constraint(constraint: Constraint) -> &'static str {
    match constraint {
        Constraint::Occupancy => "each state holds 5% to 70% of the rows",
        Constraint::CriticalBeforeAlarm => "Critical precedes the alarm in at least 70% of the fires",
        Constraint::WarningBeforeCritical => "Warning precedes or coincides with Critical in every fire",
    }
}
