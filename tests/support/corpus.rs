//! A small synthetic training corpus.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::directory::TestDirectory;
use super::recording::generate_recording;

const COLUMNS: [&str; 4] = ["obscuration_pct_ft", "co_ppm", "temperature_c", "alarm"];

/// The noise-free values of one row.
struct Signal {
    obscuration_pct_ft: f32,
    co_ppm: f32,
    is_alarm: bool,
}

fn generate_noisy_recording(
    seed: u64,
    duration_s: u32,
    interval_s: usize,
    compute_signal: impl Fn(f32) -> Signal,
) -> String {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    generate_recording(COLUMNS, duration_s, interval_s, |time_s| {
        let signal = compute_signal(time_s);
        [
            signal.obscuration_pct_ft + 0.05 * rng.random::<f32>(),
            signal.co_ppm + 0.4 * rng.random::<f32>(),
            21.0 + 0.2 * rng.random::<f32>(),
            f32::from(signal.is_alarm),
        ]
    })
}

/// Returns a recording in which smoke and CO grow cubically, and the alarm sounds at `160 + 10 * seed` seconds.
pub fn generate_fire_recording(seed: u64) -> String {
    let alarm_time_s = 160.0 + 10.0 * seed as f32;
    generate_noisy_recording(seed, alarm_time_s as u32 + 60, 2, |time_s| {
        let growth = (time_s / alarm_time_s).powi(3);
        Signal { obscuration_pct_ft: 3.0 * growth, co_ppm: 20.0 * growth, is_alarm: time_s >= alarm_time_s }
    })
}

/// Returns four hours without a fire, in which a stove emits `stove_co_ppm` for the last five minutes of each hour.
pub fn generate_background_recording(seed: u64, stove_co_ppm: f32) -> String {
    generate_noisy_recording(100 + seed, 4 * 3600, 30, |time_s| {
        let co_ppm = if time_s % 3600.0 > 3300.0 { stove_co_ppm } else { 0.0 };
        Signal { obscuration_pct_ft: 0.0, co_ppm, is_alarm: false }
    })
}

/// Returns a directory with eight fire and four background recordings in `corpus/`, and with the presets
/// `default.toml` and `paper.toml` reduced to 40 trees and a few simulations.
pub fn create_corpus() -> TestDirectory {
    let directory = TestDirectory::new();
    for seed in 0..8 {
        directory.write_file(&format!("corpus/fire-{seed}.csv"), generate_fire_recording(seed));
    }
    for seed in 0..4 {
        directory.write_file(&format!("corpus/home-{seed}.csv"), generate_background_recording(seed, 1.0));
    }
    directory.write_file("default.toml", reduce_training_cost(include_str!("../../models/default.toml")));
    directory.write_file("paper.toml", reduce_training_cost(include_str!("../../models/paper.toml")));
    directory
}

fn reduce_training_cost(preset: &str) -> String {
    let reduce_line = |line: &str| match line.split_once(" = ") {
        Some(("count", _)) => "count = 40\n".to_owned(),
        Some(("fire_variants", _)) => "fire_variants = 6\n".to_owned(),
        Some(("event_draws", _)) => "event_draws = 1\n".to_owned(),
        _ => format!("{line}\n"),
    };
    preset.lines().map(reduce_line).collect()
}
