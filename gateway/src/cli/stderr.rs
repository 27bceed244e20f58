//! Messages on stderr.

use std::fmt::Display;
use std::io::{self, Write};

/// Prints `message` and a newline. Unlike `eprintln!`, it does not panic if stderr is closed.
pub fn print_stderr(message: impl Display) {
    writeln!(io::stderr(), "{message}").ok();
}
