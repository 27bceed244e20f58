//! `emberwatch manual`: generates the man pages and the shell completions.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use clap_complete::Shell;

#[derive(clap::Args)]
pub struct ManualArgs {
    /// The directory to install them under, such as /usr/local/share
    #[arg(value_name = "SHARE")]
    share_directory: PathBuf,
}

/// `root_command` is the definition of the whole command line.
pub fn write_manual(args: &ManualArgs, root_command: &clap::Command) -> Result<()> {
    let man_directory = args.share_directory.join("man/man1");
    fs::create_dir_all(&man_directory)?;
    clap_mangen::generate_to(root_command.clone(), man_directory)?;
    for (shell, subdirectory, file_name) in [
        (Shell::Bash, "bash-completion/completions", "emberwatch"),
        (Shell::Zsh, "zsh/vendor-completions", "_emberwatch"),
        (Shell::Fish, "fish/vendor_completions.d", "emberwatch.fish"),
    ] {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut root_command.clone(), "emberwatch", &mut script);
        let directory = args.share_directory.join(subdirectory);
        fs::create_dir_all(&directory)?;
        fs::write(directory.join(file_name), script)?;
    }
    Ok(())
}
