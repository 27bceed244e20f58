//! The config values and display labels of output triggers, input roles and profiles.

use emberwatch_core::{InputRole, Profile, Trigger};

pub(super) struct Choice<T> {
    pub variant: T,
    pub config_value: &'static str,
    pub label: &'static str,
}

pub(super) const TRIGGERS: [Choice<Trigger>; 8] = [
    Choice { variant: Trigger::Warning, config_value: "warning", label: "On at Warning or Critical" },
    Choice { variant: Trigger::Critical, config_value: "critical", label: "On at Critical" },
    Choice { variant: Trigger::Watch, config_value: "watch", label: "On from Watch, as for cutting a charger" },
    Choice { variant: Trigger::Limit, config_value: "limit", label: "On at a fixed limit" },
    Choice { variant: Trigger::Co, config_value: "co", label: "On at a carbon monoxide alarm" },
    Choice { variant: Trigger::SmokeAlarm, config_value: "smoke-alarm", label: "On while a smoke or CO alarm sounds" },
    Choice { variant: Trigger::Fault, config_value: "fault", label: "On while all is well" },
    Choice { variant: Trigger::Heartbeat, config_value: "heartbeat", label: "Pulses while the gateway runs" },
];

pub(super) const INPUT_ROLES: [Choice<InputRole>; 8] = [
    Choice { variant: InputRole::SmokeAlarm, config_value: "smoke-alarm", label: "A smoke alarm's contact" },
    Choice { variant: InputRole::CoAlarm, config_value: "co-alarm", label: "A CO alarm's contact" },
    Choice { variant: InputRole::CallPoint, config_value: "call-point", label: "A manual call point" },
    Choice { variant: InputRole::Hush, config_value: "hush", label: "A zone's hush button" },
    Choice { variant: InputRole::Silence, config_value: "silence", label: "A silence button" },
    Choice { variant: InputRole::Reset, config_value: "reset", label: "A reset button" },
    Choice { variant: InputRole::MainsFail, config_value: "mains-fail", label: "Mains has failed" },
    Choice { variant: InputRole::BatteryLow, config_value: "battery-low", label: "Battery is low" },
];

pub(super) fn get_profile_label(profile: Profile) -> &'static str {
    match profile {
        Profile::Kitchen => "Kitchen: expects cooking",
        Profile::Dusty => "Dusty: expects particles",
        Profile::Bathroom => "Bathroom: expects steam",
        Profile::Garage => "Garage: expects exhaust",
        Profile::Boiler => "Boiler room: raises the heat limit to 77 °C",
        Profile::Battery => "Battery store: warns of gas alone",
    }
}

pub(super) fn find_variant_label<T: PartialEq>(choices: &[Choice<T>], variant: T) -> Option<&'static str> {
    choices.iter().find(|choice| choice.variant == variant).map(|choice| choice.label)
}

pub(super) fn find_config_label<T>(choices: &[Choice<T>], config_value: &str) -> Option<&'static str> {
    choices.iter().find(|choice| choice.config_value == config_value).map(|choice| choice.label)
}
