//! Route declarations. Both the warp filters and the OpenAPI document are built from them.

use std::sync::Arc;

use emberwatch_auth::Role;
use maud::Markup;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use warp::http::{Method, header};
use warp::reply::{self, Reply, Response};

use super::context::RequestContext;
use super::error::{HttpError, HttpResult};
use crate::blocking::ConcurrencyGroup;

const API_PREFIX: &str = "/api/v1";

/// Takes the context and the request body. It runs on a blocking thread.
type Handler = Arc<dyn Fn(&RequestContext, &[u8]) -> HttpResult<Response> + Send + Sync>;

pub(crate) struct Route {
    pub method: Method,
    pub path: String,
    /// The minimum role; `None` for a route that is open to everyone.
    pub role: Option<Role>,
    /// `None` for a route that is not in the OpenAPI document.
    pub schema: Option<OperationSchema>,
    pub concurrency_group: Option<ConcurrencyGroup>,
    /// Must be false for an event stream, which gzip would buffer.
    pub is_compressed: bool,
    pub handler: Handler,
}

impl Route {
    /// An uncompressed `GET` route.
    pub fn new(
        path: &str,
        role: Option<Role>,
        handler: impl Fn(&RequestContext) -> HttpResult<Response> + Send + Sync + 'static,
    ) -> Self {
        Self {
            method: Method::GET,
            path: path.to_owned(),
            role,
            schema: None,
            concurrency_group: None,
            is_compressed: false,
            handler: Arc::new(move |context, _body| handler(context)),
        }
    }

    /// A compressed `GET` route whose response is UTF-8 text of `media_type`.
    pub fn new_text(
        path: &str,
        role: Option<Role>,
        media_type: &'static str,
        render: impl Fn(&RequestContext) -> HttpResult<String> + Send + Sync + 'static,
    ) -> Self {
        let route = Self::new(path, role, move |context| Ok(build_text_response(media_type, render(context)?)));
        Self { is_compressed: true, ..route }
    }

    pub fn new_html(path: &str, role: Option<Role>, render: fn(&RequestContext) -> HttpResult<Markup>) -> Self {
        Self::new_text(path, role, "text/html", move |context| Ok(render(context)?.into_string()))
    }

    pub fn with_concurrency_group(self, group: ConcurrencyGroup) -> Self {
        Self { concurrency_group: Some(group), ..self }
    }
}

/// An operation of the API, without its handler.
pub(crate) struct Operation {
    method: Method,
    /// The path below [`API_PREFIX`].
    name: &'static str,
    role: Option<Role>,
    summary: &'static str,
}

/// The part of the OpenAPI document that describes one operation.
pub(crate) struct OperationSchema {
    pub summary: &'static str,
    pub build_input_schema: fn(&mut SchemaGenerator) -> Schema,
    pub build_output_schema: fn(&mut SchemaGenerator) -> Schema,
    pub media_type: &'static str,
}

impl Operation {
    /// An operation whose input is the query string.
    pub fn get(name: &'static str, role: Option<Role>, summary: &'static str) -> Self {
        Self { method: Method::GET, name, role, summary }
    }

    /// An operation whose input is a JSON body.
    pub fn post(name: &'static str, role: Option<Role>, summary: &'static str) -> Self {
        Self { method: Method::POST, name, role, summary }
    }

    pub fn into_json_route<Input: DeserializeOwned + JsonSchema, Output: Serialize + JsonSchema>(
        self,
        handler: impl Fn(&RequestContext, Input) -> HttpResult<Output> + Send + Sync + 'static,
    ) -> Route {
        self.into_raw_route::<Input, Output>("application/json", move |context, input| {
            Ok(reply::json(&handler(context, input)?).into_response())
        })
    }

    /// For a handler that builds its own response. `Output` and `media_type` only describe that response.
    pub fn into_raw_route<Input: DeserializeOwned + JsonSchema, Output: JsonSchema>(
        self,
        media_type: &'static str,
        handler: impl Fn(&RequestContext, Input) -> HttpResult<Response> + Send + Sync + 'static,
    ) -> Route {
        let has_query_input = self.method == Method::GET;
        Route {
            method: self.method,
            path: format!("{API_PREFIX}/{}", self.name),
            role: self.role,
            schema: Some(OperationSchema {
                summary: self.summary,
                build_input_schema: Input::json_schema,
                build_output_schema: SchemaGenerator::subschema_for::<Output>,
                media_type,
            }),
            concurrency_group: None,
            is_compressed: false,
            handler: Arc::new(move |context, body| {
                let input = if has_query_input { context.parse_query()? } else { parse_json_body(body)? };
                handler(context, input)
            }),
        }
    }
}

/// Unlike `warp::body::json`, this reads an empty `body` as `{}`.
fn parse_json_body<T: DeserializeOwned>(body: &[u8]) -> HttpResult<T> {
    serde_json::from_slice(if body.is_empty() { b"{}" } else { body }).map_err(HttpError::InvalidBody)
}

pub(crate) fn build_text_response(media_type: &str, body: impl Reply) -> Response {
    reply::with_header(body, header::CONTENT_TYPE, format!("{media_type}; charset=utf-8")).into_response()
}
