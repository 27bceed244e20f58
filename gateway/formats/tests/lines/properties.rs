//! Property tests with seeded random input.

use emberwatch_formats::NodeMap;
use emberwatch_quantities::{Quantity, Sample};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::parse_lines;

#[test]
fn random_bytes_give_no_reading() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut bytes = vec![0_u8; 2_000_000];
    rng.fill(&mut bytes[..]);
    let map = NodeMap::from_labels(&["co_ppm"], &[("t", "temperature_c")]).unwrap();
    assert!(parse_lines(&map, bytes).iter().all(|line| line.sample.is_empty()));
}

#[test]
fn valid_line_after_random_input_is_parsed() {
    let tokens: Vec<&str> =
        "co~co_ppm~temp~id~unit~nan~1~2.5~e~-~0x~:~=~,~;~\t~ ~ ~\n~{~}~[~]~\"~'~\\~°~F~Ω~\x1b[~\0~\u{a0}"
            .split('~')
            .collect();
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for iteration in 0..3000 {
        let mut bytes: Vec<u8> = match iteration % 10 {
            0 => (0..rng.random_range(0..3000)).map(|_| rng.random()).collect(),
            _ => tokens.choose_iter(&mut rng).unwrap().take(iteration % 100).flat_map(|token| token.bytes()).collect(),
        };
        bytes.extend(b"\nco_ppm:7");
        let lines = parse_lines(&NodeMap::default(), &bytes);
        assert_eq!(lines.last().unwrap().sample.get(Quantity::CoPpm), Ok(7.0), "{}", bytes.escape_ascii());
    }
}

#[test]
fn sample_round_trips_through_every_line_format() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for _ in 0..300 {
        let mut quantities = Quantity::ALL;
        quantities.shuffle(&mut rng);
        let values: Vec<(Quantity, f32)> = quantities[..rng.random_range(1..=Quantity::COUNT)]
            .iter()
            .map(|quantity| (*quantity, rng.random_range(-4000..400_000) as f32 / 100.0))
            .collect();
        // Substitutes each quantity's name for `N` and its value for `V` in `template`.
        let format_values = |template: &str, separator: &str| {
            let format_value = |(quantity, value): &(Quantity, f32)| {
                template.replace('V', &value.to_string()).replace('N', quantity.name())
            };
            values.iter().map(format_value).collect::<Vec<_>>().join(separator)
        };
        let mut texts = vec![format!("{{{}}}", format_values("\"N\":V", ",")), format_values("N = V", "\r\n")];
        for separator in [",", ", ", ";", "\t", " "] {
            texts.extend([
                format_values("N:V", separator),
                format!("{}\n{}", format_values("N", separator), format_values("V", separator)),
            ]);
        }
        for text in texts {
            let lines = parse_lines(&NodeMap::default(), format!("\n{text}"));
            let readings = lines.iter().flat_map(|line| line.sample.iter_reported());
            let sample: Sample = readings.map(|(quantity, reading)| (quantity, reading.unwrap())).collect();
            assert_eq!(sample, values.iter().copied().collect(), "{text}");
            assert!(lines.iter().all(|line| line.unknown_labels.is_empty()), "{text}");
        }
    }
}
