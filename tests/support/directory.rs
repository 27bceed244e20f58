//! A temporary working directory, and the `emberwatch` commands that run in it.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::assertions::assert_contains_all;

pub const REPOSITORY_ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// Maps each column name to its cell.
pub type CsvRow = HashMap<String, String>;

pub struct CommandOutput {
    pub is_success: bool,
    pub stdout: String,
    pub stderr: String,
}

/// Deleted on drop. Each `arguments` parameter is a command line for `emberwatch`, which is split at whitespace.
pub struct TestDirectory(TempDir);

impl TestDirectory {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn join(&self, relative_path: &str) -> PathBuf {
        self.path().join(relative_path)
    }

    /// Creates any missing parent directory.
    pub fn write_file(&self, relative_path: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.join(relative_path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    /// Returns an empty string if the file is missing or unreadable.
    pub fn read_file(&self, relative_path: &str) -> String {
        fs::read_to_string(self.join(relative_path)).unwrap_or_default()
    }

    pub fn get_permission_bits(&self, relative_path: &str) -> u32 {
        self.join(relative_path).metadata().unwrap().permissions().mode() & 0o777
    }

    pub fn build_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_emberwatch"));
        command.args(arguments.split_whitespace()).current_dir(self.path());
        command
    }

    /// Accepts success and failure, but asserts that the command does not crash.
    #[track_caller]
    pub fn run_command(&self, arguments: &str) -> CommandOutput {
        let output = self.build_command(arguments).output().unwrap();
        let stdout = String::from_utf8(output.stdout).unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(matches!(output.status.code(), Some(0..=2)), "`{arguments}` crashed with {}: {stderr}", output.status);
        CommandOutput { is_success: output.status.success(), stdout, stderr }
    }

    /// Asserts that the command succeeds, and returns its stdout.
    #[track_caller]
    pub fn expect_success(&self, arguments: &str) -> String {
        let output = self.run_command(arguments);
        assert!(output.is_success, "`{arguments}` failed: {}", output.stderr);
        output.stdout
    }

    /// Asserts that the command fails, and that its stderr contains each substring in `expected`.
    #[track_caller]
    pub fn expect_failure(&self, arguments: &str, expected: &[&str]) {
        let output = self.run_command(arguments);
        assert!(!output.is_success, "`{arguments}` succeeded; expected an error containing {expected:?}");
        assert_contains_all(&output.stderr, expected);
    }

    /// Asserts that the command succeeds, and parses its stdout as CSV.
    #[track_caller]
    pub fn expect_csv(&self, arguments: &str) -> Vec<CsvRow> {
        csv::Reader::from_reader(self.expect_success(arguments).as_bytes()).deserialize().map(Result::unwrap).collect()
    }

    /// Asserts that the command succeeds, and parses its stdout as JSON.
    #[track_caller]
    pub fn expect_json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.expect_success(arguments)).unwrap()
    }

    /// Creates an API token whose name and role are `role`, and returns its `Authorization` header line.
    pub fn create_token_header(&self, role: &str) -> String {
        let token = self.expect_success(&format!("account add-token {role} {role} -c gateway.toml"));
        format!("Authorization: Bearer {}\r\n", token.trim())
    }
}
