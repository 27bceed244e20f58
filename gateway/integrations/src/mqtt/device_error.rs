use emberwatch_core::LinkError;

/// The reason why an MQTT input or output does not work. Its text is the cause of `Fault::WorkerFailed`.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum DeviceError {
    #[error(transparent)]
    Link(#[from] LinkError),
    #[error("it does not report {expected} on {topic}")]
    StateMismatch { topic: String, expected: &'static str },
    #[error("its messages on {topic} hold no known state; set `key` or `payload_on`")]
    UnreadablePayload { topic: String },
    #[error("it has sent nothing on {topic} for three times its `interval_s`")]
    Silent { topic: String },
    #[error("it reports `{key}`; check its battery, and test it")]
    FaultFlag { key: String },
}
