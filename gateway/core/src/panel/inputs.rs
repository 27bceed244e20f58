//! Digital inputs: buttons, power supply contacts and the contacts of conventional smoke alarms.

use super::conventional_alarms::SoundingAlarm;
use crate::config::{InputConfig, InputRole};
use crate::diagnostics::Fault;

pub(crate) struct DigitalInput {
    pub config: InputConfig,
    /// `None` until the input has been read.
    pub is_active: Option<bool>,
}

#[derive(Default)]
pub(crate) struct Inputs(Vec<DigitalInput>);

impl Inputs {
    /// An input that keeps its name keeps its level.
    pub fn apply_config(&mut self, configs: Vec<InputConfig>) {
        let create_input = |config: InputConfig| {
            let is_active =
                self.iter().find(|input| input.config.name == config.name).and_then(|input| input.is_active);
            DigitalInput { config, is_active }
        };
        self.0 = configs.into_iter().map(create_input).collect();
    }

    pub fn iter(&self) -> impl Iterator<Item = &DigitalInput> {
        self.0.iter()
    }

    pub fn find_mut(&mut self, name: &str) -> Option<&mut DigitalInput> {
        self.0.iter_mut().find(|input| input.config.name == name)
    }

    pub fn iter_supply_faults(&self) -> impl Iterator<Item = Fault> {
        self.iter_active().filter_map(|config| match config.role {
            InputRole::MainsFail => Some(Fault::MainsFailed { input: config.name.clone() }),
            InputRole::BatteryLow => Some(Fault::BatteryLow { input: config.name.clone() }),
            _ => None,
        })
    }

    pub fn iter_sounding_alarms(&self, zone: &str) -> impl Iterator<Item = SoundingAlarm> {
        self.iter_active_in_zone(zone)
            .filter(|config| matches!(config.role, InputRole::SmokeAlarm | InputRole::CoAlarm))
            .map(|config| SoundingAlarm { name: config.name.clone(), is_co: config.role == InputRole::CoAlarm })
    }

    /// Returns the name of the first active call point of `zone`.
    pub fn find_active_call_point(&self, zone: &str) -> Option<String> {
        let call_point = self.iter_active_in_zone(zone).find(|config| config.role == InputRole::CallPoint)?;
        Some(call_point.name.clone())
    }

    fn iter_active_in_zone(&self, zone: &str) -> impl Iterator<Item = &InputConfig> {
        self.iter_active().filter(move |config| config.zone.as_deref() == Some(zone))
    }

    fn iter_active(&self) -> impl Iterator<Item = &InputConfig> {
        self.iter().filter(|input| input.is_active == Some(true)).map(|input| &input.config)
    }
}
