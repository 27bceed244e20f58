//! The rows of any recording are in order, and hold finite readings of the quantities that it declares.
#![no_main]

use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

use emberwatch_formats::{ReadOptions, Recording};
use emberwatch_quantities::Millis;
use libfuzzer_sys::fuzz_target;
use tempfile::NamedTempFile;

/// A short history export can expand to millions of rows.
const MAX_CHECKED_ROWS: usize = 5000;

/// `Recording` reads only from a path.
static INPUT_FILE: LazyLock<NamedTempFile> =
    LazyLock::new(|| NamedTempFile::new().expect("the temporary directory is writable"));

fuzz_target!(|bytes: &[u8]| {
    // Truncating to zero first would make ext4 flush the file for each input.
    INPUT_FILE.as_file().write_all_at(bytes, 0).expect("the input file is writable");
    INPUT_FILE.as_file().set_len(bytes.len() as u64).expect("the input file is writable");
    let options = ReadOptions { include_alarms: true, ..ReadOptions::default() };
    let recording = match Recording::open(INPUT_FILE.path(), &options) {
        Ok(recording) => recording,
        Err(error) => {
            let message = error.to_string();
            assert!(message.contains(&*INPUT_FILE.path().to_string_lossy()), "{message:?} does not name the file");
            return;
        }
    };
    assert_ne!(recording.interval(), Some(Millis::ZERO));
    let quantities: Vec<_> = recording.quantities().collect();
    let mut previous = None;
    for row in recording.take(MAX_CHECKED_ROWS).map_while(Result::ok) {
        if let Some(start_s) = row.segment_start_s {
            assert!(start_s.is_finite(), "{row:?}");
            assert_eq!(row.elapsed, Millis::ZERO);
        } else {
            assert!(previous.expect("the first row starts a segment") <= row.elapsed, "{row:?}");
        }
        assert!(row.elapsed < Millis::NEVER, "{row:?}");
        for (quantity, reading) in row.sample.iter_reported() {
            assert!(quantities.contains(&quantity), "{quantity} has no column");
            assert!(reading.ok().is_none_or(f32::is_finite), "{quantity} is {reading:?}");
        }
        previous = Some(row.elapsed);
    }
});
