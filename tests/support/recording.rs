//! Synthetic recordings.

/// Returns CSV with a row every `interval_s` from 0 to `duration_s` inclusive. `compute_values` maps a row's time in
/// seconds to the values of `columns`.
pub fn generate_recording<const N: usize>(
    columns: [&str; N],
    duration_s: u32,
    interval_s: usize,
    mut compute_values: impl FnMut(f32) -> [f32; N],
) -> String {
    let mut csv = format!("time_s,{}\n", columns.join(","));
    for time_s in (0..=duration_s).step_by(interval_s) {
        let cells = compute_values(time_s as f32).map(|value| format!("{value:.2}"));
        csv += &format!("{time_s},{}\n", cells.join(","));
    }
    csv
}
