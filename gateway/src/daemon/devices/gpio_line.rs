//! GPIO lines through the kernel's character device.

use anyhow::{Context, Result};
use linux_embedded_hal::CdevPin;
use linux_embedded_hal::gpio_cdev::{self, LineRequestFlags};
use rppal::system::DeviceInfo;
use toml::Spanned;

use crate::daemon::gpio::is_pi_header_chip;

/// From `linux/gpio.h`, since Linux 5.5.
const BIAS_PULL_UP: LineRequestFlags = LineRequestFlags::from_bits_retain(1 << 5);
const BIAS_PULL_DOWN: LineRequestFlags = LineRequestFlags::from_bits_retain(1 << 6);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct GpioLine {
    /// `None` for the chip behind a Raspberry Pi's header.
    chip_label: Option<String>,
    pub number: u32,
}

impl GpioLine {
    pub fn new(chip_label: Option<&Spanned<String>>, number: &Spanned<u32>) -> Self {
        Self { chip_label: chip_label.map(ToString::to_string), number: *number.get_ref() }
    }

    /// Sets the level in the same request that claims the line, so that the output does not pulse.
    pub fn request_output(&self, is_high: bool) -> Result<CdevPin> {
        self.request_line(LineRequestFlags::OUTPUT, is_high)
    }

    /// Biases the line so that an open contact reads as inactive.
    pub fn request_input(&self, active_low: bool) -> Result<CdevPin> {
        let bias = if active_low { BIAS_PULL_UP } else { BIAS_PULL_DOWN };
        self.request_line(LineRequestFlags::INPUT | bias, false)
    }

    fn request_line(&self, flags: LineRequestFlags, is_high: bool) -> Result<CdevPin> {
        let is_expected_label = |label: &str| match &self.chip_label {
            Some(expected_label) => label == expected_label,
            None => is_pi_header_chip(label),
        };
        let chip = gpio_cdev::chips()?.flatten().find(|chip| is_expected_label(chip.label()));
        let mut chip = chip.with_context(|| self.describe_missing_chip())?;
        let handle = chip.get_line(self.number).and_then(|line| line.request(flags, is_high.into(), "emberwatch"));
        handle.and_then(CdevPin::new).with_context(|| format!("GPIO {} cannot be claimed", self.number))
    }

    fn describe_missing_chip(&self) -> String {
        match (&self.chip_label, DeviceInfo::new()) {
            (Some(label), _) => format!("no GPIO chip labelled {label:?} can be opened"),
            (None, Ok(pi)) => format!("the GPIO chip of this {} cannot be opened; join the gpio group", pi.model()),
            (None, Err(_)) => {
                "this is no Raspberry Pi that is known here; set `chip` to a label from gpiodetect".into()
            }
        }
    }
}
