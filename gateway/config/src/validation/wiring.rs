//! The rules for `[[output]]` and `[[input]]` entries.

use std::collections::HashSet;

use emberwatch_core::{Pattern, Trigger};

use super::common::{validate_name, validate_path, validate_unique, validate_unique_key};
use super::error::{ValidationError, ValidationResult};
use super::limits::{MAX_OUTPUTS_OR_INPUTS, MAX_PWM_CHANNEL, TONE_RANGE_HZ};
use crate::schema::{Config, InputEntry, OutputEntry};

pub(super) fn validate_outputs_and_inputs(config: &Config) -> ValidationResult {
    let Config { outputs, inputs, .. } = config;
    if let Some(excess_output) = outputs.get(MAX_OUTPUTS_OR_INPUTS) {
        return Err(ValidationError::TooManyOutputsOrInputs { count: outputs.len() }.locate_at(&excess_output.name));
    }
    if let Some(excess_input) = inputs.get(MAX_OUTPUTS_OR_INPUTS) {
        return Err(ValidationError::TooManyOutputsOrInputs { count: inputs.len() }.locate_at(&excess_input.name));
    }
    for output in outputs {
        validate_name("name", &output.name)?;
        validate_output_keys(output).map_err(|error| error.locate_at(&output.name))?;
        if let Some(file) = &output.file {
            validate_path("file", file)?;
        }
    }
    for input in inputs {
        validate_name("name", &input.name)?;
        validate_input_keys(input).map_err(|error| error.locate_at(&input.name))?;
        if let Some(file) = &input.file {
            validate_path("file", file)?;
        }
    }
    validate_unique_key("output", "name", outputs.iter().map(|output| &output.name))?;
    validate_unique_key("input", "name", inputs.iter().map(|input| &input.name))?;
    validate_unique_devices(outputs, inputs)
}

/// Rejects a PWM channel, a file or a GPIO line that two entries use.
fn validate_unique_devices(outputs: &[OutputEntry], inputs: &[InputEntry]) -> ValidationResult {
    let pwm_channels = outputs.iter().flat_map(|output| &output.pwm);
    validate_unique(pwm_channels, |channel| ValidationError::DuplicatePwmChannel { channel })?;

    let files = outputs.iter().flat_map(|output| &output.file).chain(inputs.iter().flat_map(|input| &input.file));
    validate_unique(files, |path| ValidationError::DuplicateFile { path })?;

    let output_lines = outputs.iter().map(|output| (&output.chip, &output.gpio));
    let input_lines = inputs.iter().map(|input| (&input.chip, &input.gpio));
    let mut used_lines = HashSet::new();
    for (chip, gpio) in output_lines.chain(input_lines) {
        if let Some(gpio) = gpio
            && !used_lines.insert((chip, gpio))
        {
            return Err(ValidationError::DuplicateGpio { gpio: *gpio.get_ref() }.locate_at(gpio));
        }
    }
    Ok(())
}

fn validate_output_keys(output: &OutputEntry) -> Result<(), ValidationError> {
    let OutputEntry { on: trigger, file, gpio, chip, pwm, tone_hz, pattern, zones, .. } = output;
    let target_count = [file.is_some(), gpio.is_some(), pwm.is_some(), output.mqtt.is_some()]
        .into_iter()
        .filter(|is_set| *is_set)
        .count();
    if target_count == 0 {
        Err(ValidationError::MissingOutputTarget)
    } else if target_count > 1 {
        Err(ValidationError::MultipleOutputTargets)
    } else if chip.is_some() && gpio.is_none() {
        Err(ValidationError::ChipWithoutGpio)
    } else if tone_hz.is_some() && pwm.is_none() {
        Err(ValidationError::ToneWithoutPwm)
    } else if let Some(tone_hz) = tone_hz
        && !TONE_RANGE_HZ.contains(tone_hz.get_ref())
    {
        Err(ValidationError::InvalidTone { tone_hz: *tone_hz.get_ref() })
    } else if let Some(channel) = pwm
        && *channel.get_ref() > MAX_PWM_CHANNEL
    {
        Err(ValidationError::InvalidPwmChannel { channel: *channel.get_ref() })
    } else if pwm.is_some() && output.active_low {
        Err(ValidationError::ActiveLowPwm)
    } else if !trigger.is_alarm() && (output.is_sounder() || *pattern != Pattern::Steady) {
        Err(ValidationError::SounderWithoutAlarm)
    } else if *trigger == Trigger::Watch && output.is_sounder() {
        Err(ValidationError::SounderAtWatch)
    } else if *trigger == Trigger::Heartbeat && zones.is_some() {
        Err(ValidationError::HeartbeatWithZones)
    } else if zones.as_ref().is_some_and(|zones| zones.get_ref().is_empty()) {
        Err(ValidationError::EmptyZoneList)
    } else {
        Ok(())
    }
}

fn validate_input_keys(input: &InputEntry) -> Result<(), ValidationError> {
    let InputEntry { role, zone, file, gpio, chip, .. } = input;
    let source_count =
        [file.is_some(), gpio.is_some(), input.mqtt.is_some()].into_iter().filter(|is_set| *is_set).count();
    if source_count != 1 {
        Err(ValidationError::InvalidInputSource)
    } else if chip.is_some() && gpio.is_none() {
        Err(ValidationError::ChipWithoutGpio)
    } else if role.requires_zone() && zone.is_none() {
        Err(ValidationError::MissingInputZone)
    } else if !role.requires_zone() && zone.is_some() {
        Err(ValidationError::UnexpectedInputZone)
    } else {
        Ok(())
    }
}
