//! Decompresses and decodes a file, and splits it into numbered lines.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use super::record::MAX_RECORD_BYTES;
use crate::error::{ParseError, ReadErrorKind};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub(super) struct NumberedLine {
    pub number: u64,
    pub bytes: Vec<u8>,
}

/// Yields UTF-8 lines. CR, LF and CR LF all terminate a line.
pub(crate) struct LineSource {
    reader: BufReader<Box<dyn Read + Send>>,
    /// The previous line ended in CR, so a following LF belongs to the same terminator.
    is_after_cr: bool,
    /// The number of lines taken from `reader`.
    line_count: u64,
    requeued: VecDeque<NumberedLine>,
}

impl LineSource {
    /// Opens a text file, and decompresses it if it is gzipped.
    pub fn open(path: &Path) -> Result<Self, ParseError> {
        let mut file = BufReader::new(File::open(path).map_err(|cause| ReadErrorKind::Io { cause })?);
        let is_gzip = file.fill_buf().map_err(|cause| ReadErrorKind::Io { cause })?.starts_with(&GZIP_MAGIC);
        Ok(if is_gzip { Self::new(flate2::bufread::MultiGzDecoder::new(file)) } else { Self::new(file) })
    }

    /// Decodes `source` as UTF-8, unless a byte order mark specifies another encoding.
    pub fn new(source: impl Read + Send + 'static) -> Self {
        let decoder = encoding_rs_io::DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding_rs::UTF_8))
            .bom_override(true)
            .build(source);
        Self { reader: BufReader::new(Box::new(decoder)), is_after_cr: false, line_count: 0, requeued: VecDeque::new() }
    }

    /// Queues `lines` for `read_line` to return again, before any other line.
    pub(super) fn requeue_lines(&mut self, lines: Vec<NumberedLine>) {
        self.requeued = lines.into_iter().chain(self.requeued.drain(..)).collect();
    }

    /// Returns up to `max_count` lines with their terminators, without consuming them.
    pub fn peek_lines(&mut self, max_count: usize) -> Result<Vec<String>, ParseError> {
        let mut lines = Vec::new();
        let mut bytes = Vec::new();
        while lines.len() < max_count
            && let Some(number) = self.read_line(&mut bytes)?
        {
            lines.push(NumberedLine { number, bytes: bytes.clone() });
        }
        let texts = lines.iter().map(|line| String::from_utf8_lossy(&line.bytes).into_owned()).collect();
        self.requeue_lines(lines);
        Ok(texts)
    }

    /// Replaces the contents of `line` with the next line, terminated by `\n`. Returns its 1-based number, or `None`
    /// at the end of the input.
    pub fn read_line(&mut self, line: &mut Vec<u8>) -> Result<Option<u64>, ParseError> {
        if let Some(NumberedLine { number, bytes }) = self.requeued.pop_front() {
            *line = bytes;
            return Ok(Some(number));
        }
        line.clear();
        let line_number = self.line_count + 1;
        loop {
            let buffer = self.reader.fill_buf().map_err(|cause| ReadErrorKind::Io { cause }.with_line(line_number))?;
            if std::mem::take(&mut self.is_after_cr) && buffer.first() == Some(&b'\n') {
                self.reader.consume(1);
                continue;
            }
            if buffer.is_empty() && line.is_empty() {
                return Ok(None);
            }
            let terminator_index = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let is_complete = terminator_index.is_some() || buffer.is_empty();
            let content_length = terminator_index.unwrap_or(buffer.len());
            line.extend(&buffer[..content_length]);
            self.is_after_cr = buffer.get(content_length) == Some(&b'\r');
            self.reader.consume(content_length + usize::from(terminator_index.is_some()));
            if line.len() > MAX_RECORD_BYTES {
                return Err(ReadErrorKind::LineTooLong { max_bytes: MAX_RECORD_BYTES }.with_line(line_number));
            }
            if is_complete {
                line.push(b'\n');
                self.line_count = line_number;
                return Ok(Some(line_number));
            }
        }
    }
}
