//! From readings to relay levels, with no I/O and no clock: time is an argument and the result is a list of
//! [`Action`]s. The daemon, `replay` and training all run this same code.
//!
//! [`Gateway`] connects three parts:
//!
//! - `detection` classifies each zone from its nodes' readings.
//! - `supervision` checks that each node and channel is present and working.
//! - `panel` applies latches, overrides and commands to both results, and derives the output levels.

mod config;
mod detection;
mod diagnostics;
mod full_scale;
mod gateway;
mod identity;
mod learning;
mod panel;
mod persistent_state;
mod risk_model;
mod schedule;
mod status;
mod supervision;

pub use config::{InputConfig, InputRole, NodeConfig, OutputConfig, SiteConfig, Trigger, ZoneConfig};
pub use detection::{Coverage, ModelInfo, NamedReading, RecordingPlayer, ZoneAssessment, ZoneDetector};
pub use diagnostics::{Component, Diagnostic, DiagnosticKey, DiagnosticRecord, Fault, LinkError, Notice};
pub use emberwatch_detect::{Hazard, Hazards, Pattern, Profile, Reason, Source, State, StateThresholds};
pub use full_scale::{FullScale, FullScaleError};
pub use gateway::{AcceptedSample, Action, Gateway};
pub use identity::{EntityKind, Rename};
pub use learning::{CleanRoomPhase, IncidentEvidence, LearningStatus, PeakRises, ToleranceFactors};
pub use panel::{
    Command, CommandError, Event, GuardFinding, GuardViolation, GuardedAction, IncidentLabel, InhibitReason,
    LastReading, Latch, NameKind, Override, UnknownLabelError, format_duration,
};
pub use persistent_state::PersistentState;
pub use risk_model::{
    FormulaModel, InferenceError, ModelInput, RiskModel, SharedModel, Tolerances, UnknownFeatureError, WindowChannel,
    WindowFeature,
};
pub use schedule::{Schedule, ScheduleOverlap, SchedulePeriod};
pub use status::{
    BoardStatus, ChannelError, EngineStalled, GatewaySummary, InputStatus, NodeStatus, OutputStatus, OverrideStatus,
    Peers, Snapshot, Status, ZoneStatus, describe_profile, get_recommendation,
};
pub use supervision::{DeviceFlag, DeviceFlagKind, NodeMessage};
