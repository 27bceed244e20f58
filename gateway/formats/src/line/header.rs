//! Recognises a line that may name the columns of the rows after it.

use emberwatch_quantities::Quantity;

use super::label_kind::{LabelKind, has_only_stop_words};
use super::node_map::NodeMap;
use super::row::{DELIMITERS, Row, is_data_cell, split_words};
use super::syntax::{ASSIGNMENT_CHARS, NOISE_CHAR};

#[derive(Debug, PartialEq)]
pub(super) struct Header {
    delimiter: char,
    pub names: Vec<String>,
    /// The number of `names` that are not `LabelKind::Unknown`.
    pub known_name_count: usize,
}

impl Header {
    pub fn parse(text: &str, map: &NodeMap) -> Option<Self> {
        // Boot noise has no line terminator, so it precedes a sketch's first output on the same line.
        let text = text.rsplit(NOISE_CHAR).next().unwrap_or_default().trim_start_matches(['#', ' ']);
        if split_words(text).any(|word| word.trim_end_matches(':').contains(ASSIGNMENT_CHARS)) {
            return None;
        }
        let Row { delimiter, cells } = Row::from_line(text.trim_end_matches(DELIMITERS));
        let names: Vec<&str> = cells.iter().map(|cell| cell.trim_end_matches(':')).collect();
        if names.iter().any(|name| name.contains(ASSIGNMENT_CHARS) || (!name.is_empty() && is_data_cell(name))) {
            return None;
        }
        let is_known = |name: &str| map.classify_label(name) != LabelKind::Unknown;
        let known_name_count = names.iter().filter(|name| is_known(name)).count();
        let is_header = match names[..] {
            [name] => Quantity::from_name(name).is_some(),
            // `CO sensor test` is a banner, whereas `temp hum mq2` is a header.
            _ if delimiter == ' ' => {
                known_name_count >= 2 && names.iter().all(|name| is_known(name) || is_identifier(name))
            }
            // Excludes tab-separated pairs such as `TVOC 85 ppb`, and prose such as `Warming up, please wait`.
            _ => known_name_count > 0 || names.iter().all(|name| !name.contains(' ')),
        };
        is_header.then(|| Self { delimiter, names: names.into_iter().map(str::to_owned).collect(), known_name_count })
    }

    /// Returns whether `row` has this header's delimiter and column count.
    pub fn matches_row(&self, row: &Row) -> bool {
        self.delimiter == row.delimiter && row.has_column_count(self.names.len())
    }
}

/// Returns whether `name` looks like a variable name, such as `mq2`, and not like a word or a part number.
fn is_identifier(name: &str) -> bool {
    name.contains(|c: char| c.is_ascii_digit() || c == '_') && !has_only_stop_words(name)
}
