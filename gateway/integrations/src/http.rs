//! Blocking HTTP requests.

use std::io;
use std::time::Duration;

use emberwatch_config::Secret;
use serde_json::Value;
use ureq::http::Response;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::tls::{SYSTEM_ROOT_CERTIFICATES, create_crypto_provider};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

/// A failed HTTP request. No variant contains the URL, which is a secret.
#[derive(Debug, thiserror::Error)]
pub enum DeliveryError {
    #[error("the server answers {status_code}")]
    Rejected { status_code: u16 },
    #[error(transparent)]
    Io(io::Error),
    #[error("the server does not answer")]
    Timeout,
    #[error("the server's name is not known")]
    HostNotFound,
    /// Any other error of the HTTP client. Its message is discarded, since it may quote the URL.
    #[error("the server cannot be talked to")]
    Protocol,
}

pub(crate) fn send_get_request(url: &Secret) -> Result<(), DeliveryError> {
    check_response(create_agent().get(url.expose()).call())
}

pub(crate) fn post_json(url: &str, bearer_token: Option<&Secret>, body: &Value) -> Result<(), DeliveryError> {
    let mut request = create_agent().post(url).content_type("application/json");
    if let Some(token) = bearer_token {
        request = request.header("authorization", format!("Bearer {}", token.expose()));
    }
    check_response(request.send(body.to_string()))
}

/// Each request gets its own agent, since a pooled connection that has been idle for days is usually broken.
fn create_agent() -> Agent {
    let certificates: Vec<_> =
        SYSTEM_ROOT_CERTIFICATES.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
    let tls_config = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(create_crypto_provider())
        .root_certs(RootCerts::new_with_certs(&certificates))
        .build();
    Agent::config_builder()
        .tls_config(tls_config)
        .timeout_global(Some(REQUEST_TIMEOUT))
        .max_redirects(0)
        .proxy(None)
        .build()
        .into()
}

fn check_response(response: Result<Response<Body>, ureq::Error>) -> Result<(), DeliveryError> {
    match response.map(|response| response.status().as_u16()) {
        Ok(200..300) => Ok(()),
        Ok(status_code) | Err(ureq::Error::StatusCode(status_code)) => Err(DeliveryError::Rejected { status_code }),
        Err(ureq::Error::Io(error)) => Err(DeliveryError::Io(error)),
        Err(ureq::Error::Timeout(_)) => Err(DeliveryError::Timeout),
        Err(ureq::Error::HostNotFound) => Err(DeliveryError::HostNotFound),
        Err(_) => Err(DeliveryError::Protocol),
    }
}
