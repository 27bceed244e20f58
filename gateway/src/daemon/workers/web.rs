//! Starts the web server, and restarts it after a panic.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result};
use emberwatch_auth::Role;
use emberwatch_config::WebSettings;
use emberwatch_core::{Component, Snapshot};
use emberwatch_web::{RequestPolicy, TlsFiles, TlsSource, run_server};
use tokio::sync::watch;

pub use super::certificate::SelfSignedCertificate;
use super::mdns::announce_service;
use crate::daemon::handle::EngineHandle;
use crate::daemon::logging::BANNER_TARGET;
use crate::daemon::threading::{JobHandler, restart_on_panic};

/// Returns `None` unless `settings` names both a certificate and a key.
pub fn get_tls_config(settings: &WebSettings) -> Option<TlsFiles> {
    Some(TlsFiles::new(settings.certificate.as_ref()?.get_ref(), settings.key.as_ref()?.get_ref()))
}

/// Each job checks or saves the certificate, and starts the server unless it is running.
pub struct WebLauncher {
    server: Arc<WebServer>,
    /// Stays open while the server restarts, so that the port is kept and new connections wait.
    listener: Option<Arc<TcpListener>>,
    server_thread: Option<JoinHandle<io::Result<()>>>,
    self_signed: Option<SelfSignedCertificate>,
}

impl WebLauncher {
    pub fn new(
        settings: WebSettings,
        is_simulated: bool,
        handle: EngineHandle,
        snapshots: watch::Receiver<Snapshot>,
    ) -> Self {
        let anonymous_role =
            if is_simulated { Some(Role::Admin) } else { settings.public_view.then_some(Role::Viewer) };
        let server = Arc::new(WebServer { settings, anonymous_role, handle, snapshots });
        Self { server, listener: None, server_thread: None, self_signed: None }
    }

    /// Returns `None` for plain HTTP.
    fn prepare_tls(&mut self) -> Result<Option<TlsSource>> {
        let WebServer { settings, handle, .. } = &*self.server;
        if let Some(tls_files) = get_tls_config(settings) {
            // Checked while the server runs too, so that a broken certificate renewal raises a fault.
            tls_files.load_certificate()?;
            return Ok(Some(TlsSource::Files(tls_files)));
        }
        if !settings.uses_self_signed_certificate() {
            return Ok(None);
        }
        let is_first_job = self.self_signed.is_none();
        let self_signed = match &mut self.self_signed {
            Some(self_signed) => self_signed,
            None => self.self_signed.insert(SelfSignedCertificate::load_or_generate(&handle.data_dir, settings)?),
        };
        // A disk failure must not stop the server. The storage workers raise its fault, and every job retries.
        let save_result = self_signed.save();
        if is_first_job {
            let fingerprint = self_signed.certificate.compute_fingerprint();
            tracing::info!(target: BANNER_TARGET, "The certificate's SHA-256 fingerprint is {fingerprint}");
            if let Err(error) = save_result {
                tracing::warn!("The certificate is kept in memory until it can be saved: {error:#}");
            }
        }
        Ok(Some(TlsSource::SelfSigned(self_signed.certificate.clone())))
    }

    /// Binds the port and publishes its address, unless that has been done.
    fn get_or_bind_listener(&mut self) -> Result<Arc<TcpListener>> {
        if let Some(listener) = &self.listener {
            return Ok(listener.clone());
        }
        let settings = &self.server.settings;
        let listener =
            TcpListener::bind(settings.listen).with_context(|| format!("it cannot listen on {}", settings.listen))?;
        let address = listener.local_addr()?;
        let listener = self.listener.insert(Arc::new(listener));
        publish_address(address, settings);
        Ok(listener.clone())
    }
}

impl JobHandler for WebLauncher {
    type Job = ();

    fn handle_jobs(&mut self, _jobs: &[()]) -> Result<()> {
        let tls = self.prepare_tls()?;
        let finished_thread = self.server_thread.take_if(|thread| thread.is_finished());
        let start_error = finished_thread.and_then(|thread| thread.join().ok()?.err());
        if self.server_thread.is_none() {
            let listener = self.get_or_bind_listener()?;
            let server = self.server.clone();
            let serve = move || restart_on_panic(&Component::Web, || server.serve_requests(&listener, tls.clone()));
            self.server_thread = Some(thread::Builder::new().name("web_server".into()).spawn(serve)?);
        }
        // The error is returned after the next attempt has begun, so that the fault lasts while the attempts fail.
        start_error.map_or(Ok(()), |error| Err(error.into()))
    }
}

struct WebServer {
    settings: WebSettings,
    anonymous_role: Option<Role>,
    handle: EngineHandle,
    snapshots: watch::Receiver<Snapshot>,
}

impl WebServer {
    /// Returns only if the server cannot be started.
    fn serve_requests(&self, listener: &TcpListener, tls: Option<TlsSource>) -> io::Result<()> {
        let policy =
            RequestPolicy { anonymous_role: self.anonymous_role, allowed_hosts: self.settings.hosts.clone(), tls };
        run_server(listener.try_clone()?, policy, Arc::new(self.handle.clone()), self.snapshots.clone())
    }
}

/// Logs the page's URL, and announces it by mDNS if that is enabled and `address` is not loopback.
fn publish_address(address: SocketAddr, settings: &WebSettings) {
    let scheme = if settings.uses_https() { "https" } else { "http" };
    tracing::info!(target: BANNER_TARGET, "The live page is at {scheme}://{address}/");
    if settings.mdns && !settings.is_loopback() {
        match announce_service(address, scheme) {
            Ok(hostname) => tracing::info!(target: BANNER_TARGET, "It is announced as {hostname}"),
            Err(error) => tracing::warn!("The page cannot be announced: {error}"),
        }
    }
}
