//! `emberwatch demo`: runs the gateway on a simulated building, in a temporary directory.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};

use anyhow::{Context, Result};
use emberwatch_config::Config;

use super::stderr::print_stderr;
use crate::daemon::loading::LoadedConfig;
use crate::daemon::{self, StoredData};
use crate::demo::{self, TIMELINE};

const DEFAULT_PORT: u16 = 8080;
/// Makes the OS choose a free port.
const EPHEMERAL_PORT: u16 = 0;

#[derive(clap::Args)]
pub struct DemoArgs {
    /// The web UI's port on 127.0.0.1 [default: 8080, or any free one if that is in use]
    #[arg(long)]
    port: Option<u16>,
}

pub fn run_demo(args: &DemoArgs) -> Result<()> {
    let port = select_port(args.port)?;
    let directory = tempfile::Builder::new().prefix("emberwatch-demo-").tempdir()?;
    let config_path = directory.path().join("demo.toml");
    fs::write(&config_path, demo::format_config(port))?;
    let mut loaded_config = LoadedConfig::new(Config::from_file(&config_path)?, &config_path)?;
    loaded_config.site.simulated = true;
    print_stderr(format_args!("SIMULATED building: no reading here is real. Ctrl-C stops it.\n{TIMELINE}"));
    print_stderr(format_args!(
        "In another terminal, try status, log, silence or reset with --config {}\n",
        config_path.display()
    ));
    let stored_data = StoredData::open(&config_path, loaded_config.config.data_dir.get_ref(), None)?;
    daemon::run_gateway(loaded_config, &config_path, stored_data, |engine| {
        tokio::spawn(demo::simulate_nodes(engine.clone()));
    })
}

/// Returns `requested_port`, which must be free. Without one, returns the default port if it is free.
fn select_port(requested_port: Option<u16>) -> Result<u16> {
    let bind_loopback = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    match requested_port {
        Some(port) => {
            bind_loopback(port).with_context(|| format!("port {port} cannot be used"))?;
            Ok(port)
        }
        None if bind_loopback(DEFAULT_PORT).is_ok() => Ok(DEFAULT_PORT),
        None => Ok(EPHEMERAL_PORT),
    }
}
