//! Loads the recordings that a list of paths refers to.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use emberwatch_formats::{ReadOptions, Recording};

use super::error::CorpusError;
use super::index::{self, IndexEntry};
use super::leakage;
use super::recording::LabelledRecording;
use crate::progress;

/// The `kind` of a test with artificial smoke. A warning there is not false, and its absence is no missed fire.
const AEROSOL_KIND: &str = "aerosol";

pub struct Corpus {
    pub recordings: Vec<LabelledRecording>,
    /// Notes for the user from reading the files, such as which columns were ignored.
    pub notes: Vec<String>,
}

/// The result of reading one file.
struct LoadedFile {
    notes: Vec<String>,
    segments: Vec<LabelledRecording>,
}

impl Corpus {
    /// Loads `paths`, each of which is a recording, an `index.csv`, or a directory that contains either.
    /// If `sources` is not empty, only the recordings of those sources are read.
    pub fn load(paths: &[PathBuf], sources: &[String], options: ReadOptions) -> Result<Self, CorpusError> {
        let options = ReadOptions { include_alarms: true, ..options };
        let mut entries = Vec::new();
        for path in paths {
            entries.extend(index::list_entries(path, options.decimal_mark)?);
        }
        validate_entries(&entries, sources)?;
        entries.retain(|entry| sources.is_empty() || sources.contains(&entry.source));
        let aerosol_note = remove_aerosol_entries(&mut entries)?;

        // Collecting every result first makes the reported error that of the first file, whichever thread fails first.
        let results: Vec<Result<LoadedFile, CorpusError>> =
            progress::map_in_parallel("Reading recordings", &entries, |entry| load_file(entry, &options));
        let mut recordings = Vec::new();
        let mut notes = Vec::new();
        for result in results {
            let file = result?;
            recordings.extend(file.segments);
            notes.extend(file.notes);
        }
        leakage::check_leakage(&recordings)?;
        let mut notes = merge_notes(notes);
        notes.extend(aerosol_note);
        Ok(Self { recordings, notes })
    }
}

/// Checks that each of `sources` occurs in `entries`, and that no recording is listed twice.
fn validate_entries(entries: &[IndexEntry], sources: &[String]) -> Result<(), CorpusError> {
    for source in sources {
        if !entries.iter().any(|entry| entry.source == *source) {
            return Err(CorpusError::UnknownSource { name: source.clone() });
        }
    }
    let mut names = HashSet::new();
    for entry in entries {
        if !names.insert(&entry.name) {
            return Err(CorpusError::DuplicateRecording { recording: entry.name.clone() });
        }
    }
    Ok(())
}

/// Removes those of `entries` whose kind is [`AEROSOL_KIND`], and returns a note if there are any.
fn remove_aerosol_entries(entries: &mut Vec<IndexEntry>) -> Result<Option<String>, CorpusError> {
    let file_count = entries.len();
    entries.retain(|entry| entry.kind.as_deref() != Some(AEROSOL_KIND));
    let removed_count = file_count - entries.len();
    if removed_count == 0 {
        return Ok(None);
    }
    if entries.is_empty() {
        return Err(CorpusError::OnlyAerosolRecordings { file_count });
    }
    Ok(Some(format!(
        "left out {removed_count} of {file_count} recordings, because the kind {AEROSOL_KIND:?} is neither a fire nor \
         everyday air"
    )))
}

fn load_file(entry: &IndexEntry, options: &ReadOptions) -> Result<LoadedFile, CorpusError> {
    let mut reader = Recording::open(&entry.path, options)?;
    let column_note = reader.describe_ignored_columns();
    let segments = LabelledRecording::read_segments(entry, &mut reader)?;
    Ok(LoadedFile { notes: column_note.into_iter().chain(reader.describe_skipped_input()).collect(), segments })
}

/// Merges the notes of files with the same ignored columns into one note.
fn merge_notes(notes: Vec<String>) -> Vec<String> {
    let mut notes_by_columns: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
    for note in &notes {
        let columns = note.split_once(": ignored").map_or(note.as_str(), |(_, columns)| columns);
        notes_by_columns.entry(columns).or_default().push(note);
    }
    notes_by_columns
        .into_values()
        .map(|notes| match notes.len() {
            1 => notes[0].clone(),
            file_count => format!("{}; the same in {} more files", notes[0], file_count - 1),
        })
        .collect()
}
