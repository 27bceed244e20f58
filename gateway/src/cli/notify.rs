//! `emberwatch notify`: sends a test notification to every recipient.

use std::io::{Write, stdout};

use anyhow::{Context, Result, ensure};
use emberwatch_config::Config;

use super::options::ConfigOption;

#[derive(clap::Args)]
pub struct NotifyArgs {
    #[command(flatten)]
    config: ConfigOption,
}

pub fn send_test_notifications(args: &NotifyArgs) -> Result<()> {
    let config_path = &args.config.path;
    let integrations = Config::from_file(config_path)?.integrations;
    let notify_config =
        integrations.notify.with_context(|| format!("{} has no [[notify.contact]]", config_path.display()))?;
    let results = emberwatch_integrations::send_test_notification(&integrations.gateway_name, &notify_config);
    let mut failure_count = 0;
    for (recipient, result) in notify_config.recipients.iter().zip(&results) {
        match result {
            Ok(()) => writeln!(stdout(), "{}: sent", recipient.name)?,
            Err(error) => {
                failure_count += 1;
                writeln!(stdout(), "{}: NOT sent: {error}", recipient.name)?;
            }
        }
    }
    ensure!(failure_count == 0, "not every contact was reached: {failure_count} of {} failed", results.len());
    Ok(())
}
