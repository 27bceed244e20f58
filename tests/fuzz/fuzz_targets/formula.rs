//! A formula that parses is within the size limit, prints as text that parses to the same terms, and gives a risk from
//! 0 to 1 or NaN. An error points into the text.
#![no_main]

use emberwatch_formula::{Formula, MAX_NODES};
use libfuzzer_sys::fuzz_target;

const INPUT_NAMES: [&str; 3] = ["a", "b", "co_rise_ppm"];
const INPUT_ROWS: [[f32; 3]; 3] = [[0.0; 3], [1.5, -20.0, 400.0], [f32::MAX, f32::MIN_POSITIVE, f32::NAN]];

fn resolve_input(name: &str) -> Option<u16> {
    INPUT_NAMES.iter().position(|known_name| *known_name == name).map(|index| index as u16)
}

fn check_formula(formula: &Formula) {
    assert!(formula.node_count() <= MAX_NODES);
    let text = formula.display_text(&INPUT_NAMES).to_string();
    assert_eq!(Formula::parse(&text, resolve_input).as_ref(), Ok(formula), "{text}");
    for inputs in INPUT_ROWS {
        let risk = formula.compute_risk(&inputs);
        assert!(risk.is_nan() || (0.0..=1.0).contains(&risk), "{text} gives {risk}");
    }
}

fuzz_target!(|text: &str| {
    match Formula::parse(text, resolve_input) {
        Ok(formula) => {
            check_formula(&formula);
            let simplified = formula.to_simplified();
            assert!(simplified.node_count() <= formula.node_count());
            check_formula(&simplified);
        }
        Err(error) => assert!(text.is_char_boundary(error.offset), "{error} at byte {}", error.offset),
    }
});
