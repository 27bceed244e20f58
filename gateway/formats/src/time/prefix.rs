//! Finds the timestamp that a serial monitor or a logger puts at the start of a line.

/// The length of `September 30, 2027, 10`.
const MAX_BYTES_BEFORE_MINUTES: usize = 24;
/// The integer digits of a Unix time in seconds and in milliseconds.
const UNIX_TIME_LENGTHS: [usize; 2] = [10, 13];
/// Completes a date such as syslog's `Jan  5`. It is a leap year, so that every day is valid.
const DEFAULT_YEAR: u16 = 2000;

/// Splits `line` into its timestamp, in a form that `TimeParser` accepts, and the remainder. The timestamp may be in
/// square brackets. It is not validated.
pub(crate) fn split_leading_timestamp(line: &str) -> Option<(String, &str)> {
    let text = line.trim_start_matches('[');
    let (timestamp, remainder) = split_unix_time(text).or_else(|| split_datetime(text))?;
    Some((timestamp, remainder.strip_prefix(']').unwrap_or(remainder)))
}

fn split_unix_time(text: &str) -> Option<(String, &str)> {
    let (number, remainder) = split_prefix(text, |c| c.is_ascii_digit() || c == '.');
    UNIX_TIME_LENGTHS.contains(&number.find('.').unwrap_or(number.len())).then(|| (number.to_owned(), remainder))
}

fn split_datetime(text: &str) -> Option<(String, &str)> {
    let colon_index = text.find(':').filter(|index| *index <= MAX_BYTES_BEFORE_MINUTES)?;
    let date = text[..colon_index].trim_end_matches(|c: char| c.is_ascii_digit());
    let (time, mut remainder) = split_prefix(&text[date.len()..], |c| c.is_ascii_digit() || c == ':' || c == '.');
    let parts: Vec<&str> = time.trim_end_matches(':').splitn(4, ':').collect();
    let [hours, minutes, seconds, milliseconds @ ..] = &parts[..] else {
        return None;
    };
    let lacks_year = date.starts_with(char::is_alphabetic) && date.split_whitespace().count() == 2;
    let year = if lacks_year { format!("{DEFAULT_YEAR} ") } else { String::new() };
    let mut timestamp = format!("{date}{year}{hours}:{minutes}:{seconds}");
    if let [milliseconds] = milliseconds {
        timestamp += &format!(".{milliseconds}");
    }
    // Python's logging module puts a comma before the milliseconds.
    if let Some((digits, after_digits)) =
        remainder.strip_prefix(',').map(|text| split_prefix(text, |c| c.is_ascii_digit()))
        && digits.len() == 3
        && after_digits.starts_with([' ', ']'])
    {
        timestamp += &format!(".{digits}");
        remainder = after_digits;
    }
    let suffix_length = measure_suffix(remainder);
    Some((timestamp + &remainder[..suffix_length], &remainder[suffix_length..]))
}

/// Returns the length of the zone, or of the AM or PM, at the start of `text`.
fn measure_suffix(text: &str) -> usize {
    let is_digit = |c: char| c.is_ascii_digit();
    if let Some(remainder) = text.strip_prefix(" AM").or_else(|| text.strip_prefix(" PM")) {
        let is_label = remainder.starts_with(char::is_alphanumeric) || remainder.trim_start().starts_with(is_digit);
        return if is_label { 0 } else { " PM".len() };
    }
    match text.strip_prefix(['+', '-']) {
        Some(offset) if offset.starts_with(is_digit) => {
            1 + split_prefix(offset, |c| is_digit(c) || c == ':').0.trim_end_matches(':').len()
        }
        _ => usize::from(text.starts_with('Z')),
    }
}

/// Splits `text` at the first character for which `is_included` is false.
fn split_prefix(text: &str, is_included: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !is_included(c)).unwrap_or(text.len()))
}
