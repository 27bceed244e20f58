//! Operations that start or end a session.

use std::time::Instant;

use emberwatch_auth::{AccountChange, Accounts, PasswordHash, Role, User};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use warp::http::header;
use warp::reply::{self, Reply, Response};

use super::accounts::apply_account_change;
use super::schema::{CommandResponse, NoInput};
use crate::blocking::ConcurrencyGroup;
use crate::http::{HttpError, HttpResult, Operation, RequestContext, Route};

const JSON: &str = "application/json";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LoginRequest {
    name: String,
    password: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FirstAccountRequest {
    /// The code that `emberwatch account code` prints.
    code: String,
    name: String,
    password: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PasswordChangeRequest {
    #[serde(rename = "old")]
    old_password: String,
    #[serde(rename = "password")]
    new_password: String,
}

pub(super) fn build_routes() -> Vec<Route> {
    vec![
        Operation::post("first-account", None, "Creates the first admin account, and starts its session")
            .into_raw_route::<_, CommandResponse>(JSON, create_first_account)
            .with_concurrency_group(ConcurrencyGroup::Password),
        Operation::post("login", None, "Starts a session, and sets its cookie")
            .into_raw_route::<_, CommandResponse>(JSON, log_in)
            .with_concurrency_group(ConcurrencyGroup::Password),
        Operation::post("logout", None, "Ends the current session").into_raw_route::<_, CommandResponse>(JSON, log_out),
        Operation::post("password", Some(Role::Viewer), "Changes the user's password, and ends their other sessions")
            .into_raw_route::<_, CommandResponse>(JSON, change_password)
            .with_concurrency_group(ConcurrencyGroup::Password),
    ]
}

fn create_first_account(context: &RequestContext, request: FirstAccountRequest) -> HttpResult<Response> {
    let FirstAccountRequest { code, name, password } = request;
    let backend = &context.app.backend;
    verify_with_rate_limit(context, "", || {
        if backend.lock_accounts().is_setup_code(&code) { Ok(()) } else { Err(HttpError::InvalidSetupCode) }
    })?;
    let hash = PasswordHash::from_password(&password)?;
    let change = AccountChange::Add { user: User { name: name.clone(), role: Role::Admin }, password: hash.clone() };
    backend.lock_accounts().apply_change(change.clone())?;
    // A storage error must not prevent the login: it is also a fault, which the user can see only after logging in.
    backend.record_account_change(&change, "the first-login code").ok();
    start_session(context, &name, &hash)
}

fn log_in(context: &RequestContext, LoginRequest { name, password }: LoginRequest) -> HttpResult<Response> {
    let hash = verify_password(context, &name, &password)?;
    start_session(context, &name, &hash)
}

fn log_out(context: &RequestContext, _: NoInput) -> HttpResult<Response> {
    // Without the check for a user, an unauthenticated client could cause writes to the SD card.
    let Some(secret) = context.get_session_secret().filter(|_| context.user.is_some()) else {
        return Ok(reply::json(&CommandResponse::default()).into_response());
    };
    context.app.backend.lock_accounts().end_session(&secret);
    context.app.backend.save_sessions();
    Ok(build_cookie_response(context, "", 0))
}

fn change_password(context: &RequestContext, request: PasswordChangeRequest) -> HttpResult<Response> {
    let name = &context.require_user()?.name;
    verify_password(context, name, &request.old_password)?;
    let hash = PasswordHash::from_password(&request.new_password)?;
    apply_account_change(context, AccountChange::SetPassword { name: name.clone(), password: hash.clone() })?;
    start_session(context, name, &hash)
}

/// Returns the stored hash of the account `name`, if `password` matches it.
fn verify_password(context: &RequestContext, name: &str, password: &str) -> HttpResult<PasswordHash> {
    verify_with_rate_limit(context, name, || {
        let hash = context.app.backend.lock_accounts().get_password_hash(name);
        // This also runs for an unknown account, so that the response time does not reveal which names exist.
        let is_valid = PasswordHash::verify_password(hash.as_ref(), password);
        hash.filter(|_| is_valid).ok_or(HttpError::InvalidCredentials)
    })
}

/// Calls `verify`, unless the client's address or the account `name` has had too many failed attempts.
fn verify_with_rate_limit<T>(
    context: &RequestContext,
    name: &str,
    verify: impl FnOnce() -> HttpResult<T>,
) -> HttpResult<T> {
    let peer = context.head.peer;
    // A stalled engine is also an emergency, so it gets the more lenient limits of an alarm.
    let is_in_alarm = context.app.get_status().map_or(true, |status| status.is_in_alarm());
    context
        .app
        .lock_rate_limiter()
        .begin_attempt(peer, name, is_in_alarm, Instant::now())
        .map_err(|delay| HttpError::RateLimited { retry_after_s: delay.as_secs() + 1 })?;
    let verified = verify()?;
    context.app.lock_rate_limiter().refund_attempt(peer, name, is_in_alarm);
    Ok(verified)
}

fn start_session(context: &RequestContext, name: &str, verified_hash: &PasswordHash) -> HttpResult<Response> {
    let secret = context.app.backend.lock_accounts().create_session(name, verified_hash, Timestamp::now());
    let secret = secret.ok_or(HttpError::AccountChanged)?;
    context.app.backend.save_sessions();
    Ok(build_cookie_response(context, &secret, Accounts::SESSION_TIMEOUT.as_secs()))
}

fn build_cookie_response(context: &RequestContext, secret: &str, max_age_s: i64) -> Response {
    let name = context.get_session_cookie_name();
    let secure = if context.app.policy.tls.is_some() { "; Secure" } else { "" };
    // `SameSite=Lax` lets a link in a notification open the page without another login.
    let cookie = format!("{name}={secret}; Max-Age={max_age_s}; Path=/; HttpOnly; SameSite=Lax{secure}");
    reply::with_header(reply::json(&CommandResponse::default()), header::SET_COOKIE, cookie).into_response()
}
