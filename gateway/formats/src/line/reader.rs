//! Detects the format of each line or MQTT message, and passes its fields to the interpreter.

use super::interpreter::Interpreter;
use super::node_map::NodeMap;
use super::parsed_line::ParsedLine;
use super::rejection::Rejection;
use super::row::Row;
use super::row_parser::RowParser;
use super::splitter::{self, Integrity, LineSplitter, TextLine};
use super::syntax::ASSIGNMENT_CHARS;
use super::{field, json, log_prefix, pairs};

const MAX_MESSAGE_BYTES: usize = 8 << 10;

/// Parses the output of one node, in bounded memory. It keeps state between lines, so create a new one each time the
/// port is opened.
#[derive(Debug)]
pub struct LineReader {
    map: NodeMap,
    splitter: LineSplitter,
    row_parser: RowParser,
    interpreter: Interpreter,
}

impl LineReader {
    /// A longer line is treated as noise, and discarded entirely.
    pub const MAX_LINE_BYTES: usize = splitter::MAX_LINE_BYTES;

    pub fn new(map: NodeMap) -> Self {
        Self {
            map,
            splitter: LineSplitter::new(),
            row_parser: RowParser::default(),
            interpreter: Interpreter::default(),
        }
    }

    /// Consumes `byte`. Returns the line that it terminates, unless that line is blank.
    #[inline]
    pub fn push_byte(&mut self, byte: u8) -> Option<ParsedLine> {
        self.splitter.push_byte(byte).map(|TextLine { text, integrity }| self.parse_line(&text, integrity))
    }

    /// Parses one MQTT message. If `payload` is an unlabelled value, its label is the last level of `topic` before any
    /// `/state`, as in ESPHome's `kitchen/sensor/pm25/state`.
    pub fn parse_message(&mut self, topic: &str, payload: &str) -> ParsedLine {
        let payload = payload.trim();
        if payload.len() > MAX_MESSAGE_BYTES {
            let mut line = ParsedLine::EMPTY;
            line.add_rejection(Rejection::MessageTooLong { max_bytes: MAX_MESSAGE_BYTES });
            return line;
        }
        let text = if payload.contains([':', '=', ',']) {
            payload.replace(['\r', '\n'], " ")
        } else {
            let label = topic.trim_end_matches("/state").rsplit('/').next().unwrap_or_default();
            format!("{label}:{payload}")
        };
        self.parse_line(&text, Integrity::Intact)
    }

    fn parse_line(&mut self, text: &str, integrity: Integrity) -> ParsedLine {
        let text = log_prefix::strip_log_prefix(text.trim());
        let mut line = ParsedLine::EMPTY;
        let mut fields = if let Some(fields) = json::parse_fields(&text) {
            fields
        } else if let Some(row) = Row::parse_data(&text) {
            // A row has no labels that would reveal that its first number has lost digits.
            if integrity != Integrity::Intact {
                return line;
            }
            match self.row_parser.parse_fields(row, &self.map) {
                Ok(fields) => fields,
                Err(cause) => {
                    line.add_rejection(Rejection::Row(cause));
                    return line;
                }
            }
        } else {
            let may_be_header = self.row_parser.add_header_candidate(&text, &self.map);
            if may_be_header && !text.contains(ASSIGNMENT_CHARS) {
                return line;
            }
            pairs::parse_fields(&text)
        };
        field::merge_unit_fields(&mut fields);
        self.interpreter.interpret_fields(&fields, integrity, &self.map, &mut line);
        line
    }
}
