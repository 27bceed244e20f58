use emberwatch_quantities::{Quantity, Reading, Sample};

use super::rejection::Rejection;

const MAX_REJECTIONS_PER_LINE: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub struct ParsedLine {
    /// Empty if the line has no readings, as with boot messages and noise.
    pub sample: Sample,
    /// Every reading with the name of its sensor. `sample` has only the first of each quantity.
    pub named_readings: Vec<(Quantity, String, Reading)>,
    /// A short phrase for each part that was not read, such as `mq2`, `temp (in rankine)` or `5 bare columns`.
    pub unknown_labels: Vec<String>,
    /// The `NAME` of an `id:NAME` field.
    pub id: Option<String>,
}

impl ParsedLine {
    pub(super) const EMPTY: Self =
        Self { sample: Sample::EMPTY, named_readings: Vec::new(), unknown_labels: Vec::new(), id: None };

    /// Appends the phrase for `rejection` to `unknown_labels`, unless it is a duplicate or the list is full.
    pub(super) fn add_rejection(&mut self, rejection: Rejection) {
        let phrase = rejection.to_string();
        if self.unknown_labels.len() < MAX_REJECTIONS_PER_LINE && !self.unknown_labels.contains(&phrase) {
            self.unknown_labels.push(phrase);
        }
    }
}
