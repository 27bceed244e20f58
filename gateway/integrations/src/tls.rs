//! The cryptography and the root certificates of outgoing TLS connections.

use std::sync::{Arc, LazyLock};

use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::pki_types::CertificateDer;

/// Read only once, so that a disk that stalls later cannot delay a notification.
pub(crate) static SYSTEM_ROOT_CERTIFICATES: LazyLock<Vec<CertificateDer<'static>>> =
    LazyLock::new(|| rustls_native_certs::load_native_certs().certs);

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but the other provider is a far larger C build")]
pub(crate) fn create_crypto_provider() -> Arc<CryptoProvider> {
    ring::default_provider().into()
}
