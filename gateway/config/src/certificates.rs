//! Reads the certificate files that the config names.

use std::path::{Path, PathBuf};

use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::{self, PemObject};

#[derive(Debug, thiserror::Error)]
pub enum CertificateError {
    #[error("{} is no certificate in PEM form: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: pem::Error },
    #[error("{} is no certificate in PEM form", path.display())]
    NoCertificate { path: PathBuf },
}

/// Returns the certificates in the PEM file at `path`, which must hold at least one.
pub fn load_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, CertificateError> {
    let certificates: Vec<_> = CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .map_err(|cause| CertificateError::Unreadable { path: path.to_owned(), cause })?;
    if certificates.is_empty() {
        return Err(CertificateError::NoCertificate { path: path.to_owned() });
    }
    Ok(certificates)
}
