use std::fmt;

use emberwatch_detect::{Hazard, Hazards, Profile, Source, State};
use serde::{Deserialize, Serialize};

use super::command_error::CommandError;
use super::incident_label::IncidentLabel;
use super::inhibit_reason::InhibitReason;
use super::overrides::{Override, format_duration};
use crate::diagnostics::{Diagnostic, Fault, Notice, fields};
use crate::identity::Rename;
use crate::learning::{PeakRises, ToleranceFactors};

/// An entry in the log. This is a stored format: add variants and optional fields only.
///
/// `actor` names the user, button or integration that caused the event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Started {
        simulated: bool,
    },
    Stopped,
    #[serde(rename = "reloaded")]
    ConfigReloaded {
        #[serde(rename = "by")]
        actor: String,
    },
    /// `state` includes the latch and a hush; `live_state` is the classification of the current readings.
    State {
        zone: String,
        state: State,
        live_state: State,
        hazards: Hazards,
        /// `None` below Watch, and in the entries of release 0.1.0.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        hazard: Option<Hazard>,
        isolated: bool,
        risk: Option<f32>,
        source: Source,
        reason: String,
        /// The highest rises so far of the alarm that this change begins, continues or ends.
        #[serde(default, skip_serializing_if = "PeakRises::is_zero")]
        peak_rises: PeakRises,
    },
    /// The zone's schedule has changed its active profile.
    #[serde(rename = "profile")]
    ProfileChanged {
        zone: String,
        profile: Option<Profile>,
    },
    /// An acknowledgement, or an edit to the accounts or the config.
    Changed {
        #[serde(rename = "what")]
        description: String,
        #[serde(rename = "by")]
        actor: String,
    },
    /// `zone` is `None` for a fault of the gateway itself.
    #[serde(rename = "fault")]
    FaultRaised {
        zone: Option<String>,
        #[serde(flatten, with = "fields::fault")]
        fault: Fault,
    },
    FaultCleared {
        zone: Option<String>,
        #[serde(flatten, with = "fields::fault")]
        fault: Fault,
    },
    Notice {
        #[serde(flatten, with = "fields::notice")]
        notice: Notice,
    },
    /// `zone` is `None` when the reset cleared latched faults.
    Reset {
        zone: Option<String>,
        #[serde(rename = "by")]
        actor: String,
    },
    #[serde(rename = "began")]
    OverrideBegan {
        #[serde(rename = "what")]
        target: Override,
        seconds: Option<u64>,
        #[serde(rename = "by")]
        actor: String,
    },
    #[serde(rename = "ending")]
    OverrideExpiring {
        #[serde(rename = "what")]
        target: Override,
        seconds: u64,
    },
    /// `actor` is `None` when no command ended the override.
    #[serde(rename = "ended")]
    OverrideEnded {
        #[serde(rename = "what")]
        target: Override,
        #[serde(rename = "by")]
        actor: Option<String>,
    },
    /// A command changed nothing.
    #[serde(rename = "declined")]
    CommandRejected {
        #[serde(flatten, with = "fields::command_error")]
        error: CommandError,
        #[serde(rename = "by")]
        actor: String,
    },
    /// An operator forced a command past a guard.
    #[serde(rename = "forced")]
    GuardOverridden {
        zone: String,
        #[serde(flatten, with = "fields::command_error")]
        error: CommandError,
        #[serde(rename = "by")]
        actor: String,
    },
    /// All of `renames` apply at once, so two names may be swapped. Later events use the new names.
    Renamed {
        renames: Vec<Rename>,
    },
    /// `tested` pairs each node that responded with the names of its responding modalities, and `unresponsive` with
    /// those of its other modalities.
    TestReport {
        zone: String,
        tested: Vec<(String, Vec<String>)>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        unresponsive: Vec<(String, Vec<String>)>,
        untested: Vec<String>,
    },
    Output {
        name: String,
        energised: bool,
    },
    /// An output's trigger is active, but an override keeps it off.
    #[serde(rename = "withheld")]
    OutputInhibited {
        name: String,
        #[serde(rename = "because")]
        reason: InhibitReason,
    },
    /// `lead_s` is how long the zone had been at Warning or above when the smoke alarm started.
    SmokeAlarm {
        name: String,
        zone: String,
        sounding: bool,
        lead_s: Option<u64>,
    },
    CoAlarm {
        name: String,
        zone: String,
        sounding: bool,
    },
    #[serde(rename = "marked")]
    IncidentLabelled {
        incident: u64,
        /// `None` if the label was removed.
        #[serde(rename = "mark")]
        label: Option<IncidentLabel>,
        #[serde(default)]
        note: Option<String>,
        #[serde(rename = "by")]
        actor: String,
    },
    #[serde(rename = "learned")]
    LearningChanged {
        zone: String,
        tolerances: ToleranceFactors,
    },
    #[serde(rename = "unlearned")]
    LearningReset {
        zone: String,
        #[serde(rename = "by")]
        actor: String,
    },
}

impl Event {
    /// The stored tag, which is also the `event` column of the CSV export.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Started { .. } => "started",
            Self::Stopped => "stopped",
            Self::ConfigReloaded { .. } => "reloaded",
            Self::Changed { .. } => "changed",
            Self::State { .. } => "state",
            Self::ProfileChanged { .. } => "profile",
            Self::FaultRaised { .. } => "fault",
            Self::FaultCleared { .. } => "fault_cleared",
            Self::Notice { .. } => "notice",
            Self::Reset { .. } => "reset",
            Self::OverrideBegan { .. } => "began",
            Self::OverrideExpiring { .. } => "ending",
            Self::OverrideEnded { .. } => "ended",
            Self::CommandRejected { .. } => "declined",
            Self::GuardOverridden { .. } => "forced",
            Self::Renamed { .. } => "renamed",
            Self::TestReport { .. } => "test_report",
            Self::Output { .. } => "output",
            Self::OutputInhibited { .. } => "withheld",
            Self::SmokeAlarm { .. } => "smoke_alarm",
            Self::CoAlarm { .. } => "co_alarm",
            Self::IncidentLabelled { .. } => "marked",
            Self::LearningChanged { .. } => "learned",
            Self::LearningReset { .. } => "unlearned",
        }
    }

    /// The stable code of the fault, notice, command error or inhibit reason that the event carries.
    pub fn code(&self) -> Option<&str> {
        match self {
            Self::FaultRaised { fault, .. } | Self::FaultCleared { fault, .. } => Some(fault.code()),
            Self::Notice { notice } => Some(notice.code()),
            Self::CommandRejected { error, .. } | Self::GuardOverridden { error, .. } => Some(error.code()),
            Self::OutputInhibited { reason, .. } => Some(reason.code()),
            _ => None,
        }
    }

    pub fn zone(&self) -> Option<&str> {
        match self {
            Self::State { zone, .. }
            | Self::ProfileChanged { zone, .. }
            | Self::GuardOverridden { zone, .. }
            | Self::TestReport { zone, .. }
            | Self::LearningChanged { zone, .. }
            | Self::LearningReset { zone, .. }
            | Self::CoAlarm { zone, .. }
            | Self::SmokeAlarm { zone, .. } => Some(zone),
            Self::FaultRaised { zone, .. } | Self::FaultCleared { zone, .. } | Self::Reset { zone, .. } => {
                zone.as_deref()
            }
            Self::OverrideBegan { target, .. }
            | Self::OverrideExpiring { target, .. }
            | Self::OverrideEnded { target, .. } => target.zone(),
            _ => None,
        }
    }

    pub fn actor(&self) -> Option<&str> {
        match self {
            Self::ConfigReloaded { actor }
            | Self::Changed { actor, .. }
            | Self::Reset { actor, .. }
            | Self::OverrideBegan { actor, .. }
            | Self::CommandRejected { actor, .. }
            | Self::GuardOverridden { actor, .. }
            | Self::LearningReset { actor, .. }
            | Self::IncidentLabelled { actor, .. } => Some(actor),
            Self::OverrideEnded { actor, .. } => actor.as_deref(),
            _ => None,
        }
    }

    /// Whether the event must be written to disk immediately, as alarms and operator actions are. Faults are not,
    /// so that a flapping fault cannot wear out an SD card.
    pub fn is_urgent(&self) -> bool {
        match self {
            Self::State { state, live_state, .. } => *state.max(live_state) >= State::Warning,
            Self::FaultRaised { .. }
            | Self::FaultCleared { .. }
            | Self::Notice { .. }
            | Self::Output { .. }
            | Self::ProfileChanged { .. }
            | Self::LearningChanged { .. } => false,
            _ => true,
        }
    }

    /// Formats the event with its zone as a prefix and its actor as a suffix.
    pub fn format_with_context(&self) -> String {
        let text_includes_zone =
            matches!(self, Self::OverrideBegan { .. } | Self::OverrideExpiring { .. } | Self::OverrideEnded { .. });
        let prefix = self.zone().filter(|_| !text_includes_zone).map_or(String::new(), |zone| format!("{zone}: "));
        let suffix = self.actor().map_or(String::new(), |actor| format!(" (by {actor})"));
        format!("{prefix}{self}{suffix}")
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Started { simulated: false } => f.write_str("Started"),
            Self::Started { simulated: true } => f.write_str("Started with simulated sensors"),
            Self::Stopped => f.write_str("Stopped"),
            Self::ConfigReloaded { .. } => f.write_str("Config reloaded"),
            Self::State { state, live_state, hazard, isolated, reason, .. } => {
                state.fmt(f)?;
                match hazard {
                    Some(Hazard::Co) => f.write_str(", CO hazard")?,
                    Some(Hazard::Gas) => f.write_str(", gas hazard")?,
                    Some(Hazard::Fire) | None => {}
                }
                if live_state != state {
                    write!(f, " ({}; now reads {live_state})", if state > live_state { "latched" } else { "hushed" })?;
                } else if *isolated {
                    f.write_str(" (disabled or in test)")?;
                }
                if reason.is_empty() { Ok(()) } else { write!(f, ": {reason}") }
            }
            Self::ProfileChanged { profile, .. } => {
                write!(f, "The schedule changed the profile to {}", profile.map_or("none", Profile::name))
            }
            Self::Changed { description, .. } => f.write_str(description),
            Self::FaultRaised { fault, .. } => write!(f, "Fault: {fault}"),
            Self::FaultCleared { fault, .. } => write!(f, "Fault cleared: {fault}"),
            Self::Notice { notice } => notice.fmt(f),
            Self::Reset { .. } => f.write_str("Reset"),
            Self::OverrideBegan { target, seconds: Some(seconds), .. } => {
                write!(f, "{target} for {}", format_duration(*seconds))
            }
            Self::OverrideBegan { target, seconds: None, .. } => target.fmt(f),
            Self::OverrideExpiring { target, seconds } => {
                write!(f, "Ending in {}: {target}", format_duration(*seconds))
            }
            Self::OverrideEnded { target, .. } => write!(f, "Ended: {target}"),
            Self::CommandRejected { error, .. } => write!(f, "Nothing changed: {error}"),
            Self::GuardOverridden { error, .. } => write!(f, "Forced, although {error}"),
            Self::Renamed { renames } => {
                f.write_str(&renames.iter().map(Rename::to_string).collect::<Vec<_>>().join("; "))
            }
            Self::TestReport { tested, unresponsive, untested, .. } => {
                write!(f, "Tested: {}", format_node_modalities(tested))?;
                if !unresponsive.is_empty() {
                    write!(f, ". Not responding: {}", format_node_modalities(unresponsive))?;
                }
                if unresponsive.is_empty() || !untested.is_empty() {
                    write!(f, ". Not tested: {}", format_list(untested))?;
                }
                Ok(())
            }
            Self::Output { name, energised } => {
                write!(f, "Output {name} {}", if *energised { "energised" } else { "off" })
            }
            Self::OutputInhibited { name, reason } => write!(f, "Output {name} would be energised, but is {reason}"),
            Self::CoAlarm { name, sounding, .. } => {
                write!(f, "CO alarm {name} {}", if *sounding { "sounds" } else { "stopped" })
            }
            Self::SmokeAlarm { name, sounding: false, .. } => write!(f, "Smoke alarm {name} stopped"),
            Self::SmokeAlarm { name, lead_s: None, .. } => {
                write!(f, "Smoke alarm {name} sounds, with no Warning before it")
            }
            Self::SmokeAlarm { name, lead_s: Some(lead_s), .. } => {
                write!(f, "Smoke alarm {name} sounds, {lead_s} s after the Warning")
            }
            Self::LearningChanged { tolerances, .. } => write!(f, "After learning, the zone {tolerances}"),
            Self::LearningReset { .. } => f.write_str("Learning undone; the zone has its usual sensitivity"),
            Self::IncidentLabelled { incident, label: None, .. } => write!(f, "Incident {incident} no longer marked"),
            Self::IncidentLabelled { incident, label: Some(label), note, .. } => {
                write!(f, "Incident {incident} marked as {}", label.name())?;
                match note {
                    Some(note) => write!(f, ": {note}"),
                    None => Ok(()),
                }
            }
        }
    }
}

fn format_node_modalities(nodes: &[(String, Vec<String>)]) -> String {
    let nodes: Vec<String> =
        nodes.iter().map(|(node, modalities)| format!("{node} ({})", format_list(modalities))).collect();
    format_list(&nodes)
}

fn format_list(items: &[String]) -> String {
    if items.is_empty() { "none".into() } else { items.join(", ") }
}
