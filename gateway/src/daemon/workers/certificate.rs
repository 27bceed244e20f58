//! The web server's self-signed certificate, and the file in `data_dir` that stores it with its private key.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use emberwatch_config::WebSettings;
use emberwatch_store::write_private_file;
use emberwatch_web::{ServerCertificate, TlsError, TlsFiles};
use nix::ifaddrs::getifaddrs;

use super::mdns::{format_announced_hostname, get_short_hostname};

const FILE_NAME: &str = "https.pem";

pub struct SelfSignedCertificate {
    pub certificate: ServerCertificate,
    path: PathBuf,
    /// The contents of the file at `path`. `None` if it could not be read again after it was loaded.
    pem_text: Option<String>,
    is_saved: bool,
}

impl SelfSignedCertificate {
    pub fn load(data_dir: &Path) -> Result<Self, TlsError> {
        let path = data_dir.join(FILE_NAME);
        let certificate = TlsFiles::new(&path, &path).load_certificate()?;
        Ok(Self { certificate, pem_text: std::fs::read_to_string(&path).ok(), path, is_saved: true })
    }

    /// Generates a certificate in memory if `data_dir` has no valid one.
    pub fn load_or_generate(data_dir: &Path, settings: &WebSettings) -> Result<Self, TlsError> {
        let path = data_dir.join(FILE_NAME);
        match Self::load(data_dir) {
            Ok(stored) => return Ok(stored),
            // The cause is omitted, since a PEM error can quote a line of the key.
            Err(_) if path.exists() => tracing::warn!("{} is invalid, and is being replaced", path.display()),
            Err(_) => {}
        }
        let (certificate, pem_text) = ServerCertificate::generate_self_signed(list_subject_names(settings))?;
        Ok(Self { certificate, path, pem_text: Some(pem_text), is_saved: false })
    }

    /// Writes the certificate if it has not been saved yet, or if its file has been deleted.
    pub fn save(&mut self) -> Result<()> {
        if let Some(pem_text) = &self.pem_text
            && !(self.is_saved && self.path.exists())
        {
            write_private_file(&self.path, pem_text.as_bytes())
                .with_context(|| format!("{} cannot be written", self.path.display()))?;
            self.is_saved = true;
        }
        Ok(())
    }
}

/// Returns the host names and IP addresses by which a client can currently reach the web server.
fn list_subject_names(settings: &WebSettings) -> Vec<String> {
    let mut names = vec!["localhost".to_owned()];
    names.extend(settings.hosts.iter().cloned());
    if let Ok(hostname) = get_short_hostname() {
        names.extend([format_announced_hostname(&hostname), format!("{hostname}.local"), hostname]);
    }
    let addresses = list_interface_addresses().chain([settings.listen.ip()]);
    names.extend(addresses.filter(|address| !address.is_unspecified()).map(|address| address.to_string()));
    names.sort();
    names.dedup();
    names
}

fn list_interface_addresses() -> impl Iterator<Item = IpAddr> {
    getifaddrs().into_iter().flatten().filter_map(|interface| {
        let address = interface.address?;
        let ipv4_address = address.as_sockaddr_in().map(|address| IpAddr::from(address.ip()));
        ipv4_address.or_else(|| address.as_sockaddr_in6().map(|address| address.ip().into()))
    })
}
