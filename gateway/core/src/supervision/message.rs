use emberwatch_quantities::Sample;
use emberwatch_wire::NodeHealth;

use crate::detection::NamedReading;

/// One parsed line, frame or sample from a node.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeMessage {
    /// Empty if the message contained no reading, as with boot messages and line noise.
    pub sample: Sample,
    /// Every reading of a text message, including those of further sensors of a quantity, which `sample` omits.
    pub named_readings: Vec<NamedReading>,
    pub unknown_labels: Vec<String>,
    pub id: Option<String>,
    /// Present only if the node runs the Emberwatch firmware.
    pub health: Option<NodeHealth>,
}

impl From<Sample> for NodeMessage {
    fn from(sample: Sample) -> Self {
        Self { sample, named_readings: Vec::new(), unknown_labels: Vec::new(), id: None, health: None }
    }
}
