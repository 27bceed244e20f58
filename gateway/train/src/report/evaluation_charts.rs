//! Charts of classification metrics, and of the risk during a fire.

use emberwatch_chart::{Chart, Colour};
use emberwatch_core::State;

use crate::corpus::FireTimes;
use crate::score::{FireTimeline, RowMetrics};

/// A point of the risk line is omitted if it is within both 1 / `TIME_RESOLUTION` of the time axis and
/// `RISK_RESOLUTION` of the previous point.
const TIME_RESOLUTION: f64 = 400.0;
const RISK_RESOLUTION: f64 = 0.05;
/// The colour of the line at the time that a fire is scored against: its reference alarm, or else its ignition.
const REFERENCE_TIME_COLOUR: Colour = (0, 0, 0);
/// The time from ignition to the end of the chart of a fire without an alarm.
const IGNITION_CHART_DURATION_S: f64 = 300.0;

/// Returns the ROC curve, the precision-recall curve and the reliability diagram of `metrics`.
pub(super) fn build_curve_charts(metrics: &RowMetrics) -> Vec<Chart> {
    let diagonal = vec![(0.0, 0.0), (1.0, 1.0)];
    let curves = &metrics.curves;
    let roc = Chart::new("ROC", "false positive rate", "true positive rate")
        .with_line(diagonal.clone(), Chart::SECONDARY_COLOUR)
        .with_line(curves.roc.clone(), Chart::PRIMARY_COLOUR);
    let precision_recall = Chart::new("Precision and recall", "recall", "precision")
        .with_line(curves.precision_recall.clone(), Chart::PRIMARY_COLOUR);
    let mut reliability = Chart::new("Reliability", "risk", "share of fire")
        .with_line(diagonal, Chart::SECONDARY_COLOUR)
        .with_line(curves.reliability.clone(), Chart::PRIMARY_COLOUR);
    reliability.markers = curves.reliability.iter().map(|point| (*point, Chart::PRIMARY_COLOUR)).collect();
    vec![roc, precision_recall, reliability]
}

/// Plots the risk of `fire` until shortly after its reference alarm, with a band for each state other than Normal and
/// a vertical line for each alarm. Without an alarm, the ignition takes that role. Returns `None` if the timeline is
/// empty.
pub(super) fn build_fire_chart(fire: &FireTimeline) -> Option<Chart> {
    let FireTimeline { recording_name, start_s, timeline } = fire;
    let FireTimes { ignition_s, alarms } = timeline.fire?;
    let (reference_s, max_duration_s) = match alarms {
        Some(alarms) => (alarms.get_reference_s(), 1.3 * alarms.get_reference_s() + 60.0),
        None => (ignition_s, ignition_s + IGNITION_CHART_DURATION_S),
    };
    let duration_s = (timeline.spans.last()?.seconds.end as f64).min(max_duration_s);
    let to_axis_time_s = |second: u64| start_s + duration_s.min(second as f64);

    let mut chart = Chart::new(recording_name, "time, s", "risk");
    chart.x_axis.1 = *start_s..start_s + duration_s;
    for span in timeline.iter_state_spans() {
        if let Some(colour) = get_band_colour(span.state) {
            chart.x_bands.push((to_axis_time_s(span.seconds.start)..to_axis_time_s(span.seconds.end), colour));
        }
    }

    let ionization_s = alarms.and_then(|alarms| alarms.ionization_s);
    for (time_s, colour) in [(ionization_s, Chart::SECONDARY_COLOUR), (Some(reference_s), REFERENCE_TIME_COLOUR)] {
        if let Some(time_s) = time_s
            && time_s <= duration_s
        {
            chart = chart.with_line(vec![(start_s + time_s, 0.0), (start_s + time_s, 1.0)], colour);
        }
    }

    let mut risk_points: Vec<(f64, f64)> = Vec::new();
    for span in timeline.spans.iter().take_while(|span| (span.seconds.start as f64) < duration_s) {
        let risk = span.score.unwrap_or(0.0).into();
        risk_points.push((to_axis_time_s(span.seconds.start), risk));
        risk_points.push((to_axis_time_s(span.seconds.end), risk));
    }
    risk_points.dedup_by(|(time_s, risk), (previous_time_s, previous_risk)| {
        *time_s - *previous_time_s < duration_s / TIME_RESOLUTION && (*risk - *previous_risk).abs() < RISK_RESOLUTION
    });
    Some(chart.with_line(risk_points, Chart::PRIMARY_COLOUR))
}

fn get_band_colour(state: State) -> Option<Colour> {
    match state {
        State::Normal => None,
        State::Unknown => Some((225, 225, 225)),
        State::Watch => Some((253, 243, 190)),
        State::Warning => Some((253, 210, 165)),
        State::Critical => Some((245, 170, 170)),
    }
}
