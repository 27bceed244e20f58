//! Genetic programming of a binary classifier formula, with gplearn's operators and fitness function.
//!
//! Each generation is compiled to one [`Tape`], in which each distinct subtree appears once. The tape is executed
//! with SIMD instructions over blocks of rows that fit in cache.

mod breeder;
mod evolution;
mod fitness_cases;
mod hyperparameters;
mod kernel;
mod program;
mod range;
mod tape;

pub use evolution::{Evolution, GenerationStats};
pub use fitness_cases::FitnessCases;
pub use hyperparameters::{HyperparameterError, Hyperparameters};
pub use program::Program;
pub use range::{RangeError, validate_range};
pub use tape::{SubtreeSharing, Tape};
