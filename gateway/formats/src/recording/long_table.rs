//! Reads a long-format table, such as an export from Home Assistant or InfluxDB. It is grouped by series and not by
//! time, so it is read whole.

use std::collections::BTreeMap;

use emberwatch_quantities::{Quantity, Sample};

use super::columns::{ValueColumn, list_ignored_names, select_value_columns, validate_mappings};
use super::decoder::is_summary_row;
use super::long_layout::LongLayout;
use super::median::compute_median;
use super::options::ReadOptions;
use super::source::{DecodedRecord, LOOKAHEAD_RECORDS, MAX_BUFFERED_ROWS, RecordSource, SourceSummary};
use crate::column_role::{RoleMatch, assign_role};
use crate::error::{LongTableError, ParseError, ReadErrorKind};
use crate::number::{self, DecimalMark, NumberError};
use crate::qualified_name::QualifiedName;
use crate::table::{Record, Table};
use crate::time::{ParsedTime, TimeParser};
use crate::unit::MAX_INITIAL_TEMPERATURE_C;

const MAX_SERIES: usize = 1000;
/// Home Assistant omits unchanged values, so each is repeated at the entity's median interval, clamped to this range.
/// The minimum makes a brief outlier count as one reading.
const MIN_REPEAT_INTERVAL_S: f64 = 10.0;
const MAX_REPEAT_INTERVAL_S: f64 = 300.0;
/// A value is repeated for at most this long, so that a dead sensor does not appear to report indefinitely.
const MAX_HOLD_PERIOD_S: f64 = 86_400.0;
/// Each reading takes 24 bytes.
const MAX_READINGS: usize = 10_000_000;

struct Point {
    line_number: u64,
    time_s: f64,
    /// `None` for a non-numeric state, such as `unavailable` or `unknown`, which starts a gap.
    value: Option<f64>,
}

struct SeriesReading {
    line_number: u64,
    time_s: f64,
    quantity: Quantity,
    value: f32,
}

pub(super) struct LongTableSource {
    /// Oldest first.
    readings: std::vec::IntoIter<SeriesReading>,
    /// The time of the oldest row of any series.
    start_s: f64,
    time_parser: TimeParser,
    summary: SourceSummary,
}

impl LongTableSource {
    pub fn new(table: Table, layout: LongLayout, options: &ReadOptions) -> Result<Self, ParseError> {
        let has_entities = layout.has_entities;
        let column_names = layout.header.to_vec();
        let time_name = layout.header.get(layout.time.index).to_owned();
        let mut time_parser = TimeParser::new(layout.time.format, options.date_order);
        let mut summary = SourceSummary::default();
        let series = read_series(table, layout, options, &mut time_parser, &mut summary)?;
        if series.is_empty() {
            return Err(ReadErrorKind::NoReadings.into());
        }
        let times_s = series.values().flatten().map(|point| point.time_s);
        let start_s = times_s.clone().fold(f64::INFINITY, f64::min);
        let end_s = times_s.fold(start_s, f64::max);

        let names = Record::from_cells(0, series.keys());
        let series_mappings =
            options.mappings.iter().filter(|mapping| !column_names.iter().any(|name| mapping.matches_column(name)));
        validate_mappings(&names, series_mappings)?;
        let roles: Vec<RoleMatch> = names.iter().map(|name| assign_series_role(name, has_entities, options)).collect();
        let columns = select_value_columns(&roles, &names)?;
        summary.ignored_names =
            list_ignored_names(&roles, &names, |index| columns.iter().any(|column| column.index == index));
        summary.unitless_time_column = time_parser.is_unit_unknown().then_some(time_name);

        let mut readings = Vec::new();
        for (index, (name, mut points)) in series.into_iter().enumerate() {
            let Some(column) = columns.iter().find(|column| column.index == index) else {
                continue;
            };
            points.sort_by(|left, right| left.time_s.total_cmp(&right.time_s));
            validate_temperature_unit(&name, column, &points)?;
            append_readings(&points, column, has_entities.then_some(end_s), &mut readings)?;
            for point in points.iter().filter(|point| point.value.is_none()) {
                summary.skipped_cells.record_line(point.line_number);
            }
            summary.quantities.push(column.quantity);
            if column.unit.is_none() {
                summary.unitless_columns.push((column.quantity, name));
            }
        }
        readings.sort_by(|left, right| left.time_s.total_cmp(&right.time_s));
        Ok(Self { readings: readings.into_iter(), start_s, time_parser, summary })
    }
}

impl RecordSource for LongTableSource {
    fn read_record(&mut self) -> Result<Option<DecodedRecord>, ParseError> {
        Ok(self.readings.next().map(|SeriesReading { line_number, time_s, quantity, value }| {
            let seconds = ((time_s - self.start_s) * 1000.0).round() / 1000.0;
            let time = ParsedTime { seconds, lacks_seconds: false };
            DecodedRecord::new(line_number, time, Sample::from_iter([(quantity, value)]))
        }))
    }

    fn get_time_parser(&self) -> &TimeParser {
        &self.time_parser
    }

    fn build_summary(&self) -> SourceSummary {
        self.summary.clone()
    }
}

/// Returns the points of each series by its name, in the order of the file.
fn read_series(
    table: Table,
    mut layout: LongLayout,
    options: &ReadOptions,
    time_parser: &mut TimeParser,
    summary: &mut SourceSummary,
) -> Result<BTreeMap<String, Vec<Point>>, ParseError> {
    let Table { mut body, delimiter, .. } = table;
    let mut records = body.read_records(LOOKAHEAD_RECORDS)?;
    let value_cells = records.iter().map(|record| record.get(layout.value_index));
    let numeric_cells = value_cells.filter(|cell| number::split_number_and_unit(cell).1.is_empty());
    let decimal_mark = options.decimal_mark.or(DecimalMark::infer_from_cells(numeric_cells, delimiter));
    let mut series: BTreeMap<String, Vec<Point>> = BTreeMap::new();
    let mut row_count = 0;
    while !records.is_empty() {
        for record in &records {
            let line_number = record.line_number;
            // InfluxDB starts a new header wherever the tags change.
            if record.iter().any(|cell| cell == layout.header.get(layout.time.index))
                && let Some(next_layout) = LongLayout::from_header(record, &options.mappings)?
            {
                layout = next_layout;
                continue;
            }
            let is_remark =
                record.get(layout.time.index).is_empty() && !number::starts_with_number(record.get(layout.value_index));
            if is_remark || is_summary_row(record, layout.time.index, None) {
                summary.skipped_rows.record_line(line_number);
                continue;
            }
            let point = parse_point(record, &layout, time_parser, decimal_mark)?;
            series.entry(layout.build_series_name(record)).or_default().push(point);
            row_count += 1;
            if row_count > MAX_BUFFERED_ROWS {
                return Err(ReadErrorKind::TooManyRowsToSort { max_rows: MAX_BUFFERED_ROWS }.with_line(line_number));
            }
            if series.len() > MAX_SERIES {
                return Err(LongTableError::TooManySeries { max_series: MAX_SERIES }.into());
            }
        }
        records = body.read_records(LOOKAHEAD_RECORDS)?;
    }
    Ok(series)
}

fn parse_point(
    record: &Record,
    layout: &LongLayout,
    time_parser: &mut TimeParser,
    decimal_mark: Option<DecimalMark>,
) -> Result<Point, ParseError> {
    let LongLayout { header, time, value_index, .. } = layout;
    record.validate_width(header)?;
    let parsed_time = time_parser
        .parse_cell(record.get(time.index), decimal_mark)
        .map_err(|cause| record.create_cell_error(header, time.index, cause))?;
    let value = match number::parse_number(record.get(*value_index), decimal_mark) {
        Ok((value, "")) => Some(value),
        Err(cause @ NumberError::AmbiguousSeparator { .. }) => {
            return Err(record.create_cell_error(header, *value_index, cause));
        }
        _ => None,
    };
    Ok(Point { line_number: record.line_number, time_s: parsed_time.seconds, value })
}

/// A series may have any prefix, since it is usually named after its room or its device.
fn assign_series_role(name: &str, has_entities: bool, options: &ReadOptions) -> RoleMatch {
    // Entities such as `number.hall_temperature` are settings.
    let is_other_domain = has_entities && name.contains('.') && !name.split('.').any(|part| part == "sensor");
    assign_role(name, QualifiedName::parse(name).filter(|_| !is_other_domain).as_ref(), &options.mappings)
}

/// Fails for a temperature without a unit whose median suggests °F.
fn validate_temperature_unit(name: &str, column: &ValueColumn, points: &[Point]) -> Result<(), LongTableError> {
    if column.quantity == Quantity::TemperatureC
        && column.unit.is_none()
        && compute_median(points.iter().filter_map(|point| point.value))
            .is_some_and(|median| median > f64::from(MAX_INITIAL_TEMPERATURE_C))
    {
        return Err(LongTableError::AmbiguousTemperatureUnit { name: name.to_owned() });
    }
    Ok(())
}

/// Appends a reading for each numeric point. If `hold_until_s` is set, each is repeated until half an interval before
/// the next point, and the last until that time.
fn append_readings(
    points: &[Point],
    column: &ValueColumn,
    hold_until_s: Option<f64>,
    readings: &mut Vec<SeriesReading>,
) -> Result<(), LongTableError> {
    let interval_s = compute_median(points.array_windows().map(|[previous, next]| next.time_s - previous.time_s))
        .unwrap_or(0.0)
        .clamp(MIN_REPEAT_INTERVAL_S, MAX_REPEAT_INTERVAL_S);
    for (index, point) in points.iter().enumerate() {
        let Some(value) = point.value.map(|value| column.convert_value(value, column.unit)) else {
            continue;
        };
        let hold_end_s = hold_until_s
            .map_or(point.time_s, |end_s| points.get(index + 1).map_or(end_s, |next| next.time_s - interval_s / 2.0));
        let repeat_count = ((hold_end_s - point.time_s).clamp(0.0, MAX_HOLD_PERIOD_S) / interval_s) as u32;
        for repeat in 0..=repeat_count {
            if readings.len() == MAX_READINGS {
                return Err(LongTableError::TooManyReadings { max_readings: MAX_READINGS });
            }
            let time_s = point.time_s + f64::from(repeat) * interval_s;
            readings.push(SeriesReading { line_number: point.line_number, time_s, quantity: column.quantity, value });
        }
    }
    Ok(())
}
