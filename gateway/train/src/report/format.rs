//! Formats the numbers in reports.

use std::fmt::Display;

/// Formats a result of the detector, followed in brackets by the result of plain thresholds.
pub(super) fn format_comparison(detector: impl Display, plain_thresholds: impl Display) -> String {
    format!("{detector} ({plain_thresholds})")
}

/// Formats a time of the detector, followed in brackets by the time of plain thresholds.
pub(super) fn format_time_comparison(detector_s: f64, plain_thresholds_s: f64) -> String {
    format_comparison(format_seconds(detector_s), format_seconds(plain_thresholds_s))
}

/// Formats `value` with `decimal_places`, or as a dash if it is not finite.
pub(super) fn format_number(value: f64, decimal_places: usize) -> String {
    if !value.is_finite() {
        return "-".into();
    }
    let scale = 10_f64.powi(decimal_places as i32);
    // Adding 0 turns -0 into 0, so that a small negative value is not printed with a minus sign.
    let rounded = (value * scale).round() / scale + 0.0;
    format!("{rounded:.decimal_places$}")
}

/// Formats `fraction` as a percentage, or as a dash if it is not finite.
pub(super) fn format_percent(fraction: f64) -> String {
    if fraction.is_finite() { format!("{:.2}%", 100.0 * fraction) } else { "-".into() }
}

/// Formats `time_s` in whole seconds. An infinite time is that of an event that never occurred.
pub(super) fn format_seconds(time_s: f64) -> String {
    if time_s.is_infinite() { "never".into() } else { format_number(time_s, 0) }
}
