//! Parses the text that sketches print.
//!
//! `splitter` divides the byte stream into lines. `json`, `row_parser` or `pairs` parses a line into fields, and
//! `interpreter` decides which fields are readings.

mod channel;
mod device_payload;
mod field;
mod header;
mod interpreter;
mod json;
mod label_kind;
mod log_prefix;
mod node_map;
mod pairs;
mod parsed_line;
mod reader;
mod rejection;
mod row;
mod row_parser;
mod sensor_name;
mod splitter;
mod syntax;
mod value;

pub use device_payload::{DevicePayload, FlagKind, PayloadFlag, parse_boolean};
pub(crate) use label_kind::{LabelKind, has_only_stop_words};
pub use node_map::{NodeMap, NodeMapError};
pub use parsed_line::ParsedLine;
pub use reader::LineReader;
pub use syntax::is_node_id;
