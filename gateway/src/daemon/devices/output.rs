//! Drives one output: a file, a GPIO line or a piezo sounder.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use embedded_hal::digital::OutputPin;
use emberwatch_config::OutputEntry;
use linux_embedded_hal::CdevPin;
use rppal::pwm::{Channel, Polarity, Pwm};

use super::gpio_line::GpioLine;
use crate::daemon::panic_injection::panic_if_injected;
use crate::daemon::threading::JobHandler;

/// The resonant frequency of a typical smoke alarm's piezo.
const DEFAULT_TONE_HZ: u32 = 3100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum OutputTarget {
    File(PathBuf),
    Gpio(GpioLine),
    Piezo { channel: u8, tone_hz: u32 },
}

impl OutputTarget {
    pub fn from_entry(entry: &OutputEntry) -> Self {
        if let Some(number) = &entry.gpio {
            Self::Gpio(GpioLine::new(entry.chip.as_ref(), number))
        } else if let Some(channel) = &entry.pwm {
            let tone_hz = entry.tone_hz.as_ref().map_or(DEFAULT_TONE_HZ, |tone_hz| *tone_hz.get_ref());
            Self::Piezo { channel: *channel.get_ref(), tone_hz }
        } else {
            Self::File(entry.file.as_ref().map(|path| path.get_ref().clone()).unwrap_or_default())
        }
    }
}

/// Each job is a physical level, with the polarity already applied. The pin or PWM channel is taken out of its field
/// while in use, so that an error or a panic releases it and the next attempt claims it again.
pub(super) struct OutputDriver {
    target: OutputTarget,
    pin: Option<CdevPin>,
    pwm: Option<Pwm>,
}

impl OutputDriver {
    pub fn new(target: OutputTarget) -> Self {
        Self { target, pin: None, pwm: None }
    }

    fn set_level(&mut self, is_high: bool) -> Result<()> {
        match &self.target {
            OutputTarget::File(path) => {
                write_level(path, is_high).with_context(|| format!("{} cannot be written", path.display()))?;
            }
            OutputTarget::Gpio(line) => {
                let mut pin = self.pin.take().map_or_else(|| line.request_output(is_high), Ok)?;
                pin.set_state(is_high.into()).with_context(|| format!("GPIO {} cannot be set", line.number))?;
                self.pin = Some(pin);
            }
            &OutputTarget::Piezo { channel, tone_hz } => {
                let describe_failure =
                    || format!("PWM channel {channel} cannot be used; is dtoverlay=pwm in config.txt?");
                let pwm =
                    self.pwm.take().map_or_else(|| open_pwm(channel, tone_hz), Ok).with_context(describe_failure)?;
                let result = if is_high { pwm.enable() } else { pwm.disable() };
                result.with_context(describe_failure)?;
                self.pwm = Some(pwm);
            }
        }
        Ok(())
    }
}

impl JobHandler for OutputDriver {
    type Job = bool;

    fn handle_jobs(&mut self, levels: &[bool]) -> Result<()> {
        panic_if_injected("output");
        for &is_high in levels {
            self.set_level(is_high)?;
        }
        Ok(())
    }
}

fn open_pwm(channel: u8, tone_hz: u32) -> Result<Pwm> {
    let pwm = match find_pi_5_pwm_chip() {
        Some(chip) => Pwm::with_pwmchip(chip, channel)?,
        None => Pwm::new(Channel::try_from(channel)?)?,
    };
    pwm.set_frequency(tone_hz.into(), 0.5)?;
    pwm.set_polarity(Polarity::Normal)?;
    Ok(pwm)
}

/// Returns the number of the PWM chip on a Pi 5's header. It depends on the kernel, and rppal knows only the number
/// that older kernels use.
fn find_pi_5_pwm_chip() -> Option<u8> {
    (0..8).find(|chip| {
        let device = fs::read_link(format!("/sys/class/pwm/pwmchip{chip}/device"));
        device.is_ok_and(|device| device.to_string_lossy().ends_with("98000.pwm"))
    })
}

/// Overwrites the file in place, so that a reader never finds it empty and sysfs files work too.
fn write_level(path: &Path, is_high: bool) -> io::Result<()> {
    let level: &[u8] = if is_high { b"1" } else { b"0" };
    // Levels are refreshed every few seconds, which must not wear out an SD card.
    if path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() == 1)
        && fs::read(path).is_ok_and(|contents| contents == level)
    {
        return Ok(());
    }
    let mut file = OpenOptions::new().write(true).create(true).truncate(false).open(path)?;
    file.write_all(level)?;
    if file.metadata()?.len() > 1 {
        // This fails harmlessly on a sysfs file, whose size is fixed.
        file.set_len(1).ok();
    }
    Ok(())
}
