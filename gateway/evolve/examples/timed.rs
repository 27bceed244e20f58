//! The Emberwatch side of the benchmark in `tests/bench/evolve.py`. Reads a job as JSON from stdin, and prints the
//! timings as JSON.

use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use emberwatch_evolve::{Evolution, FitnessCases, Hyperparameters, Program, SubtreeSharing, Tape};
use emberwatch_formula::{Formula, Op, Term};
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
struct Job {
    rows: Vec<Vec<f32>>,
    labels: Vec<bool>,
    functions: Vec<String>,
    #[serde(rename = "tuning")]
    hyperparameters: Hyperparameters,
    /// One evolution is timed for each seed.
    seeds: Vec<u64>,
    /// Sets of formulas whose evaluation is timed. Their inputs are named X0, X1 and so on.
    forests: Vec<Vec<String>>,
}

fn main() -> Result<()> {
    let job: Job = serde_json::from_str(&std::io::read_to_string(std::io::stdin())?)?;
    let input_count = job.rows[0].len();
    let rows = job.rows.iter().zip(&job.labels).map(|(row, label)| (&row[..], *label, 1.0));
    let cases = FitnessCases::new((0..input_count as u16).map(Term::from_input).collect(), 0.0, rows);
    let ops: Vec<Op> = job
        .functions
        .iter()
        .map(|name| Op::from_name(name).with_context(|| format!("unknown function {name:?} in `functions`")))
        .collect::<Result<_>>()?;

    let mut runs = Vec::new();
    for seed in job.seeds {
        let started_at = Instant::now();
        let generations: Vec<_> = Evolution::new(&cases, &ops, job.hyperparameters, seed).collect();
        runs.push(json!({ "seconds": started_at.elapsed().as_secs_f64(), "generations": generations }));
    }

    let mut forests = Vec::new();
    for texts in &job.forests {
        let programs: Vec<Program> = texts.iter().map(|text| parse_program(text)).collect::<Result<_>>()?;
        let started_at = Instant::now();
        let losses = Tape::new(&programs, input_count, SubtreeSharing::Disabled).compute_losses(&cases);
        forests.push(json!({ "seconds": started_at.elapsed().as_secs_f64(), "losses": losses }));
    }
    println!("{}", json!({ "runs": runs, "forests": forests }));
    Ok(())
}

fn parse_program(text: &str) -> Result<Program> {
    let formula = <Formula>::parse(text, |name| name.strip_prefix('X')?.parse().ok())
        .map_err(|error| anyhow!("invalid formula {text:?} in `forests`: {error}"))?;
    Ok(formula.terms().to_vec())
}
