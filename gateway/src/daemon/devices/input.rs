//! Reads one digital input, such as a button or a relay contact, from a GPIO line or a file.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use embedded_hal::digital::InputPin;
use emberwatch_config::InputEntry;
use linux_embedded_hal::CdevPin;

use super::gpio_line::GpioLine;
use crate::daemon::message::{EngineMessage, EngineSender};
use crate::daemon::threading::JobHandler;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct DigitalInput {
    pub name: String,
    /// If it is `None`, `file` is read.
    line: Option<GpioLine>,
    file: PathBuf,
    active_low: bool,
}

impl DigitalInput {
    pub fn from_entry(entry: &InputEntry) -> Self {
        Self {
            name: entry.name.to_string(),
            line: entry.gpio.as_ref().map(|number| GpioLine::new(entry.chip.as_ref(), number)),
            file: entry.file.as_ref().map(|path| path.get_ref().clone()).unwrap_or_default(),
            active_low: entry.active_low,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Low,
    High,
    /// The file holds neither 0 nor 1, as while it is being rewritten.
    Invalid,
}

/// Each job is one poll. A level is reported once two consecutive polls agree, which filters bounce and spikes.
pub(super) struct InputReader {
    input: DigitalInput,
    engine: EngineSender,
    pin: Option<CdevPin>,
    previous_level: Option<Level>,
    reported_level: Option<Level>,
}

impl InputReader {
    pub fn new(input: DigitalInput, engine: EngineSender) -> Self {
        Self { input, engine, pin: None, previous_level: None, reported_level: None }
    }

    /// After an error the pin is released, and the next call claims it again.
    fn read_level(&mut self) -> Result<Level> {
        let DigitalInput { line, file, active_low, .. } = &self.input;
        let Some(line) = line else {
            return read_file_level(file).with_context(|| format!("{} cannot be read", file.display()));
        };
        let mut pin = self.pin.take().map_or_else(|| line.request_input(*active_low), Ok)?;
        let is_high = pin.is_high().with_context(|| format!("GPIO {} cannot be read", line.number))?;
        self.pin = Some(pin);
        Ok(if is_high { Level::High } else { Level::Low })
    }
}

impl JobHandler for InputReader {
    type Job = ();

    fn handle_jobs(&mut self, _jobs: &[()]) -> Result<()> {
        let level = self.read_level()?;
        if self.previous_level != Some(level) {
            self.previous_level = Some(level);
            return Ok(());
        }
        if level == Level::Invalid {
            bail!("{} holds neither 0 nor 1", self.input.file.display());
        }
        if self.reported_level != Some(level) {
            let is_active = (level == Level::High) != self.input.active_low;
            self.engine.blocking_send(EngineMessage::InputChanged { name: self.input.name.clone(), is_active }).ok();
            self.reported_level = Some(level);
        }
        Ok(())
    }

    fn reset_state(&mut self) {
        self.previous_level = None;
    }
}

fn read_file_level(path: &Path) -> io::Result<Level> {
    let mut contents = Vec::new();
    File::open(path)?.take(16).read_to_end(&mut contents)?;
    Ok(match contents.trim_ascii() {
        b"0" => Level::Low,
        b"1" => Level::High,
        _ => Level::Invalid,
    })
}
