//! Operations that return the current status.

use emberwatch_auth::Role;
use emberwatch_core::Status;
use warp::reply::Response;

use super::schema::NoInput;
use crate::http::{HttpResult, Operation, RequestContext, Route, stream_status};

pub(super) fn build_routes() -> Vec<Route> {
    let viewer = Some(Role::Viewer);
    vec![
        Operation::get("status", viewer, "Returns the current status").into_json_route(get_status),
        Operation::get("events", viewer, "Streams the status at each change, and about once a second")
            .into_raw_route::<_, Status>("text/event-stream", stream_events),
        Operation::get("site", viewer, "Returns the status merged with the zones and faults of the other gateways")
            .into_json_route(get_site_status),
    ]
}

fn get_status(context: &RequestContext, _: NoInput) -> HttpResult<Status> {
    Ok(Status::clone(&*context.app.get_status()?))
}

fn stream_events(context: &RequestContext, _: NoInput) -> HttpResult<Response> {
    Ok(stream_status(context, |_, status| serde_json::to_string(status).ok()))
}

fn get_site_status(context: &RequestContext, _: NoInput) -> HttpResult<Status> {
    let status = context.app.get_status()?;
    Ok(context.app.build_site_status(&status))
}
