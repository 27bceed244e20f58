//! The errors of a request, each with its HTTP status and stable code.

use emberwatch_auth::{AccountError, Role};
use emberwatch_chart::RenderError;
use emberwatch_core::EngineStalled;
use emberwatch_store::StoreError;
use schemars::JsonSchema;
use serde::Serialize;
use warp::http::{Method, StatusCode};
use warp::reject::Reject;

use crate::backend::BackendError;
use crate::policy::PolicyViolation;

pub(crate) type HttpResult<T> = Result<T, HttpError>;

/// The pages show these messages to the user.
#[derive(Debug, thiserror::Error)]
pub(crate) enum HttpError {
    #[error(transparent)]
    Policy(#[from] PolicyViolation),
    #[error("there is no such page")]
    RouteNotFound,
    #[error("use {}", allowed.iter().map(Method::as_str).collect::<Vec<_>>().join(" or "))]
    MethodNotAllowed { allowed: Vec<Method> },
    #[error("the request body is larger than {} KiB", max_bytes >> 10)]
    BodyTooLarge { max_bytes: usize },
    #[error("the request body did not arrive within {timeout_s} s")]
    BodyTimeout { timeout_s: u64 },
    #[error("the request body is incomplete: {0}")]
    BodyIncomplete(warp::Error),
    #[error(transparent)]
    InvalidQuery(serde_urlencoded::de::Error),
    #[error(transparent)]
    InvalidBody(serde_json::Error),
    #[error("invalid combination of `zone`, `output`, `node` and `channel` for {operation}. {summary}")]
    InvalidTarget { operation: &'static str, summary: &'static str },

    #[error("log in, or send a token")]
    AuthenticationRequired,
    #[error("this takes the role {}", required.as_str())]
    InsufficientRole { required: Role },
    #[error("the name or the password is wrong")]
    InvalidCredentials,
    #[error("the code is wrong, or has been used")]
    InvalidSetupCode,
    #[error("too many wrong attempts; try again in {retry_after_s} s")]
    RateLimited { retry_after_s: u64 },
    /// The account was removed or given a new password between the password check and the start of the session.
    #[error("the account has just been changed")]
    AccountChanged,
    #[error(transparent)]
    Account(#[from] AccountError),

    #[error("there is no zone named {name:?}")]
    ZoneNotFound { name: String },
    /// `section` is the name of a table array in the config file, such as `node`.
    #[error("there is no {section} named {name:?}")]
    EntryNotFound { section: &'static str, name: String },
    #[error("there is no incident {number}")]
    IncidentNotFound { number: u64 },
    #[error("a change could switch outputs during an alarm; deal with the alarm and reset first")]
    SetupDuringAlarm,

    #[error(transparent)]
    Backend(#[from] BackendError),
    #[error("the log cannot be read: {0}")]
    LogUnreadable(#[from] StoreError),
    #[error("the chart cannot be rendered: {0}")]
    ChartFailed(#[from] RenderError),
    /// A warp rejection that the router does not expect, in its `Debug` format.
    #[error("unexpected rejection: {rejection}")]
    UnexpectedRejection { rejection: String },
}

impl HttpError {
    pub fn to_status_code(&self) -> StatusCode {
        match self {
            Self::Account(AccountError::HashingFailed { .. }) => StatusCode::INTERNAL_SERVER_ERROR,
            Self::BodyIncomplete(_)
            | Self::InvalidQuery(_)
            | Self::InvalidBody(_)
            | Self::InvalidTarget { .. }
            | Self::Account(_) => StatusCode::BAD_REQUEST,
            Self::AuthenticationRequired | Self::InvalidCredentials | Self::InvalidSetupCode => {
                StatusCode::UNAUTHORIZED
            }
            Self::Policy(PolicyViolation::HostNotAllowed | PolicyViolation::CrossOrigin)
            | Self::InsufficientRole { .. } => StatusCode::FORBIDDEN,
            Self::RouteNotFound
            | Self::ZoneNotFound { .. }
            | Self::EntryNotFound { .. }
            | Self::IncidentNotFound { .. } => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed { .. } => StatusCode::METHOD_NOT_ALLOWED,
            Self::BodyTimeout { .. } => StatusCode::REQUEST_TIMEOUT,
            Self::BodyTooLarge { .. } => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Policy(PolicyViolation::UnsupportedMediaType) => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Self::RateLimited { .. } => StatusCode::TOO_MANY_REQUESTS,
            Self::ChartFailed(_) | Self::UnexpectedRejection { .. } => StatusCode::INTERNAL_SERVER_ERROR,
            Self::Backend(BackendError::EngineStalled(_)) | Self::LogUnreadable(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::AccountChanged | Self::SetupDuringAlarm | Self::Backend(_) => StatusCode::CONFLICT,
        }
    }

    /// A snake_case identifier that API clients rely on. Never change or reuse one.
    pub fn code(&self) -> &str {
        match self {
            Self::Policy(PolicyViolation::HostNotAllowed) => "host_not_allowed",
            Self::Policy(PolicyViolation::CrossOrigin) => "cross_origin",
            Self::Policy(PolicyViolation::UnsupportedMediaType) => "unsupported_media_type",
            Self::RouteNotFound => "route_not_found",
            Self::MethodNotAllowed { .. } => "method_not_allowed",
            Self::BodyTooLarge { .. } => "body_too_large",
            Self::BodyTimeout { .. } => "body_timeout",
            Self::BodyIncomplete(_) => "body_incomplete",
            Self::InvalidQuery(_) => "invalid_query",
            Self::InvalidBody(_) => "invalid_body",
            Self::InvalidTarget { .. } => "invalid_target",
            Self::AuthenticationRequired => "authentication_required",
            Self::InsufficientRole { .. } => "insufficient_role",
            Self::InvalidCredentials => "invalid_credentials",
            Self::InvalidSetupCode => "invalid_setup_code",
            Self::RateLimited { .. } => "rate_limited",
            Self::AccountChanged => "account_changed",
            Self::Account(error) => error.code(),
            Self::ZoneNotFound { .. } => "unknown_zone",
            Self::EntryNotFound { .. } => "unknown_entry",
            Self::IncidentNotFound { .. } => "unknown_incident",
            Self::SetupDuringAlarm => "setup_during_alarm",
            Self::Backend(error) => error.code(),
            Self::LogUnreadable(_) => "log_unreadable",
            Self::ChartFailed(_) => "chart_failed",
            Self::UnexpectedRejection { .. } => "internal_error",
        }
    }
}

impl Reject for HttpError {}

impl From<EngineStalled> for HttpError {
    fn from(error: EngineStalled) -> Self {
        Self::Backend(error.into())
    }
}

/// The body of every error response of the API.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Refusal")]
pub(crate) struct ErrorResponse {
    #[serde(rename = "error")]
    message: String,
    /// Stable across releases, unlike `error`.
    code: String,
}

impl From<&HttpError> for ErrorResponse {
    fn from(error: &HttpError) -> Self {
        Self { message: error.to_string(), code: error.code().to_owned() }
    }
}
