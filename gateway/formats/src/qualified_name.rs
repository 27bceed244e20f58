//! Finds the label in a column or series name that an export has qualified with a device, a room or a serial number.

use emberwatch_quantities::Quantity::{self, HumidityPct, PressureHpa, TemperatureC};

use crate::line::{LabelKind, has_only_stop_words};
use crate::unit::Unit;

const WORD_SEPARATORS: [char; 11] = [' ', '_', '.', '-', ',', ':', '/', '(', ')', '[', ']'];
const MAX_WORD_COUNT: usize = 24;
const MIN_SERIAL_NUMBER_LENGTH: usize = 6;

/// Space-separated words that mark a value as a statistic, a setting, or a measurement of outdoor air.
const EXCLUDED_WORDS: &str = "alarm alert aqi average avg baseline calibration daily delta exterior forecast limit max \
                              maximum mean median min minimum offset outdoor outdoors outside peak setpoint std \
                              target threshold";
/// Space-separated words that mark a temperature, humidity or pressure as not that of the room's air.
const NON_AMBIENT_WORDS: &str = "absolute apparent battery bed board boiler chip coil color colour coolant core cpu \
                                 device dew dewpoint die disk drive engine exhaust extruder feels flow flue \
                                 freezer fridge gpu grill hdd heater heatsink hotend internal inverter kettle mcu \
                                 motor nozzle nvme oil oven pcb pipe pool processor radiator refrigerator return soc \
                                 soil ssd supply system tank water";

#[derive(Debug)]
pub(crate) struct QualifiedName {
    /// The lower-case words before the label, without stop words and serial numbers.
    pub prefix: String,
    pub quantity: Quantity,
    pub unit: Option<Unit>,
}

impl QualifiedName {
    /// Returns `None` if `name` contains no label, or contains a word that changes the label's meaning.
    pub fn parse(name: &str) -> Option<Self> {
        let lower_case = name.to_lowercase();
        let all_words = split_words(&lower_case);
        if all_words.len() > MAX_WORD_COUNT {
            return None;
        }
        let words = split_words(strip_annotation(&lower_case));
        let has_serial_number = words.last().is_some_and(|word| is_serial_number(word));
        let without_identifiers: Vec<&str> =
            words.iter().copied().filter(|word| !is_part_number(word) && !is_serial_number(word)).collect();
        // Home Assistant appends a counter to a duplicate id.
        let without_counter = words.split_last().filter(|(last, _)| last.parse::<u8>().is_ok()).map(|(_, stem)| stem);
        // Sensirion's names have the form `LABEL_PART_NICKNAME_SERIAL`.
        let before_part_number =
            words.iter().position(|word| has_serial_number && is_part_number(word)).map(|index| &words[..index]);
        let parsed = match before_part_number {
            Some(["t"]) => Self { prefix: String::new(), quantity: TemperatureC, unit: None },
            _ => [Some(&words[..]), Some(&without_identifiers[..]), before_part_number, without_counter]
                .into_iter()
                .flatten()
                .find_map(Self::from_longest_suffix)?,
        };
        let is_climate = matches!(parsed.quantity, TemperatureC | HumidityPct | PressureHpa);
        let is_excluded = all_words.iter().enumerate().any(|(index, word)| {
            let names_room = matches!(all_words.get(index + 1), Some(&"room"));
            // A smoke alarm's own sensors measure the room.
            let names_alarm = *word == "alarm" && index > 0 && matches!(all_words[index - 1], "smoke" | "co" | "fire");
            let is_listed =
                contains_word(EXCLUDED_WORDS, word) || (is_climate && contains_word(NON_AMBIENT_WORDS, word));
            is_listed && !names_room && !names_alarm
        });
        (!is_excluded).then_some(parsed)
    }

    fn from_longest_suffix(words: &[&str]) -> Option<Self> {
        (0..words.len()).find_map(|start| {
            let LabelKind::Measurement { quantity, unit, .. } = LabelKind::from_label(&words[start..].join(" ")) else {
                return None;
            };
            let is_significant = |word: &&str| !has_only_stop_words(word) && !is_serial_number(word);
            let prefix_words: Vec<&str> = words[..start].iter().copied().filter(is_significant).collect();
            Some(Self { prefix: prefix_words.join(" "), quantity, unit })
        })
    }
}

fn split_words(text: &str) -> Vec<&str> {
    text.split(WORD_SEPARATORS).filter(|word| !word.is_empty()).collect()
}

/// Removes a final parenthesis of `key: value` pairs, as in `Temp, °C (LGR S/N: 10000001)`.
fn strip_annotation(name: &str) -> &str {
    name.rsplit_once('(').filter(|(_, annotation)| annotation.contains(':')).map_or(name, |(stem, _)| stem)
}

fn contains_word(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed_word| listed_word == word)
}

fn is_part_number(word: &str) -> bool {
    word.starts_with(char::is_alphabetic) && word.contains(|c: char| c.is_ascii_digit()) && has_only_stop_words(word)
}

fn is_serial_number(word: &str) -> bool {
    let digits = word.trim_start_matches('#').trim_start_matches("0x");
    digits.len() >= MIN_SERIAL_NUMBER_LENGTH && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
}
