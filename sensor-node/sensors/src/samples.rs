//! Constructors for the samples that the drivers return.

use emberwatch_quantities::{Quantity, ReadingError, Sample};

/// Returns a sample in which each of `quantities` has `error`.
pub(crate) fn build_error_sample(quantities: &[Quantity], error: ReadingError) -> Sample {
    let mut sample = Sample::EMPTY;
    for &quantity in quantities {
        sample.set(quantity, Err(error));
    }
    sample
}

/// Returns a sample in which `quantities[index]` has the value `values[index]`.
pub(crate) fn build_sample(quantities: &[Quantity], values: &[f32]) -> Sample {
    quantities.iter().copied().zip(values.iter().copied()).collect()
}
