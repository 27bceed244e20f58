//! Reports of results, as text for a terminal and as a self-contained HTML page.

pub mod adaptation;
mod document;
pub mod evaluation;
mod evaluation_charts;
pub mod evolution;
mod format;
mod ignition;
pub mod simulated_events;
pub mod training;

pub use document::{Block, Report};
