//! `emberwatch formula`: prints a simplified formula as text or as a C header.

use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::Result;

use crate::daemon::loading::formulas;

#[derive(clap::Args)]
pub struct FormulaArgs {
    /// A formula from `emberwatch evolve`, or your own [default: the built-in fallback]
    #[arg(value_name = "FILE")]
    formula_path: Option<PathBuf>,
    /// Print a C header for an Arduino sketch
    #[arg(long)]
    c_header: bool,
}

pub fn print_formula(args: &FormulaArgs) -> Result<()> {
    let (formula, input_names) = formulas::load_formula_with_input_names(args.formula_path.as_deref())?;
    let formula = formula.to_simplified();
    let text = if args.c_header {
        formula.display_c_header(&input_names).to_string()
    } else {
        formulas::format_formula_file(&formula, &input_names, None)?
    };
    Ok(stdout().write_all(text.as_bytes())?)
}
