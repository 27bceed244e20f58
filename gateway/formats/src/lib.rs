//! Parsers for CSV recordings and for the text lines that sensor nodes print, and a CSV row encoder.

mod column_role;
mod error;
mod label;
mod line;
mod normalize;
mod number;
mod qualified_name;
mod recording;
mod sheet;
pub mod spreadsheet;
mod suggestion;
mod table;
mod time;
mod unit;

pub use column_role::{ColumnMapping, ParseColumnMappingError};
pub use error::{CellError, LongTableError, ReadError, ReadErrorKind, UnitError};
pub use label::UnknownLabelError;
pub use line::{
    DevicePayload, FlagKind, LineReader, NodeMap, NodeMapError, ParsedLine, PayloadFlag, is_node_id, parse_boolean,
};
pub use number::{DecimalMark, NumberError, ParseDecimalMarkError};
pub use recording::{Alarms, ReadOptions, Recording, Row};
pub use sheet::{Sheet, SheetRow};
pub use suggestion::find_closest_match;
pub use time::{DateOrder, ParseDateOrderError, TimeError};
