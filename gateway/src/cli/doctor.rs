//! `emberwatch doctor`: prints the results of the installation checks.

use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::options::ConfigOption;
use crate::diagnostics::{self, Check, CheckResult};

#[derive(clap::Args)]
pub struct DoctorArgs {
    #[command(flatten)]
    config: ConfigOption,
    /// Read /dev and /sys under this directory; for tests
    #[arg(long = "root", value_name = "ROOT", hide = true, default_value = "/")]
    system_root: PathBuf,
}

pub fn check_installation(args: &DoctorArgs) -> Result<()> {
    let mut writer = stdout().lock();
    let mut problem_count = 0;
    for Check { name, result } in diagnostics::run_checks(&args.config.path, &args.system_root) {
        match result {
            CheckResult::Passed => writeln!(writer, "ok       {name}")?,
            CheckResult::Skipped(reason) => writeln!(writer, "skipped  {name}: {reason}")?,
            CheckResult::Failed(problems) => {
                problem_count += problems.len();
                for problem in problems {
                    writeln!(writer, "PROBLEM  {name}: {problem}")?;
                    writeln!(writer, "         Cure: {}", problem.format_remediation())?;
                }
            }
        }
    }
    ensure!(problem_count == 0, "problems found: {problem_count}");
    Ok(())
}
