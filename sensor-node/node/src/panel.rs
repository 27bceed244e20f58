//! The state machine behind the node's LED, buzzer, relay and button.
//!
//! ```text
//!                 a command with this node's ID
//!   Standalone ──────────────────────────────────► Connected
//!              ◄──────────────────────────────────
//!                 no command for GATEWAY_TIMEOUT
//! ```
//!
//! A standalone node signals its local alarm, and latches it. A connected node signals the highest of its zone's alarm,
//! its own fixed limits and its latch; while the zone is in test or disabled, it signals only the zone's alarm.

use emberwatch_detect::Pattern;
use emberwatch_quantities::Millis;
use emberwatch_wire::{Alarm, NodeCommand};

use crate::button::ButtonDebouncer;
use crate::local_detector::DetectorOutput;

/// Longer than a gateway takes to restart.
const GATEWAY_TIMEOUT: Millis = Millis::from_secs(10);
const WARNING_SILENCE_PERIOD: Millis = Millis::from_mins(10);
const CRITICAL_SILENCE_PERIOD: Millis = Millis::from_mins(5);

/// In the discriminant, bit 0 is red, bit 1 is green and bit 2 is blue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LedColor {
    /// Warning or Critical.
    Red = 0b001,
    /// Healthy and connected.
    Green = 0b010,
    /// A sensor is unhealthy, or the zone is hushed, in test or disabled.
    #[default]
    Amber = 0b011,
    /// Healthy and standalone.
    Blue = 0b100,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OutputLevels {
    pub led: LedColor,
    pub buzzer: bool,
    /// Continuously on at Critical, even while the buzzer is silenced.
    pub relay: bool,
}

#[derive(Clone, Copy, Default)]
struct ReceivedCommand {
    command: NodeCommand,
    received_at: Millis,
}

/// A silence started with the node's button. It applies to alarms up to `max_alarm`.
#[derive(Default)]
struct LocalSilence {
    max_alarm: Alarm,
    expires_at: Millis,
}

#[derive(Default)]
pub(crate) struct Panel {
    /// `None` while the node is standalone.
    last_command: Option<ReceivedCommand>,
    latched_alarm: Alarm,
    /// The alarm that the outputs signal.
    active_alarm: Alarm,
    active_since: Millis,
    local_silence: LocalSilence,
    button: ButtonDebouncer,
    press_count: u8,
}

impl Panel {
    pub fn apply_command(&mut self, command: NodeCommand, now: Millis) {
        self.last_command = Some(ReceivedCommand { command, received_at: now });
        if command.reset {
            self.latched_alarm = Alarm::None;
        }
    }

    /// Whether a Critical alarm is latched.
    pub fn is_latched(&self) -> bool {
        self.latched_alarm >= Alarm::Co
    }

    pub fn press_count(&self) -> u8 {
        self.press_count
    }

    pub fn update_outputs(&mut self, detection: DetectorOutput, is_button_down: bool, now: Millis) -> OutputLevels {
        self.expire_command(now);
        self.update_latch(detection);
        if self.button.detect_press(is_button_down) {
            self.handle_button_press(detection, now);
        }

        let ReceivedCommand { command, received_at } = self.last_command.unwrap_or_default();
        let is_override_active = |remaining_s: u32| now - received_at < Millis::from_secs(remaining_s.into());
        let is_hushed = is_override_active(command.hush_s);
        let is_in_test = is_override_active(command.test_s);
        let is_disabled = is_override_active(command.disable_s);
        let alarm = if !self.is_connected() {
            self.latched_alarm.max(detection.alarm)
        } else if is_in_test || is_disabled {
            command.alarm
        } else {
            command.alarm.max(detection.limit_alarm).max(self.latched_alarm)
        };
        self.set_active_alarm(alarm, now);

        // In test, the LED shows the local alarm, so that the person who applies test aerosol sees the node respond.
        let led = if alarm != Alarm::None || (is_in_test && detection.alarm != Alarm::None) {
            LedColor::Red
        } else if !detection.all_sensors_healthy || is_hushed || is_in_test || is_disabled {
            LedColor::Amber
        } else if self.is_connected() {
            LedColor::Green
        } else {
            LedColor::Blue
        };
        let is_silenced = is_override_active(command.silence_s) || self.is_locally_silenced(now);
        OutputLevels { led, buzzer: !is_silenced && self.is_alarm_pattern_on(now), relay: alarm >= Alarm::Co }
    }

    fn is_connected(&self) -> bool {
        self.last_command.is_some()
    }

    /// Switches to standalone after `GATEWAY_TIMEOUT`, and latches the zone's last alarm, because the fire may be what
    /// broke the link.
    fn expire_command(&mut self, now: Millis) {
        if let Some(expired) = self.last_command.take_if(|received| now - received.received_at >= GATEWAY_TIMEOUT) {
            self.latched_alarm = self.latched_alarm.max(expired.command.alarm);
        }
    }

    /// Critical stays latched until a reset. Warning stays latched only while the node is standalone and a sensor is
    /// unhealthy.
    fn update_latch(&mut self, detection: DetectorOutput) {
        if !self.is_latched() && (detection.all_sensors_healthy || self.is_connected()) {
            self.latched_alarm = Alarm::None;
        }
        if !self.is_connected() {
            self.latched_alarm = self.latched_alarm.max(detection.alarm);
        }
    }

    /// Resets the latch if the node is standalone and no longer detects Critical, then silences the remaining alarm.
    fn handle_button_press(&mut self, detection: DetectorOutput, now: Millis) {
        self.press_count = self.press_count.wrapping_add(1);
        if !self.is_connected() && detection.alarm < Alarm::Co {
            self.latched_alarm = detection.alarm;
            self.active_alarm = detection.alarm;
        }
        let period = if self.active_alarm >= Alarm::Co { CRITICAL_SILENCE_PERIOD } else { WARNING_SILENCE_PERIOD };
        self.local_silence = LocalSilence { max_alarm: self.active_alarm, expires_at: now + period };
    }

    /// Restarts the buzzer pattern if `alarm` is new, and ends the local silence if there is no alarm.
    fn set_active_alarm(&mut self, alarm: Alarm, now: Millis) {
        if self.active_alarm != alarm {
            self.active_alarm = alarm;
            self.active_since = now;
        }
        if alarm == Alarm::None {
            self.local_silence.max_alarm = Alarm::None;
        }
    }

    fn is_locally_silenced(&self, now: Millis) -> bool {
        self.active_alarm <= self.local_silence.max_alarm && now < self.local_silence.expires_at
    }

    /// Whether the buzzer pattern of the active alarm is in an on phase at `now`.
    fn is_alarm_pattern_on(&self, now: Millis) -> bool {
        let pattern = match self.active_alarm {
            Alarm::None => return false,
            Alarm::Warning => Pattern::Chirp,
            Alarm::Co => Pattern::Temporal4,
            Alarm::Fire => Pattern::Temporal3,
        };
        let (is_on, _) = pattern.get_level_at(now - self.active_since);
        is_on
    }
}
