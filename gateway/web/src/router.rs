//! Combines the routes into one warp filter, and converts its rejections to error responses.
//!
//! A request passes these filters in order: policy, path, method, body limits, role, handler.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;

use emberwatch_auth::Role;
use warp::filters::BoxedFilter;
use warp::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use warp::reply::{self, Response};
use warp::{Filter, Rejection, Reply, reject};

use crate::app::App;
use crate::http::{
    ErrorResponse, HttpError, RequestContext, RequestHead, Route, build_text_response, compress_if_accepted,
    extract_body, extract_head, match_method, match_path,
};
use crate::{api, pages};

const SECURITY_HEADERS: [(&str, &str); 4] = [
    ("content-security-policy", "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

type ResponseFilter = BoxedFilter<(Response,)>;

/// Returns a filter that responds to every request.
pub(crate) fn build_filter(app: &Arc<App>) -> ResponseFilter {
    let mut routes_by_path = BTreeMap::<String, Vec<Route>>::new();
    for route in api::build_routes().into_iter().chain(pages::build_routes()) {
        routes_by_path.entry(route.path.clone()).or_default().push(route);
    }
    let paths =
        join_alternatives(routes_by_path.into_iter().map(|(path, routes)| build_path_filter(app, &path, routes)));
    let security_headers = SECURITY_HEADERS
        .into_iter()
        .map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)))
        .collect();
    recover_rejections(app, enforce_policy(app).and(paths).boxed())
        .with(warp::filters::reply::headers(security_headers))
        .map(Reply::into_response)
        .boxed()
}

fn join_alternatives(filters: impl Iterator<Item = ResponseFilter>) -> ResponseFilter {
    filters.reduce(|joined, filter| joined.or(filter).unify().boxed()).expect("there is at least one route")
}

fn enforce_policy(app: &Arc<App>) -> BoxedFilter<()> {
    let app = app.clone();
    warp::method()
        .and(warp::header::headers_cloned())
        .and_then(move |method: Method, headers: HeaderMap| {
            let result = app.policy.validate_request(&method, &headers, app.certificate.borrow().as_ref());
            async { result.map_err(|violation| reject::custom(HttpError::Policy(violation))) }
        })
        .untuple_one()
        .boxed()
}

/// `routes` all have `path`, and differ in their method.
fn build_path_filter(app: &Arc<App>, path: &str, routes: Vec<Route>) -> ResponseFilter {
    let allowed: Vec<Method> = routes.iter().map(|route| route.method.clone()).collect();
    let methods = join_alternatives(routes.into_iter().map(|route| build_route_filter(app, route)));
    // warp's own rejection does not list the allowed methods. An `HttpError` means that one method did match.
    let methods = methods.or_else(move |rejection: Rejection| {
        let is_wrong_method =
            rejection.find::<reject::MethodNotAllowed>().is_some() && rejection.find::<HttpError>().is_none();
        let rejection = if is_wrong_method {
            reject::custom(HttpError::MethodNotAllowed { allowed: allowed.clone() })
        } else {
            rejection
        };
        async { Err::<(Response,), _>(rejection) }
    });
    match_path(path).and(methods).boxed()
}

fn build_route_filter(app: &Arc<App>, route: Route) -> ResponseFilter {
    let Route { method, role, concurrency_group, is_compressed, handler, .. } = route;
    // The body is read before the role is checked, because hyper closes a connection whose body was left unread.
    let filter = extract_body()
        .and(authorize_request(app, role))
        .and_then(move |body: Vec<u8>, context: RequestContext| {
            let handler = handler.clone();
            let app = context.app.clone();
            async move {
                let job = move || handler(&context, &body);
                app.executor.run_job(concurrency_group, job).await.map_err(reject::custom)
            }
        })
        .boxed();
    match_method(&method).and(if is_compressed { compress_if_accepted(filter) } else { filter }).boxed()
}

/// Authenticates the request, and rejects it unless it has `role`.
fn authorize_request(app: &Arc<App>, role: Option<Role>) -> BoxedFilter<(RequestContext,)> {
    let app = app.clone();
    extract_head()
        .map(move |head| RequestContext::new(app.clone(), head))
        .and_then(move |context: RequestContext| async move {
            if let Some(role) = role {
                context.require_role(role)?;
            }
            Ok::<_, Rejection>(context)
        })
        .boxed()
}

/// Used in place of `Filter::recover`, whose callback cannot see the request that selects the error's format.
fn recover_rejections(app: &Arc<App>, filter: ResponseFilter) -> ResponseFilter {
    let app = app.clone();
    let result = filter.map(Ok).or_else(async |rejection| Ok::<_, Infallible>((Err(rejection),)));
    extract_head()
        .and(result)
        .map(move |head: RequestHead, result: Result<Response, Rejection>| {
            result.unwrap_or_else(|rejection| render_rejection(&RequestContext::new(app.clone(), head), &rejection))
        })
        .boxed()
}

fn render_rejection(context: &RequestContext, rejection: &Rejection) -> Response {
    match rejection.find::<HttpError>() {
        Some(error) => render_error(context, error),
        None if rejection.is_not_found() => render_error(context, &HttpError::RouteNotFound),
        None => render_error(context, &HttpError::UnexpectedRejection { rejection: format!("{rejection:?}") }),
    }
}

/// Returns JSON for the API and the metrics, and an HTML page for any other path.
fn render_error(context: &RequestContext, error: &HttpError) -> Response {
    let path = context.head.path.as_str();
    let status = error.to_status_code();
    let response = if path.starts_with("/api/") || path == api::METRICS_PATH {
        let body = reply::json(&ErrorResponse::from(error));
        reply::with_header(body, header::WWW_AUTHENTICATE, "Bearer").into_response()
    } else if status == StatusCode::UNAUTHORIZED && path != pages::LIVE_PATH {
        // The login form is served at the requested URL, so that the reload after a login shows the requested page.
        return build_text_response("text/html", pages::render_login_page(context).into_string());
    } else {
        build_text_response("text/html", pages::render_error_page(context, error).into_string())
    };
    reply::with_status(response, status).into_response()
}
