//! Maps states to their visual style.

use emberwatch_core::{State, ZoneStatus};
use maud::Render;

/// Selects a colour (`data-tone` in theme.css) and an icon (symbols.svg). It is always shown together with text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tone {
    Normal,
    Watch,
    Warning,
    Critical,
    Unknown,
    Fault,
    /// Disabled, in test or inhibited.
    Off,
    /// The page has no current status.
    Disconnected,
}

impl Tone {
    pub fn from_state(state: State) -> Self {
        match state {
            State::Normal => Self::Normal,
            State::Watch => Self::Watch,
            State::Warning => Self::Warning,
            State::Critical => Self::Critical,
            State::Unknown => Self::Unknown,
        }
    }

    /// A zone that is isolated or has a fault is never `Normal`.
    pub fn from_zone(zone: &ZoneStatus) -> Self {
        match zone.state {
            _ if zone.isolated && !zone.latched => Self::Off,
            State::Critical => Self::Critical,
            State::Warning => Self::Warning,
            _ if zone.has_sounding_alarm() => Self::Warning,
            _ if !zone.faults.is_empty() => Self::Fault,
            state => Self::from_state(state),
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Normal => "normal",
            Self::Watch => "watch",
            Self::Warning => "warning",
            Self::Critical => "critical",
            Self::Unknown => "unknown",
            Self::Fault => "fault",
            Self::Off => "off",
            Self::Disconnected => "disconnected",
        }
    }
}

impl Render for Tone {
    fn render_to(&self, buffer: &mut String) {
        buffer.push_str(self.as_str());
    }
}
