//! The state of the site as the CLI, the web UI and the integrations show it.

mod builder;
mod peers;
mod profile;
mod recommendation;
mod schema;
mod snapshot;

pub(crate) use builder::{build_override_status, build_status};
pub use peers::{GatewaySummary, Peers};
pub use profile::describe_profile;
pub use recommendation::get_recommendation;
pub use schema::{
    BoardStatus, ChannelError, InputStatus, NodeStatus, OutputStatus, OverrideStatus, Status, ZoneStatus,
};
pub use snapshot::{EngineStalled, Snapshot};
