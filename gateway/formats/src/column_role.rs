//! Derives a column's role (time, sensor value, alarm) from its name or from a `--map` option.

use std::str::FromStr;

use emberwatch_quantities::Quantity;

use crate::label::{MatchKind, UnknownLabelError, parse_label};
use crate::line::LabelKind;
use crate::normalize::normalize_name;
use crate::qualified_name::QualifiedName;
use crate::table::MAX_COLUMNS;
use crate::time::{DateOrder, TimeFormat};
use crate::unit::Unit;

/// The labels that an error message lists for `--map`, besides the quantities.
const MAPPING_KEYWORDS: &[&str] = &["time_s", "timestamp", "alarm", "ignore"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ColumnRole {
    /// Of several time columns, the one with the lowest `rank` is used.
    Time {
        format: TimeFormat,
        rank: u8,
    },
    Date,
    /// `unit` is `None` if the column name has none.
    Value {
        quantity: Quantity,
        unit: Option<Unit>,
    },
    AnyAlarm,
    PhotoelectricAlarm,
    IonizationAlarm,
    Ignored,
}

impl ColumnRole {
    fn from_name(name: &str) -> Self {
        let time_role = |format, rank| Self::Time { format, rank };
        let counter_role = |tick_s, rank| time_role(TimeFormat::Counter { tick_s }, rank);
        match normalize_name(strip_time_annotation(name)).as_str() {
            // `ts` abbreviates "timestamp", whereas `t_s` and `t (s)` are in seconds.
            "ts" if name.trim().eq_ignore_ascii_case("ts") => time_role(TimeFormat::Auto, 0),
            "times" | "timesec" | "timeseconds" | "ts" | "seconds" | "elapseds" | "elapsedtimes" => {
                counter_role(1.0, 0)
            }
            "utc" | "epochutc" | "utcdatetime" | "timestamputc" | "timeutc" | "datetimeutc" | "epoch" | "epochs"
            | "epochms" | "unix" | "unixtime" | "unixtimestamp" | "timestamps" | "timestampms" => {
                time_role(TimeFormat::Auto, 1)
            }
            "timestamp" | "datetime" | "createdat" | "lastchanged" | "lastupdated" | "recorded" | "isotime" => {
                time_role(TimeFormat::Auto, 2)
            }
            "time" | "hhmmss" | "localdatetime" | "localtime" | "elapsed" | "elapsedtime" => {
                time_role(TimeFormat::Auto, 3)
            }
            "timems" | "ms" | "millis" => counter_role(0.001, 4),
            "timemin" | "timeminutes" | "minutes" => counter_role(60.0, 4),
            // Govee's name continues with the sample interval.
            label if label.starts_with("timestampforsample") => time_role(TimeFormat::Auto, 2),
            "date" | "mmddyyyy" | "ddmmyyyy" | "yyyymmdd" => Self::Date,
            "alarm" | "firealarm" => Self::AnyAlarm,
            "alarmphotoelectric" => Self::PhotoelectricAlarm,
            "alarmionization" | "alarmionisation" => Self::IonizationAlarm,
            _ => match LabelKind::from_label(name) {
                LabelKind::Measurement { quantity, unit, .. } => Self::Value { quantity, unit },
                _ => Self::Ignored,
            },
        }
    }
}

/// Removes a zone or a format from a name such as `timestamp(Europe/Paris)` or `Date Time, GMT-04:00`. A unit, as in
/// `Time (h)`, is kept.
fn strip_time_annotation(name: &str) -> &str {
    let Some((stem, annotation)) = name.split_once(['(', '[', ',']) else {
        return name;
    };
    let annotation = annotation.to_lowercase();
    if ["/", ":", "gmt", "utc", "yy", "local"].iter().any(|marker| annotation.contains(marker)) { stem } else { name }
}

/// Returns the order that a column name such as `Time(DD/MM/YYYY h:mm:ss)` states.
pub(crate) fn find_date_order(name: &str) -> Option<DateOrder> {
    let normalized = normalize_name(name);
    [("ddmmyy", DateOrder::DayFirst), ("mmddyy", DateOrder::MonthFirst)]
        .into_iter()
        .find_map(|(pattern, order)| normalized.contains(pattern).then_some(order))
}

pub(crate) fn is_time_name(name: &str) -> bool {
    matches!(ColumnRole::from_name(name), ColumnRole::Time { .. } | ColumnRole::Date)
}

/// Counts the `cells` that would have a role as column names. A mapping by position names no cell.
pub(crate) fn count_known_names<'a>(cells: impl Iterator<Item = &'a str>, mappings: &[ColumnMapping]) -> usize {
    let get_role = |cell: &str| match mappings.iter().find(|mapping| mapping.matches_column(cell)) {
        Some(mapping) if mapping.get_column_index().is_none() => mapping.role,
        _ if cell.contains(char::is_alphabetic) => ColumnRole::from_name(cell),
        _ => ColumnRole::Ignored,
    };
    cells.filter(|cell| get_role(cell) != ColumnRole::Ignored).count()
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseColumnMappingError {
    #[error("{mapping:?} has no `=`; write it as COLUMN=LABEL, such as \"Temp 1=temperature_c\"")]
    MissingEquals { mapping: String },
    #[error(transparent)]
    UnknownLabel(#[from] UnknownLabelError),
}

/// A `--map COLUMN=LABEL` option.
#[derive(Clone, Debug)]
pub struct ColumnMapping {
    pub(crate) column_name: String,
    pub(crate) label: String,
    role: ColumnRole,
}

impl FromStr for ColumnMapping {
    type Err = ParseColumnMappingError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let Some((column_name, label)) = text.rsplit_once('=') else {
            return Err(ParseColumnMappingError::MissingEquals { mapping: text.to_owned() });
        };
        let role = ColumnRole::from_name(label);
        if role == ColumnRole::Ignored && label.trim() != "ignore" {
            return Err(UnknownLabelError { label: label.to_owned(), keywords: MAPPING_KEYWORDS }.into());
        }
        Ok(Self { column_name: column_name.trim().to_owned(), label: label.trim().to_owned(), role })
    }
}

impl ColumnMapping {
    /// Returns the 0-based index if `column_name` is a 1-based position.
    pub(crate) fn get_column_index(&self) -> Option<usize> {
        self.column_name.parse::<usize>().ok()?.checked_sub(1).filter(|index| *index < MAX_COLUMNS)
    }

    /// Returns the index of a mapping by position, unless that position is one of `column_names` or is beyond them.
    fn find_position(&self, column_names: &[&str]) -> Option<usize> {
        let is_name = column_names.iter().any(|name| self.matches_column(name));
        self.get_column_index().filter(|index| !is_name && *index < column_names.len())
    }

    /// Returns whether the mapping applies to any of `column_names`, by name or by position.
    pub(crate) fn matches_any_column(&self, column_names: &[&str]) -> bool {
        self.find_position(column_names).is_some() || column_names.iter().any(|name| self.matches_column(name))
    }

    /// Returns whether the mapping applies to `column_name`, ignoring case.
    pub(crate) fn matches_column(&self, column_name: &str) -> bool {
        self.column_name.to_lowercase() == column_name.to_lowercase()
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RoleMatch {
    pub role: ColumnRole,
    pub match_kind: MatchKind,
    /// Another alias of the same quantity takes precedence, unless it is also secondary.
    pub is_secondary: bool,
}

/// Returns the role of each of `column_names`. An entry of `mappings` overrides the role that a name implies. An
/// unknown prefix is taken for a device's name if columns of different quantities share it.
pub(crate) fn assign_roles<'a>(
    column_names: impl IntoIterator<Item = &'a str>,
    mappings: &[ColumnMapping],
) -> Vec<RoleMatch> {
    let names: Vec<&str> = column_names.into_iter().collect();
    // Sensor.Community's archive names its particle columns `P0`, `P1` and `P2`, without the part.
    let is_community_archive = names.contains(&"sensor_type");
    let parse_name = |name: &&str| match *name {
        "P0" | "P1" | "P2" if is_community_archive => QualifiedName::parse(&format!("PMS_{name}")),
        _ => QualifiedName::parse(name),
    };
    let qualified_names: Vec<Option<QualifiedName>> = names.iter().map(parse_name).collect();
    let is_accepted = |name: &&QualifiedName| {
        name.prefix.is_empty()
            || qualified_names
                .iter()
                .flatten()
                .any(|other| other.prefix == name.prefix && other.quantity != name.quantity)
    };
    let mut roles: Vec<RoleMatch> = names
        .iter()
        .zip(&qualified_names)
        .map(|(name, qualified_name)| assign_role(name, qualified_name.as_ref().filter(is_accepted), mappings))
        .collect();
    for mapping in mappings {
        if let Some(index) = mapping.find_position(&names) {
            roles[index] = RoleMatch { role: mapping.role, match_kind: MatchKind::Mapped, is_secondary: false };
        }
    }
    roles
}

/// Returns the role of the column or series `name`. `qualified_name` applies if the whole name has no role.
pub(crate) fn assign_role(name: &str, qualified_name: Option<&QualifiedName>, mappings: &[ColumnMapping]) -> RoleMatch {
    if let Some(mapping) = mappings.iter().find(|mapping| mapping.matches_column(name)) {
        return RoleMatch { role: mapping.role, match_kind: MatchKind::Mapped, is_secondary: false };
    }
    let role = match (ColumnRole::from_name(name), qualified_name) {
        (ColumnRole::Ignored, Some(&QualifiedName { quantity, unit, .. })) => ColumnRole::Value { quantity, unit },
        (role, _) => role,
    };
    let match_kind = if Quantity::from_name(name).is_some() { MatchKind::StandardName } else { MatchKind::Alias };
    let normalized = normalize_name(name);
    // The corrections that monitors apply for ambient air lower the readings in smoke.
    let is_corrected = normalized.contains("corrected") || (normalized.starts_with("pm") && normalized.contains("atm"));
    RoleMatch { role, match_kind, is_secondary: is_corrected || parse_label(&normalized).is_none() }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct TimeColumn {
    pub index: usize,
    pub format: TimeFormat,
}

/// Selects the time column by match kind and then by rank. A date column ranks below every time column.
pub(crate) fn select_time_column(roles: &[RoleMatch]) -> Option<TimeColumn> {
    let candidates = roles.iter().enumerate().filter_map(|(index, &RoleMatch { role, match_kind, .. })| match role {
        ColumnRole::Time { format, rank } => Some(((match_kind, rank), TimeColumn { index, format })),
        ColumnRole::Date => Some(((match_kind, u8::MAX), TimeColumn { index, format: TimeFormat::Auto })),
        _ => None,
    });
    candidates.min_by_key(|(precedence, _)| *precedence).map(|(_, column)| column)
}
