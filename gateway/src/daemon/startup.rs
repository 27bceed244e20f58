//! Connects the engine to its workers and to the process's signals.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use emberwatch_core::{Component, Gateway, Snapshot};
use emberwatch_quantities::Millis;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{mpsc, watch};

use super::devices::raise_descriptor_limit;
use super::engine::{Engine, Services};
use super::handle::EngineHandle;
use super::loading::LoadedConfig;
use super::logging;
use super::message::EngineSender;
use super::panic_hook::install_panic_hook;
use super::storage::{Storage, StoredData};
use super::threading::Worker;
use super::workers::web::WebLauncher;
use super::workers::{
    ClockMonitor, ClockState, ConfigReloader, ControlSocketLauncher, HeapTrimmer, WatchdogNotifier, create_integrations,
};

const MESSAGE_QUEUE_CAPACITY: usize = 2048;
const STDERR_FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// Makes the calling thread the detection thread, and runs until SIGINT or SIGTERM. SIGHUP reloads `config_path`.
///
/// `spawn_simulation` is called inside the runtime, and may spawn tasks that send simulated readings.
pub fn run_gateway(
    loaded: LoadedConfig,
    config_path: &Path,
    stored_data: StoredData,
    spawn_simulation: impl FnOnce(&EngineSender),
) -> Result<()> {
    logging::init_logging()?;
    install_panic_hook();
    if let Err(error) = raise_descriptor_limit() {
        tracing::warn!("the limit on open files cannot be raised: {error}");
    }
    let result = run_engine(loaded, config_path, stored_data, spawn_simulation);
    logging::flush_until(Instant::now() + STDERR_FLUSH_TIMEOUT);
    result
}

fn run_engine(
    loaded: LoadedConfig,
    config_path: &Path,
    stored_data: StoredData,
    spawn_simulation: impl FnOnce(&EngineSender),
) -> Result<()> {
    let LoadedConfig { config, site, faults, backup_errors } = loaded;
    logging::log_backup_errors(&backup_errors);
    let data_dir = config.data_dir.get_ref();
    let is_simulated = site.simulated;
    let StoredData { state, accounts, files } = stored_data;
    let gateway = Gateway::new(site, state, Millis::ZERO);

    let (sender, receiver) = mpsc::channel(MESSAGE_QUEUE_CAPACITY);
    let snapshots = watch::Sender::new(Snapshot::new(gateway.get_status(Millis::ZERO), Instant::now()));
    let storage = Arc::new(Storage::start(files, accounts.clone(), sender.clone())?);
    let accounts = Arc::new(Mutex::new(accounts));
    let integrations = create_integrations(data_dir, snapshots.clone(), sender.clone());
    let handle = EngineHandle {
        sender: sender.clone(),
        storage: storage.clone(),
        accounts: accounts.clone(),
        peers: integrations.peers(),
        config_path: config_path.to_owned(),
        data_dir: data_dir.clone(),
    };
    let web_launcher = WebLauncher::new(config.web.clone(), is_simulated, handle.clone(), snapshots.subscribe());
    let (clock_sender, clock_state) = watch::channel(ClockState::Unchecked);
    let services = Services {
        storage,
        watchdog: Worker::spawn(Component::Watchdog, WatchdogNotifier::default())?,
        heap_trimmer: Worker::spawn(Component::HeapTrimmer, HeapTrimmer::configure_allocator())?,
        clock_monitor: Worker::spawn(Component::ClockMonitor, ClockMonitor::new(clock_sender))?,
        clock_state,
        server_launchers: [
            Worker::spawn(Component::ControlSocket, ControlSocketLauncher::new(handle.clone()))?,
            Worker::spawn(Component::Web, web_launcher)?,
        ],
        integrations,
        snapshots,
        running_web_settings: config.web.clone(),
        accounts,
        sender,
    };
    let reloader = Worker::spawn(Component::ConfigReloader, ConfigReloader(handle))?;

    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let stop_requested = listen_for_signals(reloader)?;
        spawn_simulation(&services.sender);
        Engine::new(gateway, config, faults, services).run(receiver, stop_requested).await;
        Ok(())
    })
}

/// Returns a future that triggers `reloader` at each SIGHUP, and completes at SIGINT or SIGTERM.
fn listen_for_signals(reloader: Worker<()>) -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        loop {
            tokio::select! {
                _ = interrupt.recv() => break,
                _ = terminate.recv() => break,
                _ = hangup.recv() => reloader.enqueue(()),
            }
        }
    })
}
