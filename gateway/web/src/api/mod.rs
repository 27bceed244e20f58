//! The JSON API and the metrics. The pages also send their commands to the API.

mod accounts;
mod log;
mod metrics;
mod openapi;
mod panel;
mod schema;
mod sessions;
mod setup;
mod status;

pub(crate) use metrics::METRICS_PATH;
use schema::NoInput;

use crate::http::{Operation, Route};

pub(crate) fn build_routes() -> Vec<Route> {
    let openapi_route = Operation::get("openapi.json", None, "Returns this OpenAPI document")
        .into_json_route(|_, NoInput {}| Ok(openapi::build_document(&build_routes())));
    let mut routes = status::build_routes();
    routes.push(metrics::build_route());
    routes.push(openapi_route);
    routes.extend(panel::build_routes());
    routes.extend(log::build_routes());
    routes.extend(setup::build_routes());
    routes.extend(sessions::build_routes());
    routes.extend(accounts::build_routes());
    routes
}
