//! The constants that `build.rs` generates from the node's settings file.
#![allow(unused_imports, clippy::approx_constant, reason = "the contents depend on the node's settings")]

use emberwatch_formula::Op::*;
use emberwatch_formula::Term::{self, *};
use emberwatch_node::CompiledFormula;
use emberwatch_quantities::Quantity::*;
use emberwatch_sensors::AnalogChannel;

include!(concat!(env!("OUT_DIR"), "/settings.rs"));
