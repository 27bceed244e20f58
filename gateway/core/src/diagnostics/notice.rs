use std::fmt;

use emberwatch_quantities::{Quantity, ReadingError};
use jiff::civil::Date;

use super::diagnostic::{Diagnostic, DiagnosticRecord};
use super::fault::get_channel_error_code;

/// A condition that is shown to the user but, unlike a fault, does not affect the `fault` outputs.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    AwaitingFirstReadings {
        node: String,
    },
    /// The channel is warming up, or has an error but is not used for detection.
    Channel {
        node: String,
        quantity: Quantity,
        error: ReadingError,
    },
    BaselineDrifted {
        node: String,
        quantity: Quantity,
    },
    DenseSmokeSinceStart {
        node: String,
    },
    UnknownLabels {
        node: String,
        labels: Vec<String>,
    },
    SamplesLost {
        node: String,
        lost_count: u32,
    },
    SensorsFailing {
        node: String,
        failing_count: u8,
    },
    NodeRestarted {
        node: String,
    },
    ServiceDue {
        node: String,
        date: Date,
    },
    /// A latched zone is no longer in the config.
    ZoneRemoved,
    WebRestartRequired,
    NoAccount,
    /// A zone has a schedule, and the wall clock cannot be trusted.
    ClockUnsynchronized,
    ClockJumped {
        seconds: i64,
    },
    /// A notice that was read back from a file or the control socket.
    Recorded(DiagnosticRecord),
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AwaitingFirstReadings { node } => write!(f, "Waiting for the first readings of node {node}"),
            Self::Channel { node, quantity, error } => write!(f, "Node {node}: {quantity} {error}"),
            Self::BaselineDrifted { node, quantity } => write!(
                f,
                "Maintenance: node {node} reads high {quantity} all the time; if the air is clean, clean or replace \
                 the sensor"
            ),
            Self::DenseSmokeSinceStart { node } => write!(
                f,
                "Node {node} has seen dense smoke from the start; if the air is clear, check that its particle \
                 sensor gets 5 V"
            ),
            Self::UnknownLabels { node, labels } => {
                write!(f, "Node {node} sends labels that are ignored: {}", labels.join(", "))
            }
            Self::SamplesLost { node, lost_count } => {
                write!(f, "Node {node}: {lost_count} of its last 64 samples never came")
            }
            Self::SensorsFailing { node, failing_count } => {
                write!(f, "Maintenance: node {node} has lost {failing_count} of its sensors")
            }
            Self::NodeRestarted { node } => write!(f, "Node {node} restarted"),
            Self::ServiceDue { node, date } => {
                write!(f, "Maintenance: node {node} has been due for service since {date}")
            }
            Self::ZoneRemoved => f.write_str("This zone is no longer in the config; a forced reset removes it"),
            Self::WebRestartRequired => f.write_str("The new [web] settings take effect at the next start"),
            Self::NoAccount => {
                f.write_str("The page has no account yet; `emberwatch account code` prints the code for the first")
            }
            Self::ClockUnsynchronized => f.write_str(
                "The clock is not known to be synced, so no schedule applies; if it is right, set trust_clock = true",
            ),
            Self::ClockJumped { seconds } => write!(f, "The clock jumped by {seconds:+} s"),
            Self::Recorded(record) => record.fmt(f),
        }
    }
}

impl Diagnostic for Notice {
    fn code(&self) -> &str {
        match self {
            Self::AwaitingFirstReadings { .. } => "awaiting_first_readings",
            Self::Channel { error, .. } => get_channel_error_code(*error),
            Self::BaselineDrifted { .. } => "baseline_drifted",
            Self::DenseSmokeSinceStart { .. } => "dense_smoke_since_start",
            Self::UnknownLabels { .. } => "unknown_labels",
            Self::SamplesLost { .. } => "samples_lost",
            Self::SensorsFailing { .. } => "sensors_failing",
            Self::NodeRestarted { .. } => "node_restarted",
            Self::ServiceDue { .. } => "service_due",
            Self::ZoneRemoved => "zone_removed",
            Self::WebRestartRequired => "web_restart_required",
            Self::NoAccount => "no_account",
            Self::ClockUnsynchronized => "clock_unsynced",
            Self::ClockJumped { .. } => "clock_jumped",
            Self::Recorded(record) => &record.code,
        }
    }

    fn subject(&self) -> Option<String> {
        match self {
            Self::Channel { node, quantity, .. } | Self::BaselineDrifted { node, quantity } => {
                Some(format!("{node}/{quantity}"))
            }
            Self::AwaitingFirstReadings { node }
            | Self::DenseSmokeSinceStart { node }
            | Self::UnknownLabels { node, .. }
            | Self::SamplesLost { node, .. }
            | Self::SensorsFailing { node, .. }
            | Self::NodeRestarted { node }
            | Self::ServiceDue { node, .. } => Some(node.clone()),
            Self::Recorded(record) => record.subject.clone(),
            Self::ZoneRemoved
            | Self::WebRestartRequired
            | Self::NoAccount
            | Self::ClockUnsynchronized
            | Self::ClockJumped { .. } => None,
        }
    }
}

impl From<DiagnosticRecord> for Notice {
    fn from(record: DiagnosticRecord) -> Self {
        Self::Recorded(record)
    }
}
