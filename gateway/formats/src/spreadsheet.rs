//! Encodes CSV rows whose cells a spreadsheet does not evaluate as formulas.

use std::borrow::Cow;

/// Returns whether a spreadsheet may evaluate a cell that contains `text` as a formula.
pub fn looks_like_formula(text: &str) -> bool {
    text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r'])
}

/// Encodes `cells` as one CSV line with its terminator. A cell that looks like a formula is prefixed with `'`.
pub fn encode_row(cells: &[&str]) -> csv::Result<Vec<u8>> {
    let escape_formula = |cell: &&str| if looks_like_formula(cell) { format!("'{cell}") } else { (*cell).to_owned() };
    let mut line = Vec::new();
    csv::WriterBuilder::new()
        .buffer_capacity(256)
        .from_writer(&mut line)
        .write_record(cells.iter().map(escape_formula))?;
    Ok(line)
}

/// Formats `risk` with three decimal places, or as an empty cell if it is `None`.
pub fn format_risk(risk: Option<f32>) -> Cow<'static, str> {
    risk.map_or("".into(), |risk| format!("{risk:.3}").into())
}
