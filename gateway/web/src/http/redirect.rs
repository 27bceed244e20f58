//! Answers plain HTTP on the HTTPS port. It reads only the request's target and `Host`, and reaches no route.

use warp::filters::BoxedFilter;
use warp::http::uri::Authority;
use warp::http::{StatusCode, header};
use warp::path::FullPath;
use warp::reply::{self, Response};
use warp::{Filter, Reply};

const DEFAULT_HTTP_PORT: u16 = 80;

pub(super) fn build_redirect_filter() -> BoxedFilter<(Response,)> {
    let query_suffix = warp::query::raw().map(|query| format!("?{query}")).or(warp::any().map(String::new)).unify();
    warp::header::<Authority>("host").and(warp::path::full()).and(query_suffix).map(build_redirect).boxed()
}

fn build_redirect(authority: Authority, path: FullPath, query_suffix: String) -> Response {
    // HTTPS is on the port that the client connected to.
    let port = authority.port_u16().unwrap_or(DEFAULT_HTTP_PORT);
    let url = format!("https://{}:{port}{}{query_suffix}", authority.host(), path.as_str());
    let body = format!("This port serves HTTPS, so the request was not executed. Use {url}\n");
    // A browser would cache a permanent redirect, and follow it even after `https = false`.
    let response = reply::with_status(body, StatusCode::TEMPORARY_REDIRECT);
    reply::with_header(response, header::LOCATION, url).into_response()
}
