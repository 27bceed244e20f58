//! Operator overrides and their expiry. [`Overrides`] is the only record of which are active.
//!
//! ```text
//!             command           expiry notice due (test, disabled zone, trial, cooking)
//!   inactive ─────────► active ──────────────────────────────────────────────► expiring
//!      ▲                  │                                                       │
//!      └──────────────────┴── timeout or command; for silence and hush also ──────┘
//!                             a worse alarm or a restart
//! ```

use std::collections::BTreeMap;
use std::fmt;

use emberwatch_quantities::{Millis, Quantity};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::identity::{EntityKind, Renames};

const MINUTES_PER_DAY: u64 = 24 * 60;

/// This is a stored format: add variants and optional fields only.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Override {
    Silence,
    Hush {
        zone: String,
    },
    Test {
        zone: String,
    },
    DisabledZone {
        zone: String,
    },
    DisabledOutput {
        output: String,
    },
    Trial {
        output: String,
    },
    /// The output is tripped, to test what is wired to it.
    OutputTest {
        output: String,
    },
    /// A whole node, or one of its channels.
    #[serde(rename = "taken_out")]
    DisabledNode {
        node: String,
        channel: Option<String>,
    },
    /// Rises that cooking explains stop at Watch.
    Cooking {
        zone: String,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct DurationLimits {
    pub default: Millis,
    pub max: Millis,
}

impl Override {
    /// Returns `None` for a disabled node, which does not expire.
    pub(crate) fn get_duration_limits(&self) -> Option<DurationLimits> {
        let minutes = Millis::from_mins;
        let (default, max) = match self {
            Self::Silence => (minutes(10), minutes(30)),
            Self::Hush { .. } => (minutes(10), minutes(10)),
            Self::Cooking { .. } => (minutes(60), minutes(2 * 60)),
            Self::Test { .. } => (minutes(30), minutes(4 * 60)),
            Self::DisabledZone { .. } | Self::DisabledOutput { .. } => (minutes(60), minutes(MINUTES_PER_DAY)),
            Self::Trial { .. } => (minutes(14 * MINUTES_PER_DAY), minutes(90 * MINUTES_PER_DAY)),
            Self::OutputTest { .. } => (Millis::from_secs(5), minutes(1)),
            Self::DisabledNode { .. } => return None,
        };
        Some(DurationLimits { default, max })
    }

    /// Whether the override survives a restart. A silence or hush applies to an alarm that the operator has seen, so
    /// a restart sounds that alarm again.
    pub(crate) fn is_persistent(&self) -> bool {
        !matches!(self, Self::Silence | Self::Hush { .. } | Self::OutputTest { .. })
    }

    /// Returns how long before its expiry the override is announced: enough to clear test smoke, to reset a latch
    /// from a trial, or to extend the override.
    fn get_expiry_notice_period(&self) -> Option<Millis> {
        match self {
            Self::Test { .. } | Self::DisabledZone { .. } | Self::Cooking { .. } => Some(Millis::from_mins(2)),
            Self::Trial { .. } => Some(Millis::from_mins(MINUTES_PER_DAY)),
            _ => None,
        }
    }

    /// Whether ending `self` also ends `other`. Enabling a whole node enables each of its channels.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::DisabledNode { node, channel: None }, Self::DisabledNode { node: other_node, .. }) => {
                node == other_node
            }
            _ => self == other,
        }
    }

    pub fn zone(&self) -> Option<&str> {
        match self {
            Self::Hush { zone } | Self::Cooking { zone } | Self::Test { zone } | Self::DisabledZone { zone } => {
                Some(zone)
            }
            _ => None,
        }
    }

    /// Returns the override with its target's new name, or `None` if another entity has replaced the target.
    pub(crate) fn to_renamed(&self, renames: &Renames) -> Option<Self> {
        let mut renamed = self.clone();
        let (kind, name) = match &mut renamed {
            Self::Silence => return Some(renamed),
            Self::Hush { zone } | Self::Cooking { zone } | Self::Test { zone } | Self::DisabledZone { zone } => {
                (EntityKind::Zone, zone)
            }
            Self::DisabledOutput { output } | Self::Trial { output } | Self::OutputTest { output } => {
                (EntityKind::Output, output)
            }
            Self::DisabledNode { node, .. } => (EntityKind::Node, node),
        };
        *name = renames.get_new_name(kind, name)?;
        Some(renamed)
    }

    /// The name of the zone, output or node. It is empty for a silence, which applies to the whole site.
    fn target_name(&self) -> &str {
        match self {
            Self::Silence => "",
            Self::Hush { zone } | Self::Cooking { zone } | Self::Test { zone } | Self::DisabledZone { zone } => zone,
            Self::DisabledOutput { output } | Self::Trial { output } | Self::OutputTest { output } => output,
            Self::DisabledNode { node, .. } => node,
        }
    }
}

impl fmt::Display for Override {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Silence => f.write_str("Sounders silenced"),
            Self::Hush { zone } => write!(f, "{zone} hushed"),
            Self::Cooking { zone } => write!(f, "{zone} in cooking mode"),
            Self::Test { zone } => write!(f, "{zone} in test"),
            Self::DisabledZone { zone } => write!(f, "{zone} disabled"),
            Self::DisabledOutput { output } => write!(f, "Output {output} disabled"),
            Self::Trial { output } => write!(f, "Output {output} on trial"),
            Self::OutputTest { output } => write!(f, "Output {output} in test"),
            Self::DisabledNode { node, channel: None } => write!(f, "Node {node} taken out"),
            Self::DisabledNode { node, channel: Some(channel) } => write!(f, "Node {node}: {channel} taken out"),
        }
    }
}

/// Formats `seconds` as a rounded number of seconds, minutes, hours or days.
pub fn format_duration(seconds: u64) -> String {
    match seconds {
        0..60 => format!("{seconds} s"),
        60..7200 => format!("{} min", (seconds + 30) / 60),
        7200..172_800 => format!("{} h", (seconds + 1800) / 3600),
        _ => format!("{} days", seconds.saturating_add(43_200) / 86_400),
    }
}

pub(crate) struct ActiveOverride {
    pub target: Override,
    pub actor: String,
    pub is_expiry_announced: bool,
    expires_at: Millis,
}

impl ActiveOverride {
    /// Rounds up. Returns `None` if the override does not expire.
    pub fn get_remaining_seconds(&self, now: Millis) -> Option<u64> {
        (self.expires_at != Millis::NEVER).then(|| (self.expires_at - now).0.div_ceil(1000))
    }
}

#[derive(Default)]
pub(crate) struct Overrides {
    /// Grouped by [`Override::target_name`], so that the queries made for every reading do not allocate.
    by_target_name: BTreeMap<String, Vec<ActiveOverride>>,
}

impl Overrides {
    /// Activates `target` until `expires_at`, replacing its actor and expiry if it is already active.
    pub(super) fn insert(&mut self, target: Override, actor: &str, expires_at: Millis) {
        self.remove(&target);
        let group = self.by_target_name.entry(target.target_name().to_owned()).or_default();
        group.push(ActiveOverride { target, actor: actor.to_owned(), is_expiry_announced: false, expires_at });
    }

    /// Renames each override's target. The overrides of replaced entities must have been removed.
    pub(super) fn apply_renames(&mut self, renames: &Renames) {
        for active in std::mem::take(&mut self.by_target_name).into_values().flatten() {
            if let Some(target) = active.target.to_renamed(renames) {
                let group = self.by_target_name.entry(target.target_name().to_owned()).or_default();
                group.push(ActiveOverride { target, ..active });
            }
        }
    }

    /// Returns whether `target` was active.
    pub(super) fn remove(&mut self, target: &Override) -> bool {
        let was_active = self.contains(target);
        if let Some(group) = self.by_target_name.get_mut(target.target_name()) {
            group.retain(|active| active.target != *target);
            if group.is_empty() {
                self.by_target_name.remove(target.target_name());
            }
        }
        was_active
    }

    /// Returns each override whose expiry notice is due at `now`, with its remaining seconds, and marks it announced.
    pub(super) fn take_due_expiry_notices(&mut self, now: Millis) -> Vec<(Override, u64)> {
        let mut notices = Vec::new();
        for active in self.by_target_name.values_mut().flatten() {
            let remaining = active.expires_at - now;
            let is_due = active.target.get_expiry_notice_period().is_some_and(|period| remaining <= period);
            if is_due && !active.is_expiry_announced {
                active.is_expiry_announced = true;
                notices.push((active.target.clone(), remaining.as_secs()));
            }
        }
        notices.sort();
        notices
    }

    /// Returns the active overrides, sorted by kind and then by name.
    pub fn list_active(&self) -> Vec<&ActiveOverride> {
        let mut list: Vec<&ActiveOverride> = self.by_target_name.values().flatten().collect();
        list.sort_by_key(|active| &active.target);
        list
    }

    /// Returns the active overrides that satisfy `predicate`, sorted by kind and then by name.
    pub(super) fn select_targets(&self, predicate: impl Fn(&Override) -> bool) -> Vec<Override> {
        self.list_active()
            .into_iter()
            .map(|active| &active.target)
            .filter(|target| predicate(target))
            .cloned()
            .collect()
    }

    pub(super) fn list_expired(&self, now: Millis) -> Vec<Override> {
        let expired = self.list_active().into_iter().filter(|active| now >= active.expires_at);
        expired.map(|active| active.target.clone()).collect()
    }

    pub fn get(&self, target: &Override) -> Option<&ActiveOverride> {
        self.by_target_name.get(target.target_name())?.iter().find(|active| active.target == *target)
    }

    pub fn contains(&self, target: &Override) -> bool {
        self.get(target).is_some()
    }

    pub fn is_zone_hushed(&self, zone: &str) -> bool {
        self.iter_targets_named(zone).any(|target| matches!(target, Override::Hush { .. }))
    }

    pub fn is_zone_in_cooking_mode(&self, zone: &str) -> bool {
        self.iter_targets_named(zone).any(|target| matches!(target, Override::Cooking { .. }))
    }

    pub fn is_zone_in_test(&self, zone: &str) -> bool {
        self.iter_targets_named(zone).any(|target| matches!(target, Override::Test { .. }))
    }

    /// Whether `zone` is disabled or in test, so that its live state drives no output.
    pub fn is_zone_isolated(&self, zone: &str) -> bool {
        self.iter_targets_named(zone)
            .any(|target| matches!(target, Override::Test { .. } | Override::DisabledZone { .. }))
    }

    pub fn is_output_disabled(&self, output: &str) -> bool {
        self.iter_targets_named(output).any(|target| matches!(target, Override::DisabledOutput { .. }))
    }

    pub fn is_output_on_trial(&self, output: &str) -> bool {
        self.iter_targets_named(output).any(|target| matches!(target, Override::Trial { .. }))
    }

    pub fn is_output_in_test(&self, output: &str) -> bool {
        self.iter_targets_named(output).any(|target| matches!(target, Override::OutputTest { .. }))
    }

    pub fn is_any_output_disabled(&self) -> bool {
        self.by_target_name.values().flatten().any(|active| matches!(active.target, Override::DisabledOutput { .. }))
    }

    /// Yields each disabled channel of `node`, and `None` if the whole node is disabled.
    pub fn iter_disabled_channels(&self, node: &str) -> impl Iterator<Item = Option<Quantity>> {
        self.iter_targets_named(node).filter_map(|target| match target {
            Override::DisabledNode { channel, .. } => Some(channel.as_deref().and_then(Quantity::from_name)),
            _ => None,
        })
    }

    pub fn is_channel_disabled(&self, node: &str, quantity: Quantity) -> bool {
        self.iter_disabled_channels(node).any(|channel| channel.is_none_or(|channel| channel == quantity))
    }

    fn iter_targets_named(&self, name: &str) -> impl Iterator<Item = &Override> {
        self.by_target_name.get(name).into_iter().flatten().map(|active| &active.target)
    }
}
