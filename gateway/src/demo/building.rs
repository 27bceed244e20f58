//! The demo's zones, and the scenario that each repeats.

use emberwatch_train::corpus::simulated::{
    CLEAN_AIR, COOKING_RISE, Episode, FLAMING_RISE, QUANTITIES, Readings, SMOULDERING_RISE,
};
use rand::{Rng, RngExt};

/// The scenarios repeat with this period.
pub const CYCLE_PERIOD_S: u32 = 720;
/// A summary of `ZONES` for the user.
pub const TIMELINE: &str = "
   0:05  cooking starts in the kitchen
   0:10  a mattress starts to smoulder in the bedroom
   0:20  flames in the workshop
   0:30  the cellar's node dies, and comes back at 3:00
  12:00  the alarms are reset and it all begins again
";
/// The amplitude of the uniform noise on each of `QUANTITIES`.
const NOISE_AMPLITUDES: Readings = [0.04, 1.5, 0.15, 6.0];

pub const ZONES: [DemoZone; 6] = [
    DemoZone { name: "Hall", floor: "Ground floor", scenario: Scenario::CleanAir },
    DemoZone { name: "Living room", floor: "Ground floor", scenario: Scenario::CleanAir },
    DemoZone {
        name: "Kitchen",
        floor: "Ground floor",
        scenario: Scenario::Episode(Episode { start_s: 5.0, peak_s: 120.0, peak_rise: COOKING_RISE }),
    },
    DemoZone {
        name: "Bedroom",
        floor: "First floor",
        scenario: Scenario::Episode(Episode { start_s: 10.0, peak_s: 300.0, peak_rise: SMOULDERING_RISE }),
    },
    DemoZone {
        name: "Workshop",
        floor: "Basement",
        scenario: Scenario::Episode(Episode { start_s: 20.0, peak_s: 90.0, peak_rise: FLAMING_RISE }),
    },
    DemoZone { name: "Cellar", floor: "Basement", scenario: Scenario::NodeOutage { start_s: 30, end_s: 180 } },
];

enum Scenario {
    CleanAir,
    /// A fire or cooking.
    Episode(Episode),
    /// Clean air, with no readings during `start_s..end_s`.
    NodeOutage {
        start_s: u32,
        end_s: u32,
    },
}

/// A zone with one simulated node.
pub struct DemoZone {
    pub name: &'static str,
    pub floor: &'static str,
    scenario: Scenario,
}

impl DemoZone {
    pub fn format_node_name(&self) -> String {
        format!("simulated-{}", self.name.to_lowercase().replace(' ', "-"))
    }

    /// Returns the text line that the node sends at `cycle_time_s`, or `None` during an outage.
    pub fn generate_line(&self, cycle_time_s: u32, rng: &mut impl Rng) -> Option<String> {
        let readings = match self.scenario {
            Scenario::NodeOutage { start_s, end_s } if (start_s..end_s).contains(&cycle_time_s) => return None,
            Scenario::CleanAir | Scenario::NodeOutage { .. } => CLEAN_AIR,
            Scenario::Episode(episode) => episode.compute_readings(cycle_time_s as f32),
        };
        let mut fields = Vec::new();
        for (index, quantity) in QUANTITIES.iter().enumerate() {
            let value = readings[index] + NOISE_AMPLITUDES[index] * rng.random_range(-1.0..1.0);
            fields.push(format!("{quantity}:{value:.2}"));
        }
        Some(fields.join(","))
    }
}
