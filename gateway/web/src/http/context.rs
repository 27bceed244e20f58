//! A request together with its authenticated user.

use std::net::IpAddr;
use std::sync::Arc;

use emberwatch_auth::{Role, User};
use emberwatch_store::LogReader;
use headers::authorization::Bearer;
use headers::{Authorization, Cookie, HeaderMapExt, Host};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use warp::http::HeaderMap;

use super::error::{HttpError, HttpResult};
use crate::app::App;
use crate::locale::Locale;
use crate::tls::TlsSource;

#[derive(Clone)]
pub(crate) struct RequestHead {
    pub peer: IpAddr,
    pub path: String,
    pub query: String,
    pub headers: HeaderMap,
}

#[derive(Clone)]
pub(crate) struct RequestContext {
    pub app: Arc<App>,
    pub head: RequestHead,
    /// `None` if the request has no valid session or token.
    pub user: Option<User>,
    pub locale: Locale,
    /// The page includes the zones of other gateways, so it has no links to zones and no command buttons.
    pub is_site_view: bool,
}

impl RequestContext {
    pub fn new(app: Arc<App>, head: RequestHead) -> Self {
        let locale = Locale::from_cookies(head.headers.typed_get::<Cookie>().as_ref());
        let mut context = Self { app, head, user: None, locale, is_site_view: false };
        context.authenticate_user();
        context
    }

    /// Sets `user` from the bearer token, or from the session cookie if there is no token.
    pub fn authenticate_user(&mut self) {
        let accounts = self.app.backend.lock_accounts();
        self.user = match self.head.headers.typed_get::<Authorization<Bearer>>() {
            Some(bearer) => accounts.authenticate_token(bearer.token()),
            None => {
                self.get_session_secret().and_then(|secret| accounts.authenticate_session(&secret, Timestamp::now()))
            }
        };
    }

    /// The name includes the port, because browsers share cookies between gateways that differ only in their port.
    pub fn get_session_cookie_name(&self) -> String {
        // A browser does not let plain HTTP replace a `Secure` cookie, which would block logins after `https = false`.
        let is_self_signed = matches!(self.app.policy.tls, Some(TlsSource::SelfSigned(_)));
        let prefix = if is_self_signed { "login-https" } else { "login" };
        match self.head.headers.typed_get::<Host>().and_then(|host| host.port()) {
            Some(port) => format!("{prefix}-{port}"),
            None => prefix.to_owned(),
        }
    }

    pub fn get_session_secret(&self) -> Option<String> {
        self.head.headers.typed_get::<Cookie>()?.get(&self.get_session_cookie_name()).map(String::from)
    }

    /// Whether the user's role or the anonymous role is at least `role`.
    pub fn has_role(&self, role: Role) -> bool {
        self.user.as_ref().map(|user| user.role).max(self.app.policy.anonymous_role) >= Some(role)
    }

    pub fn require_role(&self, role: Role) -> HttpResult<()> {
        if self.has_role(role) {
            Ok(())
        } else if self.user.is_some() {
            Err(HttpError::InsufficientRole { required: role })
        } else {
            Err(HttpError::AuthenticationRequired)
        }
    }

    /// Fails for an anonymous request, whatever the anonymous role is.
    pub fn require_user(&self) -> HttpResult<&User> {
        self.user.as_ref().ok_or(HttpError::AuthenticationRequired)
    }

    /// Returns the name under which this request's commands are logged.
    pub fn get_actor(&self) -> &str {
        self.user.as_ref().map_or("the page", |user| &user.name)
    }

    /// Unlike `warp::query`, this keeps serde's error, which names the invalid parameter.
    pub fn parse_query<T: DeserializeOwned>(&self) -> HttpResult<T> {
        serde_urlencoded::from_str(&self.head.query).map_err(HttpError::InvalidQuery)
    }

    pub fn open_log(&self) -> LogReader<'_> {
        LogReader::new(self.app.backend.data_dir())
    }
}
