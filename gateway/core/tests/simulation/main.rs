//! A seeded simulation of the core, which is checked against an independent oracle after every step.
//!
//! `EMBERWATCH_SIMULATION_STEPS` sets the total number of steps. `EMBERWATCH_SIMULATION_SEED` runs that seed alone,
//! and prints each of its steps.
#![cfg(test)]

mod air;
mod checks;
mod device;
mod models;
mod operations;
mod oracle;
mod simulation;
mod site;
mod site_edits;
mod store;

use std::collections::BTreeMap;

use checks::{Check, CheckCounts};
use simulation::Simulation;

const DEFAULT_STEP_COUNT: u64 = 240_000;
const STEPS_PER_SEED: u64 = 2000;

fn read_number(variable: &str) -> Option<u64> {
    let value = std::env::var(variable).ok()?;
    Some(value.parse().unwrap_or_else(|_| panic!("{variable} must be an unsigned integer, not {value:?}")))
}

#[test]
fn safety_rules_and_fixed_limits_hold_after_every_step() {
    let selected_seed = read_number("EMBERWATCH_SIMULATION_SEED");
    let step_count = read_number("EMBERWATCH_SIMULATION_STEPS").unwrap_or(DEFAULT_STEP_COUNT);
    let seeds = selected_seed.map_or(0..step_count.div_ceil(STEPS_PER_SEED), |seed| seed..seed + 1);

    let mut counts = CheckCounts::default();
    let mut failures: BTreeMap<Check, (Vec<u64>, String)> = BTreeMap::new();
    for seed in seeds {
        let mut simulation = Simulation::new(seed, &mut counts, selected_seed.is_some());
        if let Err(violation) = simulation.run_steps(STEPS_PER_SEED) {
            let report = format!("seed {seed}: {}\n{}", violation.message, simulation.format_trace());
            failures.entry(violation.check).or_insert((Vec::new(), report)).0.push(seed);
        }
    }

    println!("{counts}");
    for (check, (seeds, first_report)) in &failures {
        println!("{check:?} failed for seeds {seeds:?}\n{first_report}\n");
    }
    assert!(failures.is_empty(), "violated checks: {:?}", failures.keys());
    if selected_seed.is_none() {
        assert_eq!(counts.list_unexercised(), [], "checks whose precondition never held");
    }
}
