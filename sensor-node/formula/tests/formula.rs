//! Parsing, printing, simplification and C export, on fixed cases and on randomly generated formulas.
#![cfg(test)]

use std::process::Command;

use emberwatch_formula::{Formula, FormulaError, Op, ParseError, Term};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Includes a C keyword and the name of a function.
const INPUT_NAMES: [&str; 3] = ["x", "int", "max"];
const EDGE_VALUES: [f32; 14] =
    [0.0, -0.0, 1.0, -1.0, 0.001, 0.0011, 2.5, -7e-9, 32767.0, 32768.0, 3e38, f32::INFINITY, -f32::INFINITY, f32::NAN];
/// The finite values come first in `EDGE_VALUES`.
const FINITE_EDGE_VALUE_COUNT: usize = 11;

fn parse_formula(text: &str) -> Result<Formula, ParseError<'_>> {
    Formula::parse(text, |name| INPUT_NAMES.iter().position(|input_name| *input_name == name).map(|index| index as u16))
}

fn format_formula(formula: &Formula) -> String {
    formula.display_text(&INPUT_NAMES).to_string()
}

fn append_random_subtree(terms: &mut Vec<Term>, ops: &[Op], max_depth: u32, rng: &mut ChaCha8Rng) {
    let index = rng.random_range(0..3);
    let term = match rng.random_range(0..if max_depth == 0 { 3 } else { 12 }) {
        0 => Term::Constant(*EDGE_VALUES[..FINITE_EDGE_VALUE_COUNT].choose(rng).unwrap()),
        1 => Term::from_input(index),
        2 => Term::Input { index, mean: rng.random_range(-9.0..9.0), deviation: rng.random_range(0.1..9.0) },
        _ => Term::Op(*ops.choose(rng).unwrap()),
    };
    for _ in 0..term.arity() {
        append_random_subtree(terms, ops, max_depth - 1, rng);
    }
    terms.push(term);
}

fn generate_formulas(ops: &[Op], count: u64) -> impl Iterator<Item = Formula> {
    (0..count).map(|seed| {
        let mut terms = Vec::new();
        append_random_subtree(&mut terms, ops, 1 + seed as u32 % 6, &mut ChaCha8Rng::seed_from_u64(seed));
        Formula::new(&terms).unwrap()
    })
}

fn iter_edge_rows() -> impl Iterator<Item = [f32; 3]> {
    EDGE_VALUES.into_iter().flat_map(|first| EDGE_VALUES.map(|second| [first, second, first - second]))
}

fn is_equal_or_both_nan(left: f32, right: f32) -> bool {
    left == right || (left.is_nan() && right.is_nan())
}

#[test]
fn parsed_text_follows_operator_precedence_and_uses_protected_functions() {
    let cases = [
        ("1 + 2 * x - 8 / 4 / 2", 6.0),
        ("-x * -2 - -1e-1", 6.1),
        ("\u{feff}# a comment\r Z(x, -1, 2) # another\r\n + MAX(int, max)", 7.0),
        ("x / 0.001 + inv(0) + log(0) + sqrt(-4) + sin(1e9)", 3.0),
        ("log2(-8) + log10(100)", 5.0),
    ];
    for (text, expected) in cases {
        let actual = parse_formula(text).unwrap().compute_log_odds(&[3.0, 4.0, 5.0]);
        assert!((actual - expected).abs() < 1e-6, "{text}: expected {expected}, got {actual}");
    }
    assert_eq!(parse_formula("z(x, 5, 2) * 3").unwrap().node_count(), 3, "a standardised input is one node");
}

#[test]
fn formulas_round_trip_through_text() {
    let deepest_terms = [&[Term::Constant(1.0)][..], &[Term::Op(Op::Neg); 63]].concat();
    for formula in generate_formulas(&Op::ALL, 3000).chain([Formula::new(&deepest_terms).unwrap()]) {
        assert_eq!(parse_formula(&format_formula(&formula)), Ok(formula));
    }
}

#[test]
fn syntax_errors_and_exceeded_limits_report_their_cause() {
    let long_sum = format!("({})", ["x"; 40].join("+"));
    let cases = [
        ("", "expected a number, a name or an opening parenthesis, found the end of the formula"),
        ("0,5 * x", "expected +, -, * or /, found \",\""),
        ("2 × x", "found \"×\""),
        ("2x", "expected a number, found \"2x\""),
        ("max(x)", "expected a comma"),
        ("y", "no input \"y\""),
        ("exp(x)", "no function \"exp\""),
        ("z(x, 0, 0)", "above zero"),
        ("1e39", "32 bits"),
        (&"(".repeat(100_000), "64 levels"),
        (&"-".repeat(100_000), "64 levels"),
        (&["x"; 70].join("+"), "64 levels"),
        (&[long_sum.as_str(); 14].join("*"), "1024 nodes"),
    ];
    for (text, expected) in cases {
        let message = parse_formula(text).unwrap_err().to_string();
        assert!(message.contains(expected), "{message:?} does not contain {expected:?}");
    }
    assert_eq!(Formula::<8>::new(&[Term::from_input(0), Term::Op(Op::Add)]), Err(FormulaError::MalformedTree));
}

#[test]
fn corrupted_text_never_causes_a_panic() {
    let replacements = ["", "(", ")", ",", "-", "e", "µ", "#", "z("];
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut accepted_count = 0;
    for formula in generate_formulas(&Op::ALL, 3000) {
        let mut text = format_formula(&formula);
        let offset = rng.random_range(0..text.len());
        text.replace_range(offset..=offset, replacements.choose(&mut rng).unwrap());
        if parse_formula(&text).is_ok_and(|corrupted| corrupted.compute_risk(&[1.0; 3]) <= 1.0) {
            accepted_count += 1;
        }
    }
    assert!((100..2000).contains(&accepted_count), "{accepted_count} corrupted formulas were accepted");
}

#[test]
fn simplification_removes_nodes_and_preserves_every_result() {
    use Op::*;
    let simplified = parse_formula("abs(-x) * (3 - 2) + -(-max(int, int)) + -max").unwrap().to_simplified();
    assert_eq!(Ok(simplified), parse_formula("abs(x) + int - max"));

    let rewritable_ops = [Add, Sub, Mul, Div, Neg, Neg, Abs, Max];
    for formula in generate_formulas(&Op::ALL, 1500).chain(generate_formulas(&rewritable_ops, 1500)) {
        let simplified = formula.to_simplified();
        assert_eq!(Formula::new(simplified.terms()).as_ref(), Ok(&simplified));
        for row in iter_edge_rows() {
            let expected = formula.compute_log_odds(&row);
            let actual = simplified.compute_log_odds(&row);
            assert!(
                is_equal_or_both_nan(expected, actual),
                "{} on {row:?}: expected {expected}, got {actual}",
                format_formula(&formula)
            );
        }
    }
}

/// Compiles the C header of `formula`, and returns its log-odds for each of `iter_edge_rows()`.
fn compute_log_odds_in_c(formula: &Formula) -> Vec<f32> {
    let header = formula.display_c_header(&INPUT_NAMES);
    let row_initializers: String = iter_edge_rows()
        .map(|row| format!("{{{}}},", row.map(|value| format!("{}u", value.to_bits())).join(",")))
        .collect();
    let input_assignments: String = (0..INPUT_NAMES.len())
        .filter(|index| formula.uses_input(*index))
        .map(|index| {
            format!("memcpy(&inputs[EMBERWATCH_IN_{}], &rows[row][{index}], 4);", INPUT_NAMES[index].to_uppercase())
        })
        .collect();
    let source = format!(
        r#"{header}
#include <stdio.h>
#include <string.h>

const unsigned rows[][3] = {{{row_initializers}}};

int main(void) {{
    for (unsigned row = 0; row < sizeof rows / sizeof *rows; row++) {{
        float inputs[EMBERWATCH_INPUTS + 1] = {{0}};
        {input_assignments}
        printf("%.9g\n", emberwatch_log_odds(inputs));
    }}
}}
"#
    );
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("main.c"), source).unwrap();
    let compiler_args = "-std=c99 -pedantic -Wall -Wextra -Werror -ffp-contract=off main.c -lm".split(' ');
    assert!(Command::new("cc").args(compiler_args).current_dir(&directory).status().unwrap().success());
    let stdout = Command::new(directory.path().join("a.out")).output().unwrap().stdout;
    let log_odds: Vec<f32> = String::from_utf8(stdout).unwrap().lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(log_odds.len(), iter_edge_rows().count());
    log_odds
}

/// The header returns NaN if any input that it uses is NaN, so that `max` or `min` cannot hide a failed sensor.
fn compute_expected_c_log_odds(formula: &Formula, row: &[f32]) -> f32 {
    let has_nan_input = (0..row.len()).any(|index| formula.uses_input(index) && row[index].is_nan());
    if has_nan_input { f32::NAN } else { formula.compute_log_odds(row) }
}

#[test]
fn c_header_compiles_and_matches_the_reference() {
    for op in Op::ALL {
        let formula = parse_formula(&format!("{}({})", op.name(), INPUT_NAMES[..op.arity()].join(","))).unwrap();
        for (row, actual) in iter_edge_rows().zip(compute_log_odds_in_c(&formula)) {
            let expected = compute_expected_c_log_odds(&formula, &row);
            assert!(
                is_equal_or_both_nan(expected, actual) || (expected - actual).abs() <= 3e-7 * expected.abs(),
                "{op:?} on {row:?}: expected {expected}, got {actual}"
            );
        }
    }
    // The functions up to `Sqrt` are correctly rounded, so formulas made of them must match exactly.
    for formula in generate_formulas(&Op::ALL[..=Op::Sqrt as usize], 24) {
        for (row, actual) in iter_edge_rows().zip(compute_log_odds_in_c(&formula)) {
            let expected = compute_expected_c_log_odds(&formula, &row);
            assert!(
                is_equal_or_both_nan(expected, actual),
                "{} on {row:?}: expected {expected}, got {actual}",
                format_formula(&formula)
            );
        }
    }
}
