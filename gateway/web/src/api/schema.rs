//! The input and output types that several operations share.

use emberwatch_core::Event;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
pub(super) struct NoInput {}

#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "Done")]
pub(super) struct CommandResponse {
    /// One sentence for each result of the command.
    #[serde(rename = "said")]
    messages: Vec<String>,
    /// The same entries in the same order, each with its stable code.
    #[serde(rename = "said_details")]
    message_details: Vec<CommandMessage>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct CommandMessage {
    /// Stable across releases, unlike `text`. For an event without a more specific code, it equals `event`.
    code: String,
    /// The kind of the logged event, such as `began` or `fault_cleared`; `null` if the message is not an event.
    event: Option<&'static str>,
    text: String,
}

impl CommandMessage {
    /// A message that is not an event. API clients rely on `code`, so never change or reuse one.
    pub fn new(code: &str, text: String) -> Self {
        Self { code: code.to_owned(), event: None, text }
    }
}

impl From<&Event> for CommandMessage {
    fn from(event: &Event) -> Self {
        let code = event.code().unwrap_or(event.kind()).to_owned();
        Self { code, event: Some(event.kind()), text: event.format_with_context() }
    }
}

impl From<Vec<CommandMessage>> for CommandResponse {
    fn from(message_details: Vec<CommandMessage>) -> Self {
        Self { messages: message_details.iter().map(|message| message.text.clone()).collect(), message_details }
    }
}
