use std::path::PathBuf;

/// A storage failure. Where a message says "it", the caller has named the log or the file.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Database(#[from] sled::Error),
    #[error("it is damaged: {0}")]
    InvalidJson(#[from] serde_json::Error),
    #[error("it has format {format}, which this release does not read")]
    UnsupportedFormat { format: u32 },
    #[error("segment verification failed in {}: wrote {expected} records, read {actual}", path.display())]
    VerificationFailed { path: PathBuf, expected: usize, actual: usize },
    #[error("{} is damaged", path.display())]
    Damaged { path: PathBuf },
    #[error("{} is missing", path.display())]
    Lost { path: PathBuf },
    #[error("a segment needs {required_bytes} bytes, but only {available_bytes} are free")]
    InsufficientSpace { required_bytes: u64, available_bytes: u64 },
    #[error("its events and incidents alone are over `most_mb` ({max_mb}); raise that under [log]")]
    SizeLimitExceeded { max_mb: u32 },
}
