//! Options that select the input recordings of the training commands.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use emberwatch_train::corpus::{Corpus, LabelledRecording};

use super::recording::RecordingOptions;
use crate::cli::output::check_writable;
use crate::cli::stderr::print_stderr;

const RECORDING_EXTENSIONS: [&str; 2] = ["csv", "gz"];

#[derive(clap::Args)]
pub struct CorpusOptions {
    /// Recordings, or directories of them with or without an index.csv
    #[arg(required = true, value_name = "RECORDINGS")]
    pub paths: Vec<PathBuf>,
    /// Use only the recordings of this source in the index
    #[arg(long = "source", value_name = "NAME")]
    sources: Vec<String>,
    #[command(flatten)]
    pub format: RecordingOptions,
}

impl CorpusOptions {
    /// Fails if any of `output_paths` is not writable or would overwrite an input. Call it before a long computation.
    pub fn check_output_paths<'a>(&self, output_paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
        for path in output_paths {
            ensure!(!self.is_input_file(path), "{} is being read as an input; write to another file", path.display());
            check_writable(path)?;
        }
        Ok(())
    }

    /// Loads the recordings, and prints the corpus's notes on stderr.
    pub fn load_recordings(&self) -> Result<Vec<LabelledRecording>> {
        let corpus = Corpus::load(&self.paths, &self.sources, self.format.to_read_options())?;
        for note in &corpus.notes {
            print_stderr(format_args!("note: {note}"));
        }
        Ok(corpus.recordings)
    }

    /// Whether `path` exists and is one of `self.paths`, or is a recording in a directory among them.
    fn is_input_file(&self, path: &Path) -> bool {
        let Ok(path) = path.canonicalize() else {
            return false;
        };
        let is_recording = path
            .extension()
            .is_some_and(|actual| RECORDING_EXTENSIONS.iter().any(|expected| actual.eq_ignore_ascii_case(expected)));
        let mut input_paths = self.paths.iter().flat_map(|input_path| input_path.canonicalize());
        input_paths.any(|input_path| path == input_path || (is_recording && path.starts_with(input_path)))
    }
}
