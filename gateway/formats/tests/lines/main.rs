//! Tests of `LineReader` with the text that sketches print.

mod esphome_node;
mod labels;
mod properties;
mod rows;
mod sensor_names;
mod serial_stream;
mod support;
mod vendor_examples;
