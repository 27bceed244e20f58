//! The Emberwatch side of the benchmark `tests/bench/inference.py`.
//!
//! Takes an ONNX file and a file of little-endian f32 rows. Prints JSON with the scores, and with the seconds needed
//! to score all rows one at a time, 1000 at a time, and in one batch.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, bail};
use emberwatch_model::Classifier;

const REPETITIONS: usize = 3;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [model_path, rows_path] = &arguments[..] else {
        bail!("expected the arguments MODEL_FILE ROWS_FILE, got {arguments:?}");
    };
    let classifier = Classifier::from_bytes(&std::fs::read(model_path)?)?;
    let rows: Vec<f32> = std::fs::read(rows_path)?.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    let scores = classifier.score_rows(&rows)?;
    let mut seconds = Vec::new();
    for batch_rows in [1, 1000, scores.len()] {
        seconds.push(measure_duration_s(&classifier, &rows, batch_rows)?);
    }
    println!("{}", serde_json::json!({ "seconds": seconds, "scores": scores }));
    Ok(())
}

/// Returns the minimum, over `REPETITIONS` runs, of the seconds needed to score `rows` in batches of `batch_rows`.
fn measure_duration_s(classifier: &Classifier, rows: &[f32], batch_rows: usize) -> Result<f64> {
    let mut min_duration_s = f64::INFINITY;
    for _ in 0..REPETITIONS {
        let start = Instant::now();
        for batch in rows.chunks(batch_rows * classifier.column_count()) {
            black_box(classifier.score_rows(batch)?);
        }
        min_duration_s = min_duration_s.min(start.elapsed().as_secs_f64());
    }
    Ok(min_duration_s)
}
