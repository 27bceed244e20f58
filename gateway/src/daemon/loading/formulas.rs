//! Reads and writes formula files, which hold one expression and comments. Where a function takes a `path`, `None`
//! selects the formula that is built into the binary.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use emberwatch_config::text_file::{self, Located};
use emberwatch_core::{FormulaModel, SharedModel};
use emberwatch_detect::Feature;
use emberwatch_formats::find_closest_match;
use emberwatch_formula::{Formula, ParseError};
use emberwatch_train::fit::Provenance;
use emberwatch_train::symbolic::EvolveSettings;

const BUILT_IN_FORMULA: &str = include_str!("../../../../models/default.formula");
const PROVENANCE_PREFIX: &str = "# provenance: ";

/// Loads a formula over the gateway's features as a zone's fallback model.
pub fn load_fallback(path: Option<&Path>) -> Result<SharedModel> {
    load_fallback_with_text(path).map(|(_, fallback)| fallback)
}

/// As [`load_fallback`], and also returns the file's text.
pub fn load_fallback_with_text(path: Option<&Path>) -> Result<(String, SharedModel)> {
    let (text, formula) = parse_file(path, |text| {
        let formula = Formula::parse(text, |name| Feature::from_name(name).map(|feature| feature as u16));
        Ok((text.to_owned(), formula.map_err(locate_feature_error)?))
    })?;
    let fallback = FormulaModel::new(formula)
        .with_context(|| format!("the formula {} is refused", get_display_path(path).display()))?;
    Ok((text, Arc::new(fallback)))
}

/// Loads a formula over arbitrary inputs, and returns it with their names in order of input index.
pub fn load_formula_with_input_names(path: Option<&Path>) -> Result<(Formula, Vec<String>)> {
    parse_file(path, |text| {
        let mut input_names: Vec<String> = Vec::new();
        let formula = Formula::parse(text, |name| {
            let name = name.to_lowercase().replace('.', "_");
            let index = input_names.iter().position(|known_name| *known_name == name).unwrap_or(input_names.len());
            if index == input_names.len() {
                input_names.push(name);
            }
            u16::try_from(index).ok()
        });
        Ok((formula.map_err(locate_syntax_error)?, input_names))
    })
}

pub fn format_formula_file(
    formula: &Formula,
    input_names: &[String],
    provenance: Option<&Provenance<EvolveSettings>>,
) -> Result<String> {
    let node_count = formula.node_count();
    let expression = formula.display_text(input_names);
    let mut text = format!("# The log-odds of fire, in {node_count} nodes. z(x, m, d) is (x - m) / d.\n{expression}\n");
    if let Some(provenance) = provenance {
        text += &format!("\n{PROVENANCE_PREFIX}{}\n", serde_json::to_string(provenance)?);
    }
    Ok(text)
}

/// Returns `None` if `text` has no provenance comment, or an invalid one.
pub fn parse_provenance(text: &str) -> Option<Provenance<EvolveSettings>> {
    serde_json::from_str(text.lines().find_map(|line| line.strip_prefix(PROVENANCE_PREFIX))?).ok()
}

/// An owned copy of a [`ParseError`], which borrows the file's text.
#[derive(Debug, thiserror::Error)]
enum InvalidFormula {
    #[error("{cause}")]
    Syntax { cause: String },
    #[error("{cause}; did you mean {closest_name}?")]
    MisspeltFeature { cause: String, closest_name: &'static str },
    #[error("{cause}; the gateway's formulas use {}", Feature::ALL.map(Feature::name).join(", "))]
    UnknownFeature { cause: String },
}

fn locate_syntax_error(error: ParseError) -> Located<InvalidFormula> {
    Located { offset: error.offset, cause: InvalidFormula::Syntax { cause: error.to_string() } }
}

/// As [`locate_syntax_error`], and for an unknown input suggests the closest feature or else lists all of them.
fn locate_feature_error(error: ParseError) -> Located<InvalidFormula> {
    let Some(input_name) = error.get_unknown_input() else { return locate_syntax_error(error) };
    let cause = match find_closest_match(input_name, Feature::ALL.map(Feature::name)) {
        Some(closest_name) => InvalidFormula::MisspeltFeature { cause: error.to_string(), closest_name },
        None => InvalidFormula::UnknownFeature { cause: error.to_string() },
    };
    Located { offset: error.offset, cause }
}

fn get_display_path(path: Option<&Path>) -> &Path {
    path.unwrap_or(Path::new("that is built in"))
}

impl text_file::ParseError for InvalidFormula {
    const MAY_CONTAIN_SECRETS: bool = false;
}

fn parse_file<T>(path: Option<&Path>, parse: impl FnOnce(&str) -> Result<T, Located<InvalidFormula>>) -> Result<T> {
    match path {
        Some(path) => Ok(text_file::parse_file(path, parse)?),
        None => {
            Ok(parse(BUILT_IN_FORMULA)
                .map_err(|error| error.into_line_error(get_display_path(path), BUILT_IN_FORMULA))?)
        }
    }
}

#[cfg(test)]
mod tests {
    use emberwatch_formula::{Op, Term};

    use super::*;

    #[test]
    fn built_in_formula_is_short_and_was_evolved_with_the_fallback_preset() {
        let (formula, _) = load_formula_with_input_names(None).unwrap();
        assert!(formula.node_count() <= 60);
        let actual = parse_provenance(BUILT_IN_FORMULA).unwrap().settings;
        let expected = EvolveSettings::from_preset("fallback").unwrap();
        assert_eq!(format!("{actual:#?}"), format!("{expected:#?}"));
    }

    #[test]
    fn built_in_formula_is_non_decreasing_in_every_input() {
        let (formula, _) = load_formula_with_input_names(None).unwrap();
        let is_non_decreasing = |term: &Term| match *term {
            Term::Op(op) => [Op::Add, Op::Mul, Op::Max, Op::Min, Op::Sqrt].contains(&op),
            Term::Input { mean, .. } => mean == 0.0,
            Term::Constant(value) => value >= 0.0,
        };
        // The last two terms subtract a constant.
        assert!(formula.terms()[..formula.node_count() - 2].iter().all(is_non_decreasing));
    }
}
