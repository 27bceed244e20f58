//! Detects the header row and the delimiter. Title rows may precede the header.

use super::line_source::{LineSource, NumberedLine};
use super::reader::RecordReader;
use super::record::{Record, RecordParser};
use crate::error::{ParseError, ReadErrorKind};

pub(crate) const MAX_SEARCHED_LINES: usize = 100;
const DELIMITERS: [u8; 4] = *b",;\t|";

pub(crate) struct Table {
    pub header: Record,
    /// Positioned at the first record below the header.
    pub body: RecordReader,
    pub delimiter: u8,
    /// The lines up to and including the header.
    consumed_lines: Vec<NumberedLine>,
}

impl Table {
    /// Makes every line part of the body, under a header whose names are `1`, `2` and so on.
    pub fn name_columns_by_position(&mut self) {
        let names = (1..=self.header.len()).map(|position| position.to_string());
        self.header = Record::from_cells(self.header.line_number, names);
        self.body.lines.requeue_lines(std::mem::take(&mut self.consumed_lines));
    }
}

/// One line, split by one delimiter.
struct Candidate {
    record: Record,
    delimiter: u8,
    known_name_count: usize,
}

impl Candidate {
    /// Ranks by known names. If there are none, the widest row ranks highest, as it gives the most useful error.
    /// A comma loses a tie in width, since it may be the decimal mark.
    fn compute_rank(&self) -> (usize, usize, bool) {
        match self.known_name_count {
            0 => (0, self.record.len(), self.delimiter != b','),
            count => (count, 0, false),
        }
    }
}

/// Selects the line and the delimiter for which `count_known_names` is highest; the first of them wins a tie.
pub(crate) fn find_header(
    mut lines: LineSource,
    count_known_names: impl Fn(&Record) -> usize,
) -> Result<Table, ParseError> {
    let mut searched_lines: Vec<NumberedLine> = Vec::new();
    let mut best: Option<Candidate> = None;
    let mut line = Vec::new();
    while searched_lines.len() < MAX_SEARCHED_LINES
        && let Some(line_number) = lines.read_line(&mut line)?
    {
        if line.contains(&0) && searched_lines.is_empty() {
            return Err(ReadErrorKind::BinaryFile.into());
        }
        // Below a plausible header, a line that starts with a digit is data and need not be split.
        let is_data = line.first().is_some_and(u8::is_ascii_digit)
            && best.as_ref().is_some_and(|best| best.known_name_count >= 2);
        for delimiter in DELIMITERS.into_iter().filter(|delimiter| !is_data && line.contains(delimiter)) {
            let mut record = Record::default();
            if let Ok(true) = RecordParser::new(delimiter).push_line(&line, &mut record) {
                record.line_number = line_number;
                let candidate = Candidate { known_name_count: count_known_names(&record), record, delimiter };
                if best.as_ref().is_none_or(|best| candidate.compute_rank() > best.compute_rank()) {
                    best = Some(candidate);
                }
            }
        }
        searched_lines.push(NumberedLine { number: line_number, bytes: line.clone() });
    }
    let Some(Candidate { record: header, delimiter, .. }) = best else {
        if searched_lines.iter().all(|line| line.bytes.trim_ascii().is_empty()) {
            return Err(ReadErrorKind::EmptyFile.into());
        }
        return Err(ReadErrorKind::HeaderNotFound { searched_lines: MAX_SEARCHED_LINES }.into());
    };
    let (consumed_lines, body_lines) = searched_lines.into_iter().partition(|line| line.number <= header.line_number);
    lines.requeue_lines(body_lines);
    Ok(Table { header, body: RecordReader::new(lines, delimiter), delimiter, consumed_lines })
}
