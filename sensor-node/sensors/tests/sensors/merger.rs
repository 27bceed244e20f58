use emberwatch_detect::{BaselineMode, NodeDetector};
use emberwatch_quantities::Quantity::{self, *};
use emberwatch_quantities::{Millis, Reading, Sample};
use emberwatch_sensors::SampleMerger;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::assertions::{NOT_REPORTED, SENSOR_ERROR, WARMING_UP};

/// Returns the merged reading of `quantity` in each of `seconds`. `read_sources` returns the readings of the preferred
/// and the backup source in a given second.
fn merge_readings(quantity: Quantity, seconds: u64, mut read_sources: impl FnMut(u64) -> [Reading; 2]) -> Vec<Reading> {
    let mut merger = SampleMerger::default();
    let mut merged = Vec::new();
    for second in 0..seconds {
        let samples = read_sources(second).map(|reading| build_sample(quantity, reading));
        merged.push(merger.merge_samples(&samples, Millis::from_secs(second)).get(quantity));
    }
    merged
}

fn build_sample(quantity: Quantity, reading: Reading) -> Sample {
    let mut sample = Sample::EMPTY;
    sample.set(quantity, reading);
    sample
}

#[test]
fn failover_and_recovery_each_wait_until_the_channel_is_stale() {
    let merged = merge_readings(TemperatureC, 300, |second| {
        [if (10..30).contains(&second) { SENSOR_ERROR } else { Ok(20.0) }, Ok(27.0)]
    });
    let runs: Vec<_> = merged.chunk_by(|left, right| left == right).map(|run| (run[0], run.len())).collect();
    assert_eq!(runs, [(Ok(20.0), 10), (SENSOR_ERROR, 7), (Ok(27.0), 252), (WARMING_UP, 7), (Ok(20.0), 24)]);
}

#[test]
fn a_flapping_source_does_not_interrupt_a_stable_source() {
    let merged = merge_readings(TemperatureC, 3000, |second| {
        [if second % 100 < 90 { Ok(20.0) } else { SENSOR_ERROR }, Ok(27.0)]
    });
    assert!(merged[100..].iter().all(|reading| *reading == Ok(27.0)));
}

#[test]
fn a_temperature_of_exactly_zero_is_used_only_without_another_source() {
    assert_eq!(merge_readings(TemperatureC, 1, |_| [Ok(0.0), Ok(27.0)]), [Ok(27.0)]);
    let merged = merge_readings(TemperatureC, 20, |second| [Ok(if second < 5 { 20.0 } else { 0.0 }), Ok(27.0)]);
    assert_eq!(merged[19], Ok(27.0));
    assert_eq!(merge_readings(TemperatureC, 1, |_| [NOT_REPORTED, Ok(0.0)]), [Ok(0.0)]);
}

#[test]
fn gas_resistance_never_changes_source() {
    let merged =
        merge_readings(GasResistanceOhm, 400, |second| [if second < 5 { Ok(2e5) } else { SENSOR_ERROR }, Ok(2e4)]);
    assert_eq!(merged[5..], [SENSOR_ERROR; 395]);
}

#[test]
fn the_detector_channel_is_stale_at_every_change_between_randomly_failing_sources() {
    let mut source_change_count = 0;
    for seed in 0..200 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut is_working = [true; 2];
        let failure_probability = rng.random_range(0.05..0.9);
        let recovery_probability = rng.random_range(0.1..0.5);
        let merged = merge_readings(TemperatureC, 300, |_| {
            is_working = is_working.map(|was_working| {
                rng.random_bool(if was_working { 1.0 - failure_probability } else { recovery_probability })
            });
            [0, 1].map(|index| if is_working[index] { Ok([20.0, 27.0][index]) } else { SENSOR_ERROR })
        });

        let mut detector = NodeDetector::new(NodeDetector::DEFAULT_INTERVAL);
        let mut last_value = None;
        for (now, reading) in (0..).map(Millis::from_secs).zip(merged) {
            if let Ok(value) = reading {
                if last_value.is_some_and(|last_value| last_value != value) {
                    source_change_count += 1;
                    assert!(detector.get_reading(TemperatureC, now).is_err(), "seed {seed} at {now:?}");
                }
                last_value = Some(value);
            }
            detector.process_sample(&build_sample(TemperatureC, reading), BaselineMode::Adaptive, now);
        }
    }
    assert!(source_change_count > 200, "only {source_change_count} changes of source");
}

#[test]
fn a_preferred_thermometer_that_is_hot_skips_the_recovery_period() {
    let merged =
        merge_readings(TemperatureC, 13, |second| [if second == 0 { NOT_REPORTED } else { Ok(70.0) }, Ok(27.0)]);
    assert!(merged.contains(&Ok(70.0)), "{merged:?}");
}
