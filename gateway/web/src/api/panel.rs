//! The operator's commands: overrides, reset and acknowledge.

use emberwatch_auth::Role;
use emberwatch_core::{Command, Override};
use schemars::JsonSchema;
use serde::Deserialize;

use super::schema::{CommandMessage, CommandResponse, NoInput};
use crate::http::{HttpError, HttpResult, Operation, RequestContext, Route};

/// The name and summary of each operation that takes an [`OverrideRequest`].
const OVERRIDE_OPERATIONS: [(&str, &str); 6] = [
    ("silence", "Silences the sounders temporarily"),
    ("hush", "Suppresses the Warning of a `zone`"),
    ("cooking", "Stops the rises that cooking explains at Watch in a `zone`, for 60 `minutes` or at most 120"),
    ("disable", "Disables a `zone`, an `output`, a `node`, or one `channel` of a `node`"),
    ("test", "Puts a `zone` in test, or trips an `output` for 5 s"),
    ("trial", "Lets only the fixed limits drive an `output`"),
];

/// Each operation accepts only the targets that its summary names.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
struct OverrideRequest {
    zone: Option<String>,
    output: Option<String>,
    node: Option<String>,
    /// The label of one channel of `node`.
    channel: Option<String>,
    /// Replaces the default duration.
    minutes: Option<f64>,
    /// Ends the override instead of beginning it.
    end: bool,
    /// Hushes a zone, or ends its test, although its sensors do not show that this is safe. It is logged.
    force: bool,
}

impl OverrideRequest {
    /// Returns `None` if the targets are not valid for `operation`.
    fn into_command(self, operation: &str) -> Option<Command> {
        let target = match (operation, self.zone, self.output, self.node, self.channel) {
            ("silence", None, None, None, None) => Override::Silence,
            ("hush", Some(zone), None, None, None) => Override::Hush { zone },
            ("cooking", Some(zone), None, None, None) => Override::Cooking { zone },
            ("test", Some(zone), None, None, None) => Override::Test { zone },
            ("test", None, Some(output), None, None) => Override::OutputTest { output },
            ("trial", None, Some(output), None, None) => Override::Trial { output },
            ("disable", Some(zone), None, None, None) => Override::DisabledZone { zone },
            ("disable", None, Some(output), None, None) => Override::DisabledOutput { output },
            ("disable", None, None, Some(node), channel) => Override::DisabledNode { node, channel },
            _ => return None,
        };
        let targets = vec![target];
        let command = if self.end {
            Command::EndOverrides { targets, force: false }
        } else {
            Command::begin_overrides(targets, self.minutes)
        };
        Some(command.with_force(self.force))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ResetRequest {
    /// If omitted, all zones are reset.
    zone: Option<String>,
    /// Resets although the sensors do not show clear air. It is logged.
    #[serde(default)]
    force: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct UnlearnRequest {
    zone: String,
}

pub(super) fn build_routes() -> Vec<Route> {
    let operator = Some(Role::Operator);
    let mut routes = vec![
        Operation::post("reset", operator, "Clears the latches whose cause has ended").into_json_route(
            |context, ResetRequest { zone, force }| execute_command(context, Command::Reset { zone, force }),
        ),
        Operation::post("acknowledge", operator, "Stops the notifications of the current alarms")
            .into_json_route(|context, NoInput {}| execute_command(context, Command::Acknowledge)),
        Operation::post("unlearn", operator, "Undoes all that a zone has learned about its air and its nuisances")
            .into_json_route(|context, UnlearnRequest { zone }| {
                execute_command(context, Command::ResetLearning { zone })
            }),
    ];
    for (operation, summary) in OVERRIDE_OPERATIONS {
        let handler = move |context: &RequestContext, request: OverrideRequest| {
            let command = request.into_command(operation).ok_or(HttpError::InvalidTarget { operation, summary })?;
            execute_command(context, command)
        };
        routes.push(Operation::post(operation, operator, summary).into_json_route(handler));
    }
    routes
}

pub(super) fn execute_command(context: &RequestContext, command: Command) -> HttpResult<CommandResponse> {
    let (events, is_stored) = context.app.backend.execute_command(command, context.get_actor())?;
    let mut messages: Vec<CommandMessage> = events.iter().map(CommandMessage::from).collect();
    if !is_stored {
        let text = "This is not on disk yet, so a power cut could undo it";
        messages.push(CommandMessage::new("not_stored", text.to_owned()));
    }
    Ok(messages.into())
}
