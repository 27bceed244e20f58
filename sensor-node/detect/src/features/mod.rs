//! Causal features: the rise of each channel above its own clean air, alone and in the context of the node's other
//! channels, collected as [`Evidence`].

mod channel_set;
mod context;
mod evidence;
mod feature;
mod heat;
mod level;
mod level_parameters;
mod modality;
mod moisture;
mod room_temperature;

pub use channel_set::ChannelSet;
pub(crate) use context::{LevelChannel, NodeContext};
pub use evidence::{Evidence, Rise};
pub use feature::Feature;
pub(crate) use heat::HeatTracker;
pub use level::{BaselineMode, ChannelCheckpoint, PPB_PER_HALVED_RESISTANCE};
pub(crate) use level::{LevelTracker, WeightCache};
pub use modality::{Modality, ModalitySet};
pub(crate) use moisture::MoistureTracker;
