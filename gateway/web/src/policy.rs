//! The checks against DNS rebinding and cross-site request forgery that every request must pass.

use std::net::IpAddr;

use emberwatch_auth::Role;
use warp::http::uri::Authority;
use warp::http::{HeaderMap, Method};

use crate::tls::{ServerCertificate, TlsSource};

/// Domain suffixes that cannot be registered in the public DNS.
const LOCAL_SUFFIXES: [&str; 5] = [".local", ".localhost", ".lan", ".home.arpa", ".internal"];

pub struct RequestPolicy {
    /// The role of a request without a session or token.
    pub anonymous_role: Option<Role>,
    /// Host names that are accepted in addition to IP addresses and local names.
    pub allowed_hosts: Vec<String>,
    pub tls: Option<TlsSource>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum PolicyViolation {
    #[error("open this page by the gateway's address or local name, or list this name in `hosts` under [web]")]
    HostNotAllowed,
    #[error("another site may not act here")]
    CrossOrigin,
    #[error("send Content-Type: application/json")]
    UnsupportedMediaType,
}

impl RequestPolicy {
    /// `certificate` is the one that the server currently presents.
    pub(crate) fn validate_request(
        &self,
        method: &Method,
        headers: &HeaderMap,
        certificate: Option<&ServerCertificate>,
    ) -> Result<(), PolicyViolation> {
        let get_header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
        let host = get_header("host");
        // TLS does not replace this check, since a user can dismiss the browser's certificate warning.
        if host.is_some_and(|host| !self.is_allowed_host(host, certificate)) {
            return Err(PolicyViolation::HostNotAllowed);
        }
        if method == Method::GET {
            return Ok(());
        }
        let is_cross_origin = |origin: &str| origin.split_once("://").map(|(_, authority)| authority) != host;
        if get_header("origin").is_some_and(is_cross_origin)
            || get_header("sec-fetch-site").is_some_and(|site| site != "same-origin")
        {
            return Err(PolicyViolation::CrossOrigin);
        }
        // An HTML form cannot send this content type, and a cross-origin script needs a CORS preflight for it.
        if !get_header("content-type").is_some_and(|media_type| media_type.starts_with("application/json")) {
            return Err(PolicyViolation::UnsupportedMediaType);
        }
        Ok(())
    }

    /// In DNS rebinding, a web site resolves its own domain to this machine and reaches it through a visitor's
    /// browser. That domain cannot be an IP address, a name without a dot, or a name under [`LOCAL_SUFFIXES`].
    fn is_allowed_host(&self, authority: &str, certificate: Option<&ServerCertificate>) -> bool {
        let Ok(authority) = authority.parse::<Authority>() else { return false };
        let host = authority.host().to_ascii_lowercase();
        host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || !host.contains('.')
            || LOCAL_SUFFIXES.iter().any(|suffix| host.ends_with(suffix))
            || self.allowed_hosts.iter().any(|allowed_host| allowed_host.eq_ignore_ascii_case(&host))
            || certificate.is_some_and(|certificate| certificate.is_valid_for_host(&host))
    }
}
