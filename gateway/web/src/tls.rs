//! The server's TLS certificate: the owner's files, or a self-signed one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use emberwatch_config::{CertificateError, load_certificates};
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, KeyPair};
use sha2::{Digest, Sha256};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::client::verify_server_name;
use tokio_rustls::rustls::pki_types::pem::{self, PemObject};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{self, ServerConfig};

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error(transparent)]
    InvalidCertificate(#[from] CertificateError),
    #[error("{} is no key in PEM form", key_path.display())]
    InvalidKey { key_path: PathBuf, source: pem::Error },
    #[error("{} does not go with {}", certificate_path.display(), key_path.display())]
    KeyMismatch { certificate_path: PathBuf, key_path: PathBuf, source: rustls::Error },
    #[error("a self-signed certificate cannot be generated")]
    GenerationFailed(#[from] rcgen::Error),
    #[error("the generated certificate is invalid")]
    InvalidGeneratedCertificate(#[source] rustls::Error),
}

#[derive(Clone)]
pub enum TlsSource {
    /// Reloaded periodically, so that a renewal needs no restart.
    Files(TlsFiles),
    SelfSigned(ServerCertificate),
}

impl TlsSource {
    pub fn load_certificate(&self) -> Result<ServerCertificate, TlsError> {
        match self {
            Self::Files(files) => files.load_certificate(),
            Self::SelfSigned(certificate) => Ok(certificate.clone()),
        }
    }
}

#[derive(Clone)]
pub struct TlsFiles {
    certificate_path: PathBuf,
    key_path: PathBuf,
}

impl TlsFiles {
    /// Both paths may name the same file.
    pub fn new(certificate_path: &Path, key_path: &Path) -> Self {
        Self { certificate_path: certificate_path.into(), key_path: key_path.into() }
    }

    /// Reads both files on every call, so that a renewed certificate is picked up.
    pub fn load_certificate(&self) -> Result<ServerCertificate, TlsError> {
        let chain = load_certificates(&self.certificate_path)?;
        let key = PrivateKeyDer::from_pem_file(&self.key_path)
            .map_err(|source| TlsError::InvalidKey { key_path: self.key_path.clone(), source })?;
        ServerCertificate::new(chain, key).map_err(|source| TlsError::KeyMismatch {
            certificate_path: self.certificate_path.clone(),
            key_path: self.key_path.clone(),
            source,
        })
    }
}

/// A certificate chain with its matching private key.
#[derive(Clone)]
pub struct ServerCertificate {
    leaf: CertificateDer<'static>,
    pub(crate) acceptor: TlsAcceptor,
}

impl ServerCertificate {
    fn new(chain: Vec<CertificateDer<'static>>, key: PrivateKeyDer<'static>) -> Result<Self, rustls::Error> {
        let leaf = chain.first().ok_or(rustls::Error::NoCertificatesPresented)?.clone();
        #[expect(deprecated, reason = "ring lacks post-quantum keys, but the other provider is a far larger C build")]
        let provider = rustls::crypto::ring::default_provider().into();
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)?;
        Ok(Self { leaf, acceptor: Arc::new(config).into() })
    }

    /// Returns a new ECDSA P-256 certificate, and the PEM text of it and its private key. An entry of `subject_names`
    /// that is neither a DNS name nor an IP address is skipped.
    pub fn generate_self_signed(mut subject_names: Vec<String>) -> Result<(Self, String), TlsError> {
        subject_names.retain(|name| ServerName::try_from(name.as_str()).is_ok());
        let mut params = CertificateParams::new(subject_names)?;
        params.distinguished_name.push(DnType::CommonName, "Emberwatch gateway");
        params.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
        // The validity period is constant, because a Raspberry Pi's clock is wrong until it is synchronized.
        params.not_before = rcgen::date_time_ymd(1970, 1, 1);
        params.not_after = rcgen::date_time_ymd(4096, 1, 1);
        let key_pair = KeyPair::generate()?;
        let certificate = params.self_signed(&key_pair)?;
        let pem_text = certificate.pem() + &key_pair.serialize_pem();
        let key = PrivateKeyDer::Pkcs8(key_pair.serialize_der().into());
        let certificate =
            Self::new(vec![certificate.der().clone()], key).map_err(TlsError::InvalidGeneratedCertificate)?;
        Ok((certificate, pem_text))
    }

    /// Returns the SHA-256 digest of the leaf certificate, as colon-separated hexadecimal bytes.
    pub fn compute_fingerprint(&self) -> String {
        let hex_bytes: Vec<String> = Sha256::digest(&self.leaf).iter().map(|byte| format!("{byte:02X}")).collect();
        hex_bytes.join(":")
    }

    /// Whether a subject alternative name of the leaf certificate matches `host`.
    pub(crate) fn is_valid_for_host(&self, host: &str) -> bool {
        let (Ok(leaf), Ok(name)) = (ParsedCertificate::try_from(&self.leaf), ServerName::try_from(host)) else {
            return false;
        };
        verify_server_name(&leaf, &name).is_ok()
    }
}
