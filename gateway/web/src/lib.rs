//! The web pages and the HTTP API. They run on their own thread, so that no request can delay a relay.
//!
//! `server` accepts connections, and `router` turns the routes that `api` and `pages` declare into warp filters.
//! Handlers reach the daemon through [`Backend`].

mod api;
mod app;
mod backend;
mod blocking;
mod history;
mod http;
mod incident;
mod locale;
mod pages;
mod policy;
mod recent;
mod router;
mod server;
mod tls;

pub use backend::{Backend, BackendError, BodyWriter, DiscoveredNode};
pub use policy::RequestPolicy;
pub use server::run_server;
pub use tls::{ServerCertificate, TlsError, TlsFiles, TlsSource};
