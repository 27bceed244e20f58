//! Decides which lines of the config an error may quote.
//!
//! A secret can stand under any misspelt key, so a line is quoted only if every key on it is known to be public.

/// The keys whose values are never secret.
const PUBLIC_KEYS: [&str; 44] = [
    "active_low",
    "address",
    "analog",
    "baud",
    "chip",
    "chips",
    "clients",
    "columns",
    "confirm",
    "data_dir",
    "days",
    "file",
    "floor",
    "formula",
    "from",
    "gpio",
    "hosts",
    "i2c",
    "id",
    "input",
    "interval_s",
    "learning",
    "listen",
    "mdns",
    "modbus",
    "model",
    "name",
    "node",
    "on",
    "output",
    "pattern",
    "profile",
    "public_view",
    "pwm",
    "role",
    "schedule",
    "sensors",
    "serial",
    "service_date",
    "sounder",
    "to",
    "trust_clock",
    "zone",
    "zones",
];

/// Whether `line` is a section header, or assigns only to `PUBLIC_KEYS`. A comment may hold anything.
pub(crate) fn is_public_line(line: &str) -> bool {
    if line.contains('#') || line.contains("://") {
        return false;
    }
    let Some((assignments, _last_value)) = line.rsplit_once('=') else {
        let header = line.trim();
        return header.starts_with('[')
            && header.chars().all(|character| character.is_ascii_lowercase() || "[].".contains(character));
    };
    assignments.split('=').all(|text_before_value| {
        let key = text_before_value.rsplit(['{', ',', '.']).next().unwrap_or_default();
        PUBLIC_KEYS.contains(&key.trim())
    })
}
