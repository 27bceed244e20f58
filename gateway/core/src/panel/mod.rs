//! The alarm panel: the stages between a zone's live state and the output levels.
//!
//! ```text
//!  live state ──► hush ──────► isolation ──────► latch ──► trigger and zones of each output
//!                 Warning      disabled or in              │
//!                 counts       test: shown and             ▼
//!                 as Watch     logged only       inhibition ──► pattern ──► level
//!                                                disabled, trial or silence
//! ```
//!
//! docs/architecture.md describes the state machine as a whole.

mod command;
mod command_error;
mod controller;
mod conventional_alarms;
mod event;
mod faults;
mod guards;
mod incident_label;
mod inhibit_reason;
mod inputs;
mod last_readings;
mod latch;
mod outputs;
mod overrides;
mod profile_selector;
mod validation;
mod zone;

pub use command::Command;
pub use command_error::{CommandError, NameKind};
pub(crate) use controller::{Panel, PanelEffect};
pub(crate) use conventional_alarms::SoundingAlarm;
pub use event::Event;
pub(crate) use guards::is_air_clear;
pub use guards::{GuardFinding, GuardViolation, GuardedAction};
pub use incident_label::{IncidentLabel, UnknownLabelError};
pub use inhibit_reason::InhibitReason;
pub use last_readings::LastReading;
pub(crate) use last_readings::StoredReadings;
pub use latch::Latch;
pub(crate) use outputs::{Output, OutputRequest};
pub(crate) use overrides::{ActiveOverride, Overrides};
pub use overrides::{Override, format_duration};
pub(crate) use zone::{SensorSummary, TestResponses, ZoneController, ZoneReport};
