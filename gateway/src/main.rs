//! The `emberwatch` executable: the command line, and the daemon that does the I/O for `emberwatch_core`.

mod backup;
mod benchmark;
mod cli;
mod daemon;
mod demo;
mod diagnostics;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use clap::Parser;

use crate::cli::{Cli, print_stderr};

fn main() -> ExitCode {
    match cli::run_command(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader of stdout, such as `head`, closed the pipe because it needs no more output.
        Err(error) if is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            print_stderr(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|io_error| io_error.kind() == ErrorKind::BrokenPipe)
}
