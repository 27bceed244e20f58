use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum NotificationKind {
    Alarm,
    Clear,
    /// An alarm that ended, and was followed by another, before it could be delivered.
    Missed,
    Fault,
    Test,
}

/// The body of a webhook request, and an entry in the stored outbox: add optional fields only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Notification {
    pub kind: NotificationKind,
    pub gateway: String,
    pub time: Timestamp,
    pub title: String,
    pub message: String,
    pub zones: Vec<String>,
    pub link: Option<String>,
}
