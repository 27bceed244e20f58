//! Splits a byte stream into lines of text, and assesses whether each may be corrupted.

use super::syntax::NOISE_CHAR;

pub(super) const MAX_LINE_BYTES: usize = 1024;
/// The bytes of text that must follow noise before a line is intact. Binary data contains a valid short line such as
/// `\n5\n` about once per megabyte, but in practice never within this much text.
const MIN_BYTES_SINCE_NOISE: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Integrity {
    Intact,
    /// The first line, whose start is missing if the port was opened during its transmission.
    PossiblyTruncated,
    /// The line contains or closely follows bytes that are not text.
    Noisy,
}

pub(super) struct TextLine {
    pub text: String,
    pub integrity: Integrity,
}

#[derive(Debug)]
pub(super) struct LineSplitter {
    buffer: Vec<u8>,
    is_first_line: bool,
    /// The current line has exceeded `MAX_LINE_BYTES`, so its remainder is discarded.
    is_overlong: bool,
    bytes_since_noise: usize,
}

impl LineSplitter {
    pub fn new() -> Self {
        Self { buffer: Vec::new(), is_first_line: true, is_overlong: false, bytes_since_noise: MIN_BYTES_SINCE_NOISE }
    }

    /// Consumes `byte`. Returns the line that it terminates, unless that line is blank or overlong.
    #[inline]
    pub fn push_byte(&mut self, byte: u8) -> Option<TextLine> {
        if byte == b'\n' || byte == b'\r' {
            return self.finish_line();
        }
        if self.buffer.len() == MAX_LINE_BYTES {
            // At a wrong baud rate no terminator arrives, so an empty noisy line signals the unreadable input.
            self.buffer.clear();
            self.is_overlong = true;
            self.bytes_since_noise = 0;
            return Some(TextLine { text: String::new(), integrity: Integrity::Noisy });
        }
        self.buffer.push(byte);
        None
    }

    fn finish_line(&mut self) -> Option<TextLine> {
        let line = if self.is_overlong || self.buffer.trim_ascii().is_empty() {
            None
        } else {
            let text = decode_line(&self.buffer);
            let integrity = self.assess_integrity(&text);
            Some(TextLine { text, integrity })
        };
        self.buffer.clear();
        self.is_first_line = false;
        self.is_overlong = false;
        line
    }

    /// Updates `bytes_since_noise` with `text`, and returns the integrity of that line.
    fn assess_integrity(&mut self, text: &str) -> Integrity {
        self.bytes_since_noise =
            if text.contains(NOISE_CHAR) { 0 } else { self.bytes_since_noise.saturating_add(text.len() + 1) };
        if self.bytes_since_noise < MIN_BYTES_SINCE_NOISE {
            Integrity::Noisy
        } else if self.is_first_line {
            Integrity::PossiblyTruncated
        } else {
            Integrity::Intact
        }
    }
}

/// Decodes UTF-8 and the unit symbols of legacy encodings, and removes ANSI escape sequences. Other invalid bytes, and
/// control characters except tab, become `NOISE_CHAR`.
fn decode_line(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| match byte {
            // Latin-1's ° ² ³ µ º.
            0xb0 | 0xb2 | 0xb3 | 0xb5 | 0xba => char::from(*byte),
            // The degree signs of code page 437 and of character LCDs.
            0xf8 | 0xdf => '°',
            _ => NOISE_CHAR,
        }));
    }
    let is_control = |c: char| c.is_control() && c != '\t';
    if text.contains(is_control) {
        strip_ansi_escapes(&text).replace(is_control, &NOISE_CHAR.to_string())
    } else {
        text
    }
}

/// Removes each complete control sequence, such as the colour code `ESC[0;36m`.
fn strip_ansi_escapes(text: &str) -> String {
    const INTRODUCER: &str = "\x1b[";
    let mut parts = text.split(INTRODUCER);
    let mut stripped = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let after_parameters = part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        match after_parameters.strip_prefix(|c: char| c.is_ascii_alphabetic()) {
            Some(after_sequence) => stripped.push_str(after_sequence),
            None => stripped.extend([INTRODUCER, part]),
        }
    }
    stripped
}
