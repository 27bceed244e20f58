//! `emberwatch run`: starts the gateway.

use anyhow::Result;

use super::options::ConfigOption;
use crate::daemon::loading::{LastGoodCopies, LoadedConfig};
use crate::daemon::{self, StoredData};

#[derive(clap::Args)]
pub struct RunArgs {
    #[command(flatten)]
    config: ConfigOption,
}

pub fn run_gateway(args: &RunArgs) -> Result<()> {
    let config_path = &args.config.path;
    let last_good = LastGoodCopies(config_path);
    let (config, config_fault) = last_good.load_config()?;
    let data_dir = config.data_dir.get_ref();
    let last_good_data_dir = last_good
        .get_previous_data_dir(&config)
        .or_else(|| last_good.get_config_copy_path().is_file().then(|| data_dir.clone()));
    let stored_data = StoredData::open(config_path, data_dir, last_good_data_dir)?;
    let mut loaded_config = LoadedConfig::new(config, config_path)?;
    loaded_config.faults.extend(config_fault);
    daemon::run_gateway(loaded_config, config_path, stored_data, |_| {})
}
