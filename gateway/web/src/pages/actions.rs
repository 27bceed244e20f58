//! The buttons that send a command to the API, with their confirmation texts.

use emberwatch_auth::Role;
use emberwatch_core::{OutputStatus, Override, format_duration};
use maud::{Markup, html};
use serde_json::{Value, json};

use crate::http::RequestContext;

const MINUTES_PER_DAY: u64 = 24 * 60;
const COOKING_MINUTES: [u64; 4] = [60, 30, 90, 120];
const TEST_MINUTES: [u64; 3] = [30, 60, 240];
const DISABLE_MINUTES: [u64; 4] = [60, 240, 480, MINUTES_PER_DAY];
const TRIAL_MINUTES: [u64; 4] = [14 * MINUTES_PER_DAY, 7 * MINUTES_PER_DAY, 30 * MINUTES_PER_DAY, 90 * MINUTES_PER_DAY];

/// A button that posts `body` to `/api/v1/{operation}`.
pub(super) struct Action {
    label: String,
    operation: &'static str,
    body: Value,
    /// The text of the confirmation dialog. If it is empty, the request is sent without a dialog.
    confirmation: String,
    /// The durations that the dialog offers. The first is the default.
    duration_minutes: &'static [u64],
}

impl Action {
    pub fn new(label: &str, operation: &'static str, body: Value) -> Self {
        Self { label: label.into(), operation, body, confirmation: String::new(), duration_minutes: &[] }
    }

    pub fn with_label(self, label: String) -> Self {
        Self { label, ..self }
    }

    pub fn with_confirmation(self, confirmation: String) -> Self {
        Self { confirmation, ..self }
    }

    fn with_durations(self, duration_minutes: &'static [u64]) -> Self {
        Self { duration_minutes, ..self }
    }

    pub fn silence_sounders() -> Self {
        Self::new("Silence", "silence", json!({}))
    }

    pub fn acknowledge_alarms() -> Self {
        Self::new("Acknowledge", "acknowledge", json!({}))
    }

    /// Resets `zone`, or all zones if it is `None`.
    pub fn reset_zone(zone: Option<&str>) -> Self {
        Self::new("Reset", "reset", json!({ "zone": zone })).with_confirmation(format!(
            "Ends the alarm in {} and lets its outputs go. Do this only once someone has looked. It needs sensors \
             that show clear air.",
            zone.unwrap_or("every zone")
        ))
    }

    pub fn hush_zone(zone: &str) -> Self {
        Self::new("Hush", "hush", json!({ "zone": zone })).with_confirmation(format!(
            "Holds back the Warning in {zone} for 10 minutes, for cooking or steam. A Critical still sounds."
        ))
    }

    pub fn begin_cooking_mode(zone: &str) -> Self {
        let confirmation = format!(
            "Smoke and fumes like those of cooking will stop at Watch in {zone}. Anything more still warns, and a \
             Critical still sounds. It ends by itself."
        );
        Self::new("Cooking mode", "cooking", json!({ "zone": zone }))
            .with_durations(&COOKING_MINUTES)
            .with_confirmation(confirmation)
    }

    pub fn test_zone(zone: &str) -> Self {
        Self::new("Test", "test", json!({ "zone": zone })).with_durations(&TEST_MINUTES).with_confirmation(format!(
            "{zone} will trip nothing, even in a real fire. Give each node test smoke or warm air; the report then \
             says which responded."
        ))
    }

    pub fn disable_zone(zone: &str) -> Self {
        let confirmation = format!(
            "{zone} will raise no new alarm, even in a real fire. It comes back by itself. An alarm that it already \
             has stays until a reset."
        );
        Self::new("Disable", "disable", json!({ "zone": zone }))
            .with_durations(&DISABLE_MINUTES)
            .with_confirmation(confirmation)
    }

    pub fn reset_learning(zone: &str) -> Self {
        Self::new("Undo learning", "unlearn", json!({ "zone": zone })).with_confirmation(format!(
            "{zone} returns to the sensitivity of a new zone at once. It forgets its nuisances, and starts to watch \
             its air again."
        ))
    }

    pub fn disable_output(output: &str) -> Self {
        Self::new("Disable", "disable", json!({ "output": output }))
            .with_durations(&DISABLE_MINUTES)
            .with_confirmation(format!("{output} will stay off, even in a real fire. It comes back by itself."))
    }

    /// Disables one `channel` of `node`, or the whole node if it is `None`.
    pub fn disable_node(node: &str, channel: Option<&str>) -> Self {
        let scope = channel.map_or("all".into(), |label| format!("the {label}"));
        Self::new("Take out", "disable", json!({ "node": node, "channel": channel })).with_confirmation(format!(
            "Ignores {scope} readings of {node}, even in a real fire. It is a fault until someone puts it back."
        ))
    }

    pub fn test_output(OutputStatus { name, trigger, .. }: &OutputStatus) -> Self {
        let effect = if trigger.is_alarm() { "Switches it on" } else { "Makes it signal a fault" };
        Self::new("Test", "test", json!({ "output": name })).with_confirmation(format!(
            "{effect} for 5 seconds. All that is wired to {name} will react as to the real thing, so warn people and \
             any monitoring centre first."
        ))
    }

    pub fn begin_trial(output: &str) -> Self {
        Self::new("Trial", "trial", json!({ "output": output })).with_durations(&TRIAL_MINUTES).with_confirmation(
            format!("Only the fixed limits will drive {output}. The log shows what else would have."),
        )
    }

    pub fn end_override(target: &Override) -> Self {
        let (operation, mut body) = match target {
            Override::Silence => ("silence", json!({})),
            Override::Hush { zone } => ("hush", json!({ "zone": zone })),
            Override::Cooking { zone } => ("cooking", json!({ "zone": zone })),
            Override::Test { zone } => ("test", json!({ "zone": zone })),
            Override::OutputTest { output } => ("test", json!({ "output": output })),
            Override::Trial { output } => ("trial", json!({ "output": output })),
            Override::DisabledZone { zone } => ("disable", json!({ "zone": zone })),
            Override::DisabledOutput { output } => ("disable", json!({ "output": output })),
            Override::DisabledNode { node, channel } => ("disable", json!({ "node": node, "channel": channel })),
        };
        body["end"] = true.into();
        Self::new("End", operation, body)
            .with_confirmation(format!("Ends this now: {target}. Any alarm that it holds back will then act."))
    }

    /// `subject` is appended to the label for screen readers and for the dialog's title. Renders nothing for a viewer,
    /// or in the site view.
    pub fn render_button(&self, context: &RequestContext, subject: &str) -> Markup {
        let durations: Value =
            self.duration_minutes.iter().map(|minutes| json!([minutes, format_duration(60 * minutes)])).collect();
        html! {
            @if context.has_role(Role::Operator) && !context.is_site_view {
                button
                    type="button"
                    aria-label=(format!("{} {subject}", self.label).trim_end())
                    data-operation=(self.operation)
                    data-body=(self.body)
                    data-confirmation=(self.confirmation)
                    data-durations=(durations)
                { (self.label) }
            }
        }
    }
}
