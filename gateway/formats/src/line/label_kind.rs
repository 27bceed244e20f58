//! Classifies a printed label. It extends the aliases of `crate::label` with the conventions of sketches.

use emberwatch_quantities::Quantity;

use super::syntax::is_label_char;
use crate::label::{MatchKind, find_quantity_requiring_unit, parse_label};
use crate::normalize::normalize_name;
use crate::unit::Unit;

/// The normalized output names of Bosch's BSEC library, each with the equivalent normalized label.
const BSEC_ALIASES: [(&str, &str); 4] =
    [("compt", "temperaturec"), ("comph", "humiditypct"), ("compg", "gasresistanceohm"), ("bvoceq", "tvocppm")];

/// Space-separated words that may precede a name without changing its meaning, unlike "cpu", "outdoor" or "max".
const STOP_WORDS: &str = "air ambient app bsec current data got main measured measurement measurements output payload \
                          publishing reading readings room sending sensor sensors values";
/// The space-separated letter prefixes of sensor part numbers, such as BME280, which are also stop words.
const PART_NUMBER_PREFIXES: &str =
    "aht am bme bmp ccs dht ds ens hdc htu mcp pms pmsa scd sds sen sgp sht shtc si sps tmp";
/// The space-separated names of makers and products, which are also stop words.
const VENDOR_NAMES: &str = "adafruit airgradient airthings aranet atmotube awair bosch dfrobot enviro esphome govee \
                            indoor netatmo nicla plantower purpleair qingping sensirion shelly sparkfun tasmota";
/// Words that may follow a name without changing its meaning.
const REDUNDANT_SUFFIXES: [&str; 3] = ["concentration", "signal", "value"];

/// Space-separated normalized names that are irrelevant to fire detection, and are skipped without a notice.
const IGNORED_NAMES: &str = "accuracy alt ax ay az clockdiv count counter datareadyflag date gasindex gx gy gz iaq \
                             iaqs ignore mc4 millis mode ms name nc10 nc4 pitch pm4 roll rssi seconds seq status time \
                             timems times ts w x y yaw z";
const IGNORED_PREFIXES: &str = "accel altitude approxaltitude batt dewpoint freeheap gyro heatindex magnet quaternion \
                                rotation timestamp typicalparticlesize uptime";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LabelKind {
    /// `unit` is `None` if the label has none.
    Measurement {
        quantity: Quantity,
        unit: Option<Unit>,
        match_kind: MatchKind,
    },
    /// An alias such as `gas` or `T`, which identifies the quantity only if the value has a unit.
    RequiresUnit(Quantity),
    NodeId,
    Ignored,
    Unknown,
}

impl LabelKind {
    pub fn from_label(label: &str) -> Self {
        // A standard name is unambiguous, regardless of the words before it.
        let last_word = label.rsplit(|c| !is_label_char(c)).next().unwrap_or_default();
        if let Some(quantity) = Quantity::from_name(last_word) {
            return Self::Measurement { quantity, unit: Some(Unit::STANDARD), match_kind: MatchKind::StandardName };
        }
        // After other words only the lower-case `id` counts, since `Chip ID: 96` is not the node's id.
        if last_word == "id" || label.eq_ignore_ascii_case("id") {
            return Self::NodeId;
        }
        let name = strip_leading_stop_words(label);
        match Self::from_alias(&normalize_name(name)) {
            // The part number belongs to some aliases, such as `SPS30_P2`.
            Self::Unknown if name.len() < label.len() => Self::from_alias(&normalize_name(label)),
            kind => kind,
        }
    }

    fn from_alias(normalized: &str) -> Self {
        let name = REDUNDANT_SUFFIXES.iter().find_map(|suffix| normalized.strip_suffix(suffix)).unwrap_or(normalized);
        let name = BSEC_ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, label)| label);
        if let Some((quantity, unit)) = parse_label(name) {
            Self::Measurement { quantity, unit, match_kind: MatchKind::Alias }
        } else if let Some(quantity) = find_quantity_requiring_unit(name) {
            Self::RequiresUnit(quantity)
        } else if IGNORED_NAMES.split(' ').any(|ignored_name| ignored_name == name)
            || IGNORED_PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
        {
            Self::Ignored
        } else {
            Self::Unknown
        }
    }
}

fn strip_leading_stop_words(label: &str) -> &str {
    let mut remainder = label;
    while let Some((word, after_word)) = remainder.split_once([' ', '.', '_', '[', ']', '-'])
        && has_only_stop_words(word)
    {
        remainder = after_word;
    }
    remainder
}

/// Returns whether each space-separated word of `text` is in `STOP_WORDS`, is a part number, or is an integer.
pub(crate) fn has_only_stop_words(text: &str) -> bool {
    text.split(' ').all(|word| {
        let (letters, number) = word.split_at(word.find(|c: char| c.is_ascii_digit()).unwrap_or(word.len()));
        if letters.is_empty() {
            return number.bytes().all(|byte| byte.is_ascii_digit());
        }
        let lists = if number.is_empty() { [STOP_WORDS, VENDOR_NAMES] } else { [PART_NUMBER_PREFIXES, ""] };
        lists.iter().flat_map(|list| list.split(' ')).any(|known_word| known_word.eq_ignore_ascii_case(letters))
    })
}
