//! What a zone has learned, for `status` and the web API. The doc comments are published in the OpenAPI document.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::factors::ToleranceFactors;

const HOURS_PER_DAY: u64 = 24;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LearningStatus {
    pub clean_room: CleanRoomPhase,
    /// The time for which a healthy smoke sensor has been observed, up to `required_hours`.
    pub observed_hours: u64,
    pub required_hours: u64,
    /// The learned factors that are in force. The zone's profile and model share one cap with them.
    pub tolerances: ToleranceFactors,
    /// The numbers of the incidents whose nuisance the zone tolerates.
    pub nuisance_incidents: Vec<u64>,
    /// `tolerances` will change once the zone has been Normal for a minute.
    pub pending: bool,
}

/// Whether the zone is more sensitive to smoke because its air is clean, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CleanRoomPhase {
    NoSmokeSensor,
    Observing,
    Clean,
    /// The room's own smoke peaks are too high.
    NotClean,
    /// Smoke rose in an incident that is marked as a nuisance.
    SmokeNuisance,
    /// The zone's current profile tolerates smoke.
    TolerantProfile,
}

/// Formats complete sentences for a caretaker.
impl fmt::Display for LearningStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe_clean_room())?;
        if !self.nuisance_incidents.is_empty() {
            let numbers: Vec<String> = self.nuisance_incidents.iter().map(u64::to_string).collect();
            let noun = if numbers.len() == 1 { "incident" } else { "incidents" };
            write!(f, " It has learned from {noun} {}, marked as a nuisance.", numbers.join(", "))?;
        }
        if self.tolerances != ToleranceFactors::default() {
            write!(f, " It {}.", self.tolerances)?;
        }
        if self.pending {
            f.write_str(" A change to its sensitivity waits until it has read normal for a minute.")?;
        }
        Ok(())
    }
}

impl LearningStatus {
    fn describe_clean_room(&self) -> String {
        let required_days = self.required_hours / HOURS_PER_DAY;
        match self.clean_room {
            CleanRoomPhase::NoSmokeSensor => "No smoke sensor has reported, so it cannot learn clean air.".to_owned(),
            CleanRoomPhase::Observing => format!(
                "It has watched its air for {} of {required_days} days. A clean room then becomes more sensitive.",
                self.observed_hours / HOURS_PER_DAY
            ),
            CleanRoomPhase::Clean => format!("Its air has been clean for {required_days} days."),
            CleanRoomPhase::NotClean => {
                format!("Its air has had too much smoke in the last {required_days} days for extra sensitivity.")
            }
            CleanRoomPhase::SmokeNuisance => "Smoke is a known nuisance here, so it has no extra sensitivity.".into(),
            CleanRoomPhase::TolerantProfile => "Its profile expects smoke, so it has no extra sensitivity.".to_owned(),
        }
    }
}
