//! The HTTP building blocks that the API and the pages share.

mod context;
mod error;
mod filters;
mod listener;
mod redirect;
mod route;
mod sse;
mod stream;

pub(crate) use context::{RequestContext, RequestHead};
pub(crate) use error::{ErrorResponse, HttpError, HttpResult};
pub(crate) use filters::{compress_if_accepted, extract_body, extract_head, match_method, match_path};
pub(crate) use listener::accept_connections;
pub(crate) use route::{Operation, OperationSchema, Route, build_text_response};
pub(crate) use sse::stream_status;
pub(crate) use stream::stream_body;
