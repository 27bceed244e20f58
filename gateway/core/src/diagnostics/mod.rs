//! Faults and notices as types. Their text is produced only where they are displayed or serialised.

mod component;
mod diagnostic;
mod fault;
pub(crate) mod fields;
mod link_error;
mod notice;

pub use component::Component;
pub use diagnostic::{Diagnostic, DiagnosticKey, DiagnosticRecord};
pub use fault::Fault;
pub(crate) use fault::get_channel_error_code;
pub use link_error::LinkError;
pub use notice::Notice;
