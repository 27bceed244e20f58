//! `emberwatch scan`: discovers nodes, and prints a `[[node]]` table for each.

use std::io::{self, Write, stdout};
use std::path::{PathBuf, absolute};

use anyhow::{Result, ensure};

use super::stderr::print_stderr;
use crate::daemon::discovery::{self, DiscoveredNode};

#[derive(clap::Args)]
pub struct ScanArgs {
    /// Serial ports and I2C buses [default: every USB serial port, and a Pi's /dev/i2c-1]
    paths: Vec<PathBuf>,
}

/// Prints only TOML on stdout, so that the output can be pasted into a config.
pub fn scan_for_nodes(args: ScanArgs) -> Result<()> {
    let paths = if args.paths.is_empty() { discovery::list_default_paths() } else { args.paths };
    let paths: Vec<PathBuf> = paths.iter().map(absolute).collect::<io::Result<_>>()?;
    ensure!(!paths.is_empty(), "there is no USB serial port; plug a node in, or name a port such as /dev/serial0");
    print_stderr("Listening, for up to 20 s.");
    let mut node_count = 0;
    for (path, result) in paths.iter().zip(discovery::scan_ports(&paths)?) {
        match result {
            Ok(nodes) => {
                for node in &nodes {
                    node_count += 1;
                    write_node_table(&mut stdout().lock(), node_count, node)?;
                }
            }
            Err(error) => print_stderr(format_args!("{}: {error:#}", path.display())),
        }
    }
    ensure!(node_count > 0, "no node was found");
    Ok(())
}

/// `number` goes into the placeholder names of the node and its zone.
fn write_node_table(writer: &mut impl Write, number: usize, node: &DiscoveredNode) -> io::Result<()> {
    writeln!(writer, "[[node]]")?;
    writeln!(writer, "name = \"node-{number}\"")?;
    writeln!(writer, "zone = \"Room {number}\"")?;
    writeln!(writer, "{}", node.config_keys.to_string().trim_end())?;
    for note in node.format_notes() {
        writeln!(writer, "# {note}")?;
    }
    writeln!(writer)
}
