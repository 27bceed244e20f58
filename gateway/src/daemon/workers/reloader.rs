//! Reloads the config at SIGHUP.

use anyhow::Result;

use emberwatch_core::Component;

use crate::daemon::handle::EngineHandle;
use crate::daemon::threading::{JobHandler, catch_panic};

/// Each job is one reload.
pub struct ConfigReloader(pub EngineHandle);

impl JobHandler for ConfigReloader {
    type Job = ();

    fn handle_jobs(&mut self, _jobs: &[()]) -> Result<()> {
        // An error or a panic is raised as a fault. A retry would apply a later edit that nobody asked to load.
        catch_panic(&Component::ConfigReloader, || self.0.reload_config("SIGHUP")).ok();
        Ok(())
    }
}
