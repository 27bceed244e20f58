//! Output files and reports of the training commands.

use std::io::{Write, stdout};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use emberwatch_train::fit::Examples;
use emberwatch_train::report::Report;
use serde::Serialize;

use super::stderr::print_stderr;

/// Replaces the file at `path` atomically, so that a running gateway never loads a partly written model.
pub fn save_file(path: &Path, bytes: &[u8]) -> Result<()> {
    emberwatch_store::write_file_atomically(path, bytes)
        .with_context(|| format!("{} cannot be written", path.display()))?;
    print_stderr(format_args!("Wrote {}", path.display()));
    Ok(())
}

/// Fails if [`save_file`] could not write `path`, so that a command can fail before a long computation.
pub fn check_writable(path: &Path) -> Result<()> {
    ensure!(!path.is_dir(), "output path {} is a directory; name a file", path.display());
    let directory = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    tempfile::tempfile_in(directory).with_context(|| format!("{} cannot be written", path.display()))?;
    Ok(())
}

/// Saves `examples` as CSV with the columns `fire`, `weight` and then `input_names`.
pub fn save_examples(path: &Path, input_names: &[String], examples: &Examples) -> Result<()> {
    let mut csv = format!("fire,weight,{}\n", input_names.join(","));
    for (inputs, is_fire, weight) in examples.rows() {
        let cells: Vec<String> = inputs.iter().map(f32::to_string).collect();
        csv += &format!("{},{weight},{}\n", u8::from(is_fire), cells.join(","));
    }
    save_file(path, csv.as_bytes())
}

pub fn save_html_report(path: &Path, report: &Report) -> Result<()> {
    save_file(path, report.render_html()?.as_bytes())
}

pub fn print_report(report: &Report) -> Result<()> {
    Ok(writeln!(stdout(), "{}", report.to_string().trim_matches('\n'))?)
}

pub fn print_pretty_json(value: &impl Serialize) -> Result<()> {
    Ok(writeln!(stdout(), "{}", serde_json::to_string_pretty(value)?)?)
}
