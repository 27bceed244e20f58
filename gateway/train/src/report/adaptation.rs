//! The report of `calibrate`: what it changed, the false warnings that this removes, and the lead that it costs.

use emberwatch_core::Coverage;
use emberwatch_detect::Modality;

use super::document::Report;
use super::format::{format_number, format_percent, format_seconds};
use crate::fit::adapt::{Adaptation, Adjustment, MAX_TOLERANCE, UNIT_TOLERANCES};
use crate::score::events::EventMetrics;

pub fn build_report(adaptation: &Adaptation) -> Report {
    let mut report = Report::new("Emberwatch calibration");
    add_adjustment(&mut report, adaptation);
    add_comparison(&mut report, adaptation);
    add_lead_cost(&mut report, adaptation);
    report
}

fn add_adjustment(report: &mut Report, adaptation: &Adaptation) {
    match adaptation.adjustment {
        Adjustment::Calibration => {
            report
                .add_text("The trees are unchanged; the curve from their score to risk is fitted to these recordings.");
        }
        Adjustment::Tolerances(tolerances) if tolerances == UNIT_TOLERANCES => {
            report.add_text(match adaptation.after.background.false_warnings {
                0 => "These recordings raise no Warning, so no threshold is raised.".to_owned(),
                _ => format!("No threshold is raised: even {MAX_TOLERANCE} times, the cap, would remove no Warning."),
            });
        }
        Adjustment::Tolerances(tolerances) => {
            let heading = format!("Thresholds (the cap is {MAX_TOLERANCE} times; fixed limits never move)");
            let rows = Modality::ALL.map(|modality| {
                [Coverage::describe_sensor(modality).to_owned(), format_number(tolerances[modality as usize].into(), 1)]
            });
            report.add_table(&heading, ["for", "times"], rows);
        }
    }
}

/// Adds the results on the building's recordings before and after the adaptation.
fn add_comparison(report: &mut Report, adaptation: &Adaptation) {
    let format_row = |name: &str, events: &EventMetrics| {
        [
            name.to_owned(),
            events.background.false_warnings.to_string(),
            format_percent(events.background.sum_elevated_occupancy()),
            format!("{} of {}", events.all_fires.warned_before_alarm, events.all_fires.fire_count),
            format_seconds(events.all_fires.median_lead_s),
        ]
    };
    let mut rows = vec![
        format_row("before", &adaptation.before),
        format_row("after, on the recordings it was fitted to", &adaptation.after),
    ];
    if let Some(events) = &adaptation.after_cross_validated {
        rows.push(format_row("after, each group left out in turn", events));
    }
    let heading =
        format!("Your recordings, with {} everyday hours", format_number(adaptation.before.background.hours, 1));
    let header = ["", "false Warnings", "Watch or above", "fires warned before alarm", "median lead s"];
    report.add_table(&heading, header, rows);
    if adaptation.after_cross_validated.is_none() {
        report.add_text("There are too few recordings to leave any out, so expect less gain than this on new days.");
    }
    if adaptation.after.background.false_warnings > 0 {
        report.add_text(
            "For the Warnings that remain, move the sensor away from their source; `replay --changes` shows each \
             reason.",
        );
    }
}

/// Adds how much later the adapted model warns of each reference fire.
fn add_lead_cost(report: &mut Report, adaptation: &Adaptation) {
    let fires = adaptation.reference_before.fires.iter().zip(&adaptation.reference_after.fires);
    let rows = fires.map(|(before, after)| {
        [
            before.recording.clone(),
            format_seconds(before.warning_s),
            format_seconds(after.warning_s),
            format_number(after.warning_s - before.warning_s, 0),
        ]
    });
    report.add_table("What it costs in lead", ["fire", "Warning before, s", "after, s", "lead lost, s"], rows);
}
