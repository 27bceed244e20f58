//! Errors of reading a table.

use std::path::PathBuf;

use emberwatch_formats::ReadError;

/// The reason why a table of labelled rows could not be read.
#[derive(Debug, thiserror::Error)]
pub enum TableError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{0}; --ignore drops a column")]
    NonNumericInput(ReadError),
    #[error("{}: no label among {headers:?}; name the column of 0 and 1 with --label", path.display())]
    NoLabelColumn { path: PathBuf, headers: Vec<String> },
    #[error("{}: no numeric column remains to be used as an input", path.display())]
    NoInputColumns { path: PathBuf },
    #[error(
        "{}: all {row_count} rows have an empty cell, most often in the column {header:?}{}",
        path.display(),
        if *is_label { "" } else { "; --ignore drops a column" }
    )]
    NoCompleteRows { path: PathBuf, row_count: usize, header: String, is_label: bool },
    #[error("{}: the columns {first:?} and {second:?} would both be called {identifier}; rename one", path.display())]
    DuplicateIdentifier { path: PathBuf, first: String, second: String, identifier: String },
}

/// The cause of a [`ReadError`] for an input value that is too large for `f32` arithmetic.
#[derive(Debug, thiserror::Error)]
#[error("the number {text} is too large; its magnitude must be less than {limit:e}")]
pub(super) struct ValueTooLarge {
    pub text: String,
    pub limit: f32,
}
