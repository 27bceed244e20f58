//! Decodes the records of a table with one column per quantity into times, readings and alarm states.

use emberwatch_quantities::{Quantity, Reading, ReadingError, Sample};

use super::columns::{ColumnLayout, ValueColumn};
use super::options::ReadOptions;
use super::row::Alarms;
use super::source::{DecodedRecord, LOOKAHEAD_RECORDS, RecordSource, SkipCount, SourceSummary};
use crate::column_role::find_date_order;
use crate::error::{CellError, ParseError, ReadErrorKind, UnitError};
use crate::normalize::normalize_name;
use crate::number::{self, DecimalMark, starts_with_number};
use crate::table::{Record, RecordReader, Table};
use crate::time::{ParsedTime, TimeFormat, TimeParser};
use crate::unit::Unit;

struct DecodedCell {
    reading: Reading,
    /// The cell or its column has an explicit unit.
    has_unit: bool,
}

pub(super) struct WideTableSource {
    leading_records: std::vec::IntoIter<Record>,
    records: RecordReader,
    record_buffer: Record,
    decoder: RecordDecoder,
}

impl WideTableSource {
    pub fn new(table: Table, options: &ReadOptions) -> Result<Self, ParseError> {
        let Table { header, body: mut records, delimiter, .. } = table;
        let header_line = header.line_number;
        let layout = ColumnLayout::new(header, &options.mappings).map_err(|kind| kind.with_line(header_line))?;
        let mut leading_records = records.read_records(LOOKAHEAD_RECORDS)?;
        let decoder = RecordDecoder::new(layout, delimiter, &mut leading_records, options)?;
        Ok(Self { leading_records: leading_records.into_iter(), records, record_buffer: Record::default(), decoder })
    }
}

impl RecordSource for WideTableSource {
    fn read_record(&mut self) -> Result<Option<DecodedRecord>, ParseError> {
        loop {
            if let Some(record) = self.leading_records.next() {
                self.record_buffer = record;
            } else if !self.records.read_record(&mut self.record_buffer)? {
                return Ok(None);
            }
            if let Some(decoded) = self.decoder.decode_record(&self.record_buffer)? {
                return Ok(Some(decoded));
            }
        }
    }

    fn get_time_parser(&self) -> &TimeParser {
        &self.decoder.time_parser
    }

    fn build_summary(&self) -> SourceSummary {
        let RecordDecoder { layout, time_parser, has_unit, skipped_rows, skipped_cells, .. } = &self.decoder;
        let get_name = |index: usize| layout.header.get(index).to_owned();
        let unitless_columns = layout.values.iter().filter(|column| !has_unit[column.quantity as usize]);
        SourceSummary {
            quantities: layout.values.iter().map(|column| column.quantity).collect(),
            unitless_columns: unitless_columns.map(|column| (column.quantity, get_name(column.index))).collect(),
            ignored_names: layout.ignored_names.clone(),
            unitless_time_column: time_parser.is_unit_unknown().then(|| get_name(layout.time.index)),
            skipped_rows: *skipped_rows,
            skipped_cells: *skipped_cells,
        }
    }
}

struct RecordDecoder {
    layout: ColumnLayout,
    time_parser: TimeParser,
    decimal_mark: Option<DecimalMark>,
    include_alarms: bool,
    /// For each quantity, whether its column or any of its cells so far has an explicit unit.
    has_unit: [bool; Quantity::COUNT],
    skipped_rows: SkipCount,
    skipped_cells: SkipCount,
}

impl RecordDecoder {
    /// Infers the decimal mark from `leading_records`. If the first of them is a units row, it is applied to `layout`
    /// and removed.
    fn new(
        mut layout: ColumnLayout,
        delimiter: u8,
        leading_records: &mut Vec<Record>,
        options: &ReadOptions,
    ) -> Result<Self, ParseError> {
        if leading_records.first().is_some_and(|record| is_units_row(record, &layout)) {
            let units_row = leading_records.remove(0);
            apply_units_row(&units_row, &mut layout).map_err(|kind| kind.with_line(units_row.line_number))?;
        }
        let numeric_indices: Vec<usize> =
            layout.values.iter().map(|column| column.index).chain([layout.time.index]).collect();
        let numeric_cells =
            leading_records.iter().flat_map(|record| numeric_indices.iter().map(|index| record.get(*index)));
        let stated_order = find_date_order(layout.header.get(layout.date_index.unwrap_or(layout.time.index)));
        let mut has_unit = [false; Quantity::COUNT];
        for column in &layout.values {
            has_unit[column.quantity as usize] = column.unit.is_some();
        }
        Ok(Self {
            time_parser: TimeParser::new(layout.time.format, options.date_order.or(stated_order)),
            decimal_mark: options.decimal_mark.or(DecimalMark::infer_from_cells(numeric_cells, delimiter)),
            include_alarms: options.include_alarms,
            has_unit,
            skipped_rows: SkipCount::default(),
            skipped_cells: SkipCount::default(),
            layout,
        })
    }

    /// Returns `None` for a record that is not data: a repeated header, a summary, or a remark without readings.
    fn decode_record(&mut self, record: &Record) -> Result<Option<DecodedRecord>, ParseError> {
        let ColumnLayout { header, time, values, .. } = &self.layout;
        let time_cell = record.get(time.index);
        if time_cell == header.get(time.index) && record.iter().eq(header.iter()) {
            return Ok(None);
        }
        if is_summary_row(record, time.index, self.layout.date_index) {
            self.skipped_rows.record_line(record.line_number);
            return Ok(None);
        }
        record.validate_width(header)?;
        let has_readings = values.iter().any(|column| !number::is_missing_value(record.get(column.index)));
        if !has_readings && !starts_with_number(time_cell) {
            self.skipped_rows.record_line(record.line_number);
            return Ok(None);
        }
        Ok(Some(DecodedRecord {
            line_number: record.line_number,
            time: self.decode_time(record)?,
            sample: self.decode_sample(record)?,
            alarms: self.decode_alarms(record)?,
        }))
    }

    fn decode_time(&mut self, record: &Record) -> Result<ParsedTime, ParseError> {
        let ColumnLayout { header, time, date_index, .. } = &self.layout;
        let time_cell = record.get(time.index);
        if time_cell.is_empty() {
            return Err(record.create_cell_error(header, time.index, CellError::MissingTime));
        }
        let result = match date_index {
            Some(date_index) if is_time_of_day(time_cell) => {
                self.time_parser.parse_cell(&format!("{} {time_cell}", record.get(*date_index)), self.decimal_mark)
            }
            _ => self.time_parser.parse_cell(time_cell, self.decimal_mark),
        };
        result.map_err(|cause| record.create_cell_error(header, time.index, cause))
    }

    fn decode_sample(&mut self, record: &Record) -> Result<Sample, ParseError> {
        let header = &self.layout.header;
        let mut sample = Sample::EMPTY;
        for column in &self.layout.values {
            let cell = record.get(column.index);
            let DecodedCell { reading, has_unit } = decode_cell(cell, column, self.decimal_mark)
                .map_err(|cause| record.create_cell_error(header, column.index, cause))?;
            self.has_unit[column.quantity as usize] |= has_unit;
            if reading == Err(ReadingError::SensorError) {
                self.skipped_cells.record_line(record.line_number);
            }
            sample.set(column.quantity, reading);
        }
        Ok(sample)
    }

    fn decode_alarms(&self, record: &Record) -> Result<Alarms, ParseError> {
        if !self.include_alarms {
            return Ok(Alarms::default());
        }
        let is_sounding = |index: Option<usize>| match index {
            Some(index) => number::parse_flag(record.get(index), self.decimal_mark)
                .map(|flag| flag == Some(true))
                .map_err(|cause| record.create_cell_error(&self.layout.header, index, cause)),
            None => Ok(false),
        };
        let any = is_sounding(self.layout.any_alarm_index)?;
        let photoelectric = is_sounding(self.layout.photoelectric_alarm_index)?;
        let ionization = is_sounding(self.layout.ionization_alarm_index)?;
        Ok(Alarms { any: any || photoelectric || ionization, photoelectric, ionization })
    }
}

/// Returns whether `record` has a word such as `Average`, or an error value, instead of its time or date. If the time
/// is empty, the word may be in the first cell.
pub(super) fn is_summary_row(record: &Record, time_index: usize, date_index: Option<usize>) -> bool {
    let is_word = |cell: &str| {
        // A date may start with the name of a month or a weekday, but then has several numbers.
        cell.starts_with(|c: char| c.is_alphabetic() || c == '#')
            && cell.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()).count() < 2
    };
    let time_cell = record.get(time_index);
    is_word(if time_cell.is_empty() { record.get(0) } else { time_cell })
        || date_index.is_some_and(|index| is_word(record.get(index)))
}

fn is_time_of_day(cell: &str) -> bool {
    cell.find(':').is_some_and(|colon_index| colon_index <= 2)
}

fn is_units_row(record: &Record, layout: &ColumnLayout) -> bool {
    !starts_with_number(record.get(layout.time.index))
        && layout.values.iter().any(|column| Unit::parse(column.quantity, record.get(column.index)).is_some())
}

fn apply_units_row(record: &Record, layout: &mut ColumnLayout) -> Result<(), ReadErrorKind> {
    for column in &mut layout.values {
        let text = record.get(column.index);
        if !number::is_missing_value(text) {
            let unit = parse_column_unit(text, column).map_err(|cause| ReadErrorKind::InvalidUnitsRow { cause })?;
            column.unit = Some(unit);
        }
    }
    let time_unit = normalize_name(record.get(layout.time.index));
    if ["ms", "min", "h"].contains(&time_unit.as_str()) && layout.time.format == TimeFormat::Auto {
        return Err(ReadErrorKind::TimeUnitNotSeconds { unit: time_unit });
    }
    Ok(())
}

/// Parses `text` as a unit of the column's quantity. It must equal `column.unit` if that is set.
fn parse_column_unit(text: &str, column: &ValueColumn) -> Result<Unit, UnitError> {
    Unit::parse(column.quantity, text)
        .filter(|unit| column.unit.is_none_or(|column_unit| column_unit == *unit))
        .ok_or_else(|| UnitError { unit: text.to_owned(), quantity: column.quantity })
}

fn decode_cell(cell: &str, column: &ValueColumn, decimal_mark: Option<DecimalMark>) -> Result<DecodedCell, CellError> {
    if cell.is_empty() {
        return Ok(DecodedCell { reading: Err(ReadingError::NotReported), has_unit: false });
    }
    if number::is_missing_value(cell) || number::is_overflow_marker(cell) || number::is_spreadsheet_error(cell) {
        return Ok(DecodedCell { reading: Err(ReadingError::SensorError), has_unit: false });
    }
    let (value, unit_text) = number::parse_number(cell, decimal_mark)?;
    let unit = if unit_text.is_empty() { column.unit } else { Some(parse_column_unit(unit_text, column)?) };
    Ok(DecodedCell { reading: Ok(column.convert_value(value, unit)), has_unit: unit.is_some() })
}
