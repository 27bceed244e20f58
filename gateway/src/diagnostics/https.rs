//! Checks the web server's certificate.

use emberwatch_config::Config;

use super::result::{CheckResult, Problem, SkipReason};
use crate::daemon::web::{SelfSignedCertificate, get_tls_config};

pub fn check_certificate(config: &Config) -> CheckResult {
    if let Some(tls_files) = get_tls_config(&config.web) {
        return CheckResult::from_problems(tls_files.load_certificate().err().map(Problem::InvalidCertificate));
    }
    if !config.web.uses_https() {
        let reason = if config.web.is_loopback() { SkipReason::LoopbackOnly } else { SkipReason::HttpsDisabled };
        return CheckResult::Skipped(reason);
    }
    match SelfSignedCertificate::load(config.data_dir.get_ref()) {
        Ok(_) => CheckResult::Passed,
        Err(_) => Problem::CertificateNotStored.into(),
    }
}
