//! The canonical form in which labels, column names and units are compared.

/// Reduces `text` to lower-case letters and digits: `PM2.5 (µg/m³)` becomes `pm25ugm3`.
///
/// A decimal `.0` is dropped, so that `PM1.0` becomes `pm1` and stays distinct from `PM10`.
pub(crate) fn normalize_name(text: &str) -> String {
    // In a Windows-1252 file that was decoded as UTF-8, µ and ³ are replacement characters.
    let text = text.to_lowercase().replace("\u{fffd}g/m\u{fffd}", "ugm3").replace("\u{fffd}g/m", "ugm");
    let characters: Vec<char> = text.chars().collect();
    let mut normalized = String::new();
    for (index, &character) in characters.iter().enumerate() {
        let follows_digit = index > 0 && characters[index - 1].is_ascii_digit();
        let is_decimal_point = follows_digit
            && matches!(character, '.' | '_' | ',' | 'p' | ' ' | '-')
            && characters.get(index + 1).is_some_and(char::is_ascii_digit);
        match character {
            _ if is_decimal_point => normalized.push('.'),
            'µ' | 'μ' => normalized.push('u'),
            '³' => normalized.push('3'),
            '₂' => normalized.push('2'),
            '%' => normalized.push_str("pct"),
            'ω' => normalized.push_str("ohm"),
            '℃' => normalized.push('c'),
            '℉' => normalized.push('f'),
            'º' => {}
            _ if character.is_alphanumeric() => normalized.push(character),
            _ => {}
        }
    }
    normalized.replace(".0", "").replace('.', "")
}

/// Returns whether the two names have the same normalized form.
pub(crate) fn is_same_name(left: &str, right: &str) -> bool {
    normalize_name(left) == normalize_name(right)
}
