use std::net::SocketAddr;
use std::path::PathBuf;

use serde::Deserialize;
use toml::Spanned;

/// The `[web]` section.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct WebSettings {
    pub listen: SocketAddr,
    pub public_view: bool,
    pub mdns: bool,
    /// Additional host names that resolve to this gateway.
    pub hosts: Vec<String>,
    /// Whether to serve HTTPS if there is no `certificate`. By default it is true unless `listen` is a loopback address.
    pub https: Option<bool>,
    pub certificate: Option<Spanned<PathBuf>>,
    pub key: Option<Spanned<PathBuf>>,
}

impl WebSettings {
    pub fn is_loopback(&self) -> bool {
        self.listen.ip().to_canonical().is_loopback()
    }

    pub fn uses_self_signed_certificate(&self) -> bool {
        self.certificate.is_none() && self.https.unwrap_or(!self.is_loopback())
    }

    pub fn uses_https(&self) -> bool {
        self.certificate.is_some() || self.uses_self_signed_certificate()
    }
}

impl Default for WebSettings {
    fn default() -> Self {
        Self {
            listen: ([127, 0, 0, 1], 8080).into(),
            public_view: false,
            mdns: true,
            hosts: Vec::new(),
            https: None,
            certificate: None,
            key: None,
        }
    }
}
