//! Lists the recordings of a corpus, with their metadata from `index.csv`.

use std::path::{Path, PathBuf};

use emberwatch_formats::{DecimalMark, ReadError, Sheet, SheetRow};

use super::error::{CorpusError, IndexCellError};

const INDEX_FILE_NAME: &str = "index.csv";
const DEFAULT_SOURCE: &str = "recordings";

/// The set that a recording belongs to: a value of the `set` column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SplitRole {
    Train,
    Calibrate,
    HoldOut,
}

impl SplitRole {
    pub const ALL: [Self; 3] = [Self::Train, Self::Calibrate, Self::HoldOut];

    pub fn name(self) -> &'static str {
        match self {
            Self::Train => "train",
            Self::Calibrate => "calibrate",
            Self::HoldOut => "holdout",
        }
    }

    /// Ignores case, spaces, hyphens and underscores in `name`.
    fn from_name(name: &str) -> Option<Self> {
        let normalized = name.to_lowercase().replace([' ', '-', '_'], "");
        Self::ALL.into_iter().find(|role| role.name() == normalized)
    }
}

/// The time at which each type of conventional alarm first sounded, where known.
#[derive(Clone, Copy, Default)]
pub(super) struct AlarmOnsets {
    pub any_s: Option<f64>,
    pub photoelectric_s: Option<f64>,
    pub ionization_s: Option<f64>,
}

/// The path and metadata of one recording file.
pub(super) struct IndexEntry {
    pub path: PathBuf,
    pub name: String,
    pub source: String,
    pub group: String,
    /// If `None`, the kind follows from whether the recording has an alarm or an ignition time.
    pub kind: Option<String>,
    pub role: Option<SplitRole>,
    /// On the recording's `time_s` axis.
    pub alarm_onsets: AlarmOnsets,
    /// On the recording's `time_s` axis.
    pub ignition_s: Option<f64>,
}

impl IndexEntry {
    /// Creates the entry of a file that no index describes. The file forms a group by itself.
    fn from_path(path: PathBuf) -> Self {
        let name = path.display().to_string();
        Self {
            path,
            group: name.clone(),
            name,
            source: DEFAULT_SOURCE.into(),
            kind: None,
            role: None,
            alarm_onsets: AlarmOnsets::default(),
            ignition_s: None,
        }
    }
}

/// Lists the recordings at `path`, which is a recording, an `index.csv`, or a directory that contains either.
pub(super) fn list_entries(path: &Path, decimal_mark: Option<DecimalMark>) -> Result<Vec<IndexEntry>, CorpusError> {
    let index_path = path.join(INDEX_FILE_NAME);
    let entries = if index_path.is_file() {
        read_index(&index_path, decimal_mark)?
    } else if path.is_dir() {
        let mut files = Vec::new();
        collect_recording_files(path, &mut files)?;
        files.sort();
        files.into_iter().map(IndexEntry::from_path).collect()
    } else if path.ends_with(INDEX_FILE_NAME) {
        read_index(path, decimal_mark)?
    } else {
        vec![IndexEntry::from_path(path.to_owned())]
    };
    if entries.is_empty() {
        return Err(CorpusError::NoRecordings { path: path.to_owned() });
    }
    Ok(entries)
}

/// Appends each `.csv` and `.csv.gz` file under `directory` to `files`, skipping hidden files and directories.
fn collect_recording_files(directory: &Path, files: &mut Vec<PathBuf>) -> Result<(), CorpusError> {
    let to_list_error = |source| CorpusError::ListDirectory { directory: directory.to_owned(), source };
    for entry in directory.read_dir().map_err(to_list_error)? {
        let entry = entry.map_err(to_list_error)?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if name.starts_with('.') {
            continue;
        }
        let path = entry.path();
        if entry.file_type().map_err(to_list_error)?.is_dir() {
            collect_recording_files(&path, files)?;
        } else if path.ends_with(INDEX_FILE_NAME) {
            return Err(CorpusError::NestedIndex { index_path: path });
        } else if name.ends_with(".csv") || name.ends_with(".csv.gz") {
            files.push(path);
        }
    }
    Ok(())
}

fn read_index(path: &Path, decimal_mark: Option<DecimalMark>) -> Result<Vec<IndexEntry>, ReadError> {
    let sheet = Sheet::open(path, &["file", "source", "group", "kind", "set", "alarm_s", "ignition_s"], decimal_mark)?;
    let file_column = sheet.require_column("file")?;
    let directory = path.parent().unwrap_or(Path::new(""));
    sheet.rows().map(|row| parse_entry(&sheet, row, file_column, directory)).collect()
}

/// Parses one `row` of the index. Its file name is relative to `directory`.
fn parse_entry(sheet: &Sheet, row: SheetRow, file_column: usize, directory: &Path) -> Result<IndexEntry, ReadError> {
    let find_filled_column = |header| sheet.find_column(header).filter(|column| !row.get_text(*column).is_empty());
    let get_text = |header| find_filled_column(header).map(|column| row.get_text(column));
    let parse_time_s = |header| sheet.find_column(header).map_or(Ok(None), |column| row.parse_number(column));
    let parse_role = |column| {
        let text = row.get_text(column);
        SplitRole::from_name(text)
            .ok_or_else(|| row.create_error(column, IndexCellError::UnknownRole { text: text.to_owned() }))
    };

    let name = row.get_text(file_column).replace('\\', "/");
    if name.is_empty() {
        return Err(row.create_error(file_column, IndexCellError::EmptyFileName));
    }
    let alarm_onsets = AlarmOnsets {
        any_s: parse_time_s("alarm_s")?,
        photoelectric_s: parse_time_s("alarm_photoelectric_s")?,
        ionization_s: parse_time_s("alarm_ionization_s")?,
    };
    Ok(IndexEntry {
        path: directory.join(&name),
        source: get_text("source").unwrap_or(DEFAULT_SOURCE).to_owned(),
        group: get_text("group").unwrap_or(&name).to_owned(),
        kind: get_text("kind").map(str::to_lowercase),
        role: find_filled_column("set").map(parse_role).transpose()?,
        alarm_onsets,
        ignition_s: parse_time_s("ignition_s")?,
        name,
    })
}
