//! Options that resolve ambiguities in the format of a recording.

use emberwatch_formats::{ColumnMapping, DateOrder, DecimalMark, ReadOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "Reading recordings")]
pub struct RecordingOptions {
    /// Read a column as a standard label, or ignore it: "Temp 1=temperature_f", "Spare=ignore"
    #[arg(long = "map", value_name = "COLUMN=LABEL")]
    mappings: Vec<ColumnMapping>,
    /// The decimal mark, where 1,234 is ambiguous
    #[arg(long = "decimal", value_name = "point|comma")]
    decimal_mark: Option<DecimalMark>,
    /// The order of day and month, where 03/02/2026 is ambiguous
    #[arg(long = "dates", value_name = "dmy|mdy")]
    date_order: Option<DateOrder>,
}

impl RecordingOptions {
    pub fn to_read_options(&self) -> ReadOptions {
        ReadOptions {
            mappings: self.mappings.clone(),
            decimal_mark: self.decimal_mark,
            date_order: self.date_order,
            include_alarms: false,
        }
    }
}
