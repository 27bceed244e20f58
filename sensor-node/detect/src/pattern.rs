use emberwatch_quantities::Millis;
use serde::Deserialize;

/// The on/off cadence of a relay or a sounder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Pattern {
    #[default]
    #[serde(rename = "steady")]
    Steady,
    /// The evacuation signal of ISO 8201.
    #[serde(rename = "temporal-3")]
    Temporal3,
    /// The carbon monoxide alarm signal.
    #[serde(rename = "temporal-4")]
    Temporal4,
    #[serde(skip)]
    Heartbeat,
    /// A node's Warning signal, which must be distinct from both alarm signals.
    #[serde(skip)]
    Chirp,
}

impl Pattern {
    /// Returns whether the output is on at `elapsed` after the start of the pattern, and the time until it changes.
    pub fn get_level_at(self, elapsed: Millis) -> (bool, Millis) {
        // Alternating on and off durations, starting with on.
        let phases_ms: &[u64] = match self {
            Self::Steady => return (true, Millis::NEVER),
            Self::Temporal3 => &[500, 500, 500, 500, 500, 1500],
            Self::Temporal4 => &[100, 100, 100, 100, 100, 100, 100, 5000],
            Self::Heartbeat => &[500, 500],
            Self::Chirp => &[200, 1800],
        };
        let mut phase_index = 0;
        let mut offset_ms = elapsed.0 % phases_ms.iter().sum::<u64>();
        while offset_ms >= phases_ms[phase_index] {
            offset_ms -= phases_ms[phase_index];
            phase_index += 1;
        }
        (phase_index % 2 == 0, Millis(phases_ms[phase_index] - offset_ms))
    }
}
