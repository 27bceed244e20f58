//! Errors of loading a corpus.

use std::io;
use std::path::PathBuf;

use emberwatch_formats::ReadError;

/// The reason why a corpus could not be loaded.
#[derive(Debug, thiserror::Error)]
pub enum CorpusError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("cannot list the directory {}", directory.display())]
    ListDirectory { directory: PathBuf, source: io::Error },
    #[error("a subdirectory has its own index; pass {} in place of its parent directory", index_path.display())]
    NestedIndex { index_path: PathBuf },
    #[error("{} contains no .csv or .csv.gz recordings", path.display())]
    NoRecordings { path: PathBuf },
    #[error("no recording has the source {name:?}")]
    UnknownSource { name: String },
    #[error("{recording} is listed twice")]
    DuplicateRecording { recording: String },
    #[error("{recording} has more than {max_rows} rows; split it into several files")]
    TooManyRows { recording: String, max_rows: usize },
    #[error(
        "{recording} has the kind {kind:?} but no alarm; set its alarm_s or ignition_s, or set its kind to everyday"
    )]
    MissingFireTime { recording: String, kind: String },
    #[error("the {column} of {recording} is {time_s}, outside the recording's time_s of {start_s} to {end_s}")]
    TimeOutOfRange { recording: String, column: &'static str, time_s: f64, start_s: f64, end_s: f64 },
    #[error("the first alarm of {recording} is at {alarm_s}, before its ignition_s of {ignition_s}")]
    AlarmBeforeIgnition { recording: String, alarm_s: f64, ignition_s: f64 },
    #[error("all {file_count} recordings have the kind \"aerosol\", which is neither a fire nor everyday air")]
    OnlyAerosolRecordings { file_count: usize },
    #[error("{first} and {second} are both in the group {group:?} but in different sets, so the group would leak")]
    GroupInSeveralSets { group: String, first: String, second: String },
    #[error(
        "{first} and {second} share readings, which would leak between sets; remove one, or give both the same group \
         in index.csv"
    )]
    SharedReadings { first: String, second: String },
}

/// The reason why a cell of `index.csv` is invalid. A [`ReadError`] adds the file, line and column.
#[derive(Debug, thiserror::Error)]
pub(super) enum IndexCellError {
    #[error("the file name is empty")]
    EmptyFileName,
    #[error("{text:?} is not train, calibrate or holdout")]
    UnknownRole { text: String },
}
