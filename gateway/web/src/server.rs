//! Runs the listener and the background tasks on the calling thread.

use std::io;
use std::net::TcpListener;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::Duration;

use emberwatch_core::Snapshot;
use tokio::sync::watch;
use tokio::time::sleep;

use crate::app::App;
use crate::backend::Backend;
use crate::blocking::BlockingExecutor;
use crate::http::accept_connections;
use crate::policy::RequestPolicy;
use crate::router;
use crate::tls::TlsSource;

const MAX_BLOCKING_THREADS: usize = 32;
const SAMPLE_INTERVAL: Duration = Duration::from_secs(2);
const CERTIFICATE_RELOAD_INTERVAL: Duration = Duration::from_secs(5);

/// Serves requests on the calling thread. It returns only if the server cannot be started.
///
/// # Panics
///
/// Resumes any panic of a handler, a blocking job or a background task, after closing `listener` and every connection.
/// Blocking jobs that are still running are detached.
pub fn run_server(
    listener: TcpListener,
    policy: RequestPolicy,
    backend: Arc<dyn Backend>,
    snapshots: watch::Receiver<Snapshot>,
) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(MAX_BLOCKING_THREADS)
        .enable_all()
        .build()?;
    let (executor, panics) = BlockingExecutor::new();
    let app = Arc::new(App::new(policy, backend, snapshots, executor));
    let server = async move {
        listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(listener)?;
        let certificate_receiver = app.policy.tls.is_some().then(|| app.certificate.subscribe());
        // These are joined, not spawned, so that a panic in any of them unwinds out of `block_on`.
        tokio::join!(
            sample_recent_history(&app),
            reload_certificates(&app),
            accept_connections(listener, certificate_receiver, router::build_filter(&app)),
            panics.propagate_panic(),
        );
        Ok(())
    };
    let result = panic::catch_unwind(AssertUnwindSafe(|| runtime.block_on(server)));
    // Dropping the runtime would wait for the blocking jobs, which may be stuck.
    runtime.shutdown_background();
    result.unwrap_or_else(|payload| panic::resume_unwind(payload))
}

async fn sample_recent_history(app: &App) {
    loop {
        if let Ok(status) = app.get_status() {
            app.lock_recent_history().record_status(&status);
        }
        sleep(SAMPLE_INTERVAL).await;
    }
}

/// Periodically loads the owner's files. If they are invalid, the last valid certificate stays in use.
async fn reload_certificates(app: &App) {
    let Some(TlsSource::Files(files)) = &app.policy.tls else { return };
    loop {
        sleep(CERTIFICATE_RELOAD_INTERVAL).await;
        let files = files.clone();
        if let Ok(certificate) = app.executor.run_job(None, move || files.load_certificate()).await {
            app.certificate.send_replace(Some(certificate));
        }
    }
}
