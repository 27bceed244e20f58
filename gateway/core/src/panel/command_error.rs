use std::fmt;

use emberwatch_detect::{Reason, State};

use super::guards::{GuardFinding, GuardViolation};
use super::overrides::{Override, format_duration};
use crate::diagnostics::{Diagnostic, DiagnosticRecord, Fault};

/// The reason that a command changed nothing.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CommandError {
    #[error("there is no {kind} named {name:?}; there are: {}", known_names.join(", "))]
    UnknownName { kind: NameKind, name: String, known_names: Vec<String> },
    #[error("{zone} is still critical: {reason}. It can be reset once the cause has gone")]
    ResetAtCritical { zone: String, reason: Box<Reason> },
    /// The only error that `force` overrides.
    #[error("{0}")]
    Guard(Box<GuardViolation>),
    #[error("{zone} is hushed already, and a hush cannot be made longer")]
    AlreadyHushed { zone: String },
    #[error("{zone} is critical, which no hush holds back")]
    HushAtCritical { zone: String },
    #[error("{zone} has high carbon monoxide, which no hush holds back")]
    HushAtHighCo { zone: String },
    #[error("{zone} is critical, which cooking mode does not suppress")]
    CookingAtCritical { zone: String },
    #[error("{zone} has high carbon monoxide, which cooking mode does not suppress")]
    CookingAtHighCo { zone: String },
    #[error("output {output} is disabled; enable it before a test")]
    TestOfDisabledOutput { output: String },
    #[error("the test of output {output} failed: {fault}")]
    OutputTestFailed { output: String, fault: Box<Fault> },
    #[error("{zone} holds a Warning, which takes a reset")]
    HushWhileLatched { zone: String },
    #[error("{zone} is at {state}; deal with that before a test")]
    TestDuringAlarm { zone: String, state: State },
    #[error("`minutes` is not valid with a node: \"{target}\" lasts until the node is enabled")]
    DurationNotAllowed { target: Override },
    #[error("\"{target}\" lasts from 1 s to {}, not {seconds} s", format_duration(*max_seconds))]
    DurationOutOfRange { target: Override, seconds: u64, max_seconds: u64 },
    #[error("a note has at most {max_length} characters, not {length}")]
    NoteTooLong { length: usize, max_length: usize },

    // A valid command with no effect succeeds, and logs one of these.
    #[error("nothing was latched")]
    NothingLatched,
    #[error("there is no alarm to silence")]
    NoAlarmToSilence,
    #[error("\"{target}\" was not in force")]
    OverrideNotActive { target: Override },

    /// An error that was read back from the log or the control socket.
    #[error("{0}")]
    Recorded(DiagnosticRecord),
}

impl CommandError {
    /// Whether the same command with `force` would get past this error.
    pub fn is_overridable(&self) -> bool {
        matches!(self, Self::Guard(_))
    }
}

/// The set of names in which a command's argument was looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameKind {
    Zone,
    Node,
    Channel,
    Output,
    /// An output whose trigger is neither `fault` nor `heartbeat`.
    AlarmOutput,
}

impl fmt::Display for NameKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Zone => "zone",
            Self::Node => "node",
            Self::Channel => "channel",
            Self::Output => "output",
            Self::AlarmOutput => "alarm output",
        })
    }
}

impl Diagnostic for CommandError {
    fn code(&self) -> &str {
        match self {
            Self::UnknownName { kind: NameKind::Zone, .. } => "unknown_zone",
            Self::UnknownName { kind: NameKind::Node, .. } => "unknown_node",
            Self::UnknownName { kind: NameKind::Channel, .. } => "unknown_channel",
            Self::UnknownName { kind: NameKind::Output | NameKind::AlarmOutput, .. } => "unknown_output",
            Self::ResetAtCritical { .. } => "reset_at_critical",
            Self::Guard(violation) => match violation.finding {
                GuardFinding::NoEvidence => "no_evidence",
                GuardFinding::AirNotClear { .. } => "air_not_clear",
            },
            Self::HushAtHighCo { .. } => "hush_at_high_co",
            Self::CookingAtCritical { .. } => "cooking_at_critical",
            Self::CookingAtHighCo { .. } => "cooking_at_high_co",
            Self::TestOfDisabledOutput { .. } => "test_of_disabled_output",
            Self::OutputTestFailed { .. } => "output_test_failed",
            Self::AlreadyHushed { .. } => "already_hushed",
            Self::HushAtCritical { .. } => "hush_at_critical",
            Self::HushWhileLatched { .. } => "hush_while_latched",
            Self::TestDuringAlarm { .. } => "test_during_alarm",
            Self::DurationNotAllowed { .. } => "duration_not_allowed",
            Self::DurationOutOfRange { .. } => "duration_out_of_range",
            Self::NoteTooLong { .. } => "note_too_long",
            Self::NothingLatched => "nothing_latched",
            Self::NoAlarmToSilence => "no_alarm_to_silence",
            Self::OverrideNotActive { .. } => "override_not_active",
            Self::Recorded(record) => &record.code,
        }
    }

    /// Command errors are never de-duplicated, so they need no subject.
    fn subject(&self) -> Option<String> {
        None
    }
}

impl From<DiagnosticRecord> for CommandError {
    fn from(record: DiagnosticRecord) -> Self {
        Self::Recorded(record)
    }
}
