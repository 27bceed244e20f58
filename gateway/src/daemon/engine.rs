//! The event loop around the core. It supplies the time, and hands each of the core's actions to a worker.

use std::sync::{Arc, Mutex, TryLockError, mpsc};
use std::time::{Duration, Instant};

use emberwatch_auth::Accounts;
use emberwatch_config::{Config, WebSettings};
use emberwatch_core::{AcceptedSample, Action, Event, Fault, Gateway, Notice, Snapshot};
use emberwatch_integrations::IntegrationSupervisor;
use emberwatch_quantities::Millis;
use emberwatch_store::{EntryBody, LogEntry, Recorder, Retention};
use jiff::Timestamp;
use jiff::tz::Offset;
use tokio::sync::mpsc::Receiver;
use tokio::sync::watch;
use tokio::time::{MissedTickBehavior, interval, sleep_until};

use super::devices::DeviceManager;
use super::loading::{LoadedConfig, format_first_line};
use super::logging;
use super::message::{EngineMessage, EngineSender};
use super::panic_injection::panic_if_injected;
use super::storage::Storage;
use super::threading::{Worker, list_panic_faults};
use super::workers::{ClockCheck, ClockState};

/// Only timeouts depend on the tick; a reading is evaluated as soon as it arrives.
const TICK_INTERVAL: Duration = Duration::from_millis(250);
const INPUT_POLL_INTERVAL: Duration = Duration::from_millis(40);
const SNAPSHOT_INTERVAL: Duration = Duration::from_millis(900);
const HISTORY_INTERVAL: Millis = Millis::from_mins(1);
const HOUSEKEEPING_INTERVAL: Millis = Millis::from_secs(5);
/// Also the longest time for which a deleted `data_dir` is not locked.
const FILE_CHECK_INTERVAL: Millis = Millis::from_secs(1);
const CLOCK_CHECK_INTERVAL: Millis = Millis::from_secs(30);
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(3);
/// The smallest step of the wall clock that is logged.
const MIN_CLOCK_JUMP_MS: i64 = 10_000;

/// The workers and shared state that the engine drives.
pub struct Services {
    pub storage: Arc<Storage>,
    pub watchdog: Worker<()>,
    pub heap_trimmer: Worker<()>,
    pub clock_monitor: Worker<ClockCheck>,
    /// The latest result of `clock_monitor`.
    pub clock_state: watch::Receiver<ClockState>,
    /// Each job starts the control socket or the web server, unless it is running.
    pub server_launchers: [Worker<()>; 2],
    pub integrations: IntegrationSupervisor,
    pub snapshots: watch::Sender<Snapshot>,
    /// The settings that the web server was started with, which a reload does not change.
    pub running_web_settings: WebSettings,
    pub accounts: Arc<Mutex<Accounts>>,
    pub sender: EngineSender,
}

pub struct Engine {
    gateway: Gateway,
    config: Config,
    services: Services,
    devices: DeviceManager,
    recorder: Recorder,
    started_at: Instant,
    /// The wall-clock time of `started_at` as computed at the latest tick. It changes when the wall clock jumps.
    started_at_wall_ms: i64,
    history_due_at: Millis,
    housekeeping_due_at: Millis,
    file_check_due_at: Millis,
    clock_check_due_at: Millis,
    config_faults: Vec<Fault>,
    reload_fault: Option<Fault>,
    log_maintenance_fault: Option<Fault>,
    is_simulated: bool,
    needs_first_account: bool,
    has_unpublished_events: bool,
}

impl Engine {
    /// Opens the devices and starts the integrations. The uptime that is passed to `gateway` starts at zero now.
    pub fn new(gateway: Gateway, config: Config, config_faults: Vec<Fault>, mut services: Services) -> Self {
        services.integrations.apply_config(config.integrations.clone());
        let is_simulated = gateway.get_status(Millis::ZERO).simulated;
        let mut devices = DeviceManager::default();
        devices.apply_config(&config, is_simulated, &services.sender);
        Self {
            gateway,
            config,
            services,
            devices,
            recorder: Recorder::default(),
            started_at: Instant::now(),
            started_at_wall_ms: Timestamp::now().as_millisecond(),
            history_due_at: HISTORY_INTERVAL,
            housekeeping_due_at: Millis::ZERO,
            file_check_due_at: FILE_CHECK_INTERVAL,
            clock_check_due_at: Millis::ZERO,
            config_faults,
            reload_fault: None,
            log_maintenance_fault: None,
            is_simulated,
            needs_first_account: false,
            has_unpublished_events: true,
        }
    }

    pub async fn run(mut self, mut messages: Receiver<EngineMessage>, stop_requested: impl Future<Output = ()>) {
        // The port tasks run first, so that the fault output is not energised briefly although a port is missing.
        tokio::task::yield_now().await;
        while let Ok(message) = messages.try_recv() {
            self.handle_message(message);
        }
        self.handle_tick();
        let mut tick_timer = interval(TICK_INTERVAL);
        tick_timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut input_timer = interval(INPUT_POLL_INTERVAL);
        input_timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut published_at = self.started_at;
        tokio::pin!(stop_requested);
        loop {
            self.dispatch_actions();
            if (self.has_unpublished_events && messages.is_empty()) || published_at.elapsed() >= SNAPSHOT_INTERVAL {
                self.publish_snapshot();
                published_at = Instant::now();
            }
            let now = self.get_uptime();
            let next_output_edge = self.gateway.get_next_output_edge(now).min(now + Millis::from_mins(1));
            tokio::select! {
                Some(message) = messages.recv() => self.handle_message(message),
                _ = tick_timer.tick() => self.handle_tick(),
                _ = input_timer.tick(), if self.devices.has_inputs() => self.devices.poll_inputs(),
                () = sleep_until((self.started_at + Duration::from_millis(next_output_edge.0)).into()) => {}
                () = &mut stop_requested => break,
            }
        }
        // Closing the channel releases any worker that is blocked on sending, before it is flushed.
        drop(messages);
        self.shut_down();
    }

    fn get_uptime(&self) -> Millis {
        Millis(self.started_at.elapsed().as_millis() as u64)
    }

    fn handle_message(&mut self, message: EngineMessage) {
        let now = self.get_uptime();
        match message {
            EngineMessage::NodeMessage { node, message } => {
                if let Some(AcceptedSample { zone, node, sample }) =
                    self.gateway.handle_node_message(&node, &message, now)
                {
                    self.recorder.record_sample(zone, node, &sample, now);
                }
            }
            EngineMessage::LinkChanged { node, error } => self.gateway.set_link_error(&node, error, now),
            EngineMessage::DeviceFlags { node, flags, is_retained } => {
                self.gateway.set_device_flags(&node, &flags, is_retained, now);
            }
            EngineMessage::InputChanged { name, is_active } => self.gateway.set_input(&name, is_active, now),
            EngineMessage::GetNodeCommand { node, reply } => {
                reply.send(self.gateway.get_node_command(&node, now)).ok();
            }
            EngineMessage::GetStatus { reply } => {
                reply.send(self.gateway.get_status(now)).ok();
            }
            EngineMessage::GetModelInfo { zone, reply } => {
                reply.send(self.gateway.get_model_info(&zone)).ok();
            }
            EngineMessage::Command { command, actor, reply } => {
                let result = self.gateway.execute_command(&command, &actor, now);
                self.dispatch_and_reply(&reply, result);
            }
            EngineMessage::Reload { loaded, actor, reply } => {
                let result = self.reload_config(loaded, &actor);
                self.dispatch_and_reply(&reply, result);
            }
            EngineMessage::RecordChange { description, actor, reply } => {
                self.record_event(Event::Changed { description, actor });
                reply.send(()).ok();
            }
            EngineMessage::RaiseLatchedFault(fault) => self.gateway.raise_latched_fault(fault),
            EngineMessage::LogMaintenanceFinished { fault } => self.log_maintenance_fault = fault,
        }
    }

    /// Queues the pending actions before it sends `result`, so that a flush by the requester includes them.
    fn dispatch_and_reply<T>(&mut self, reply: &mpsc::Sender<T>, result: T) {
        self.dispatch_actions();
        reply.send(result).ok();
    }

    /// Returns the events of the reload, followed by one for each fault of the new config.
    fn reload_config(&mut self, loaded: anyhow::Result<Box<LoadedConfig>>, actor: &str) -> anyhow::Result<Vec<Event>> {
        let reload_fault =
            loaded.as_ref().err().map(|error| Fault::ConfigReloadFailed { cause: format_first_line(error) });
        // Each edit's error is a new fault, although it has the same key as the previous one.
        if self.reload_fault != reload_fault && self.reload_fault.take().is_some() {
            self.gateway.set_daemon_faults(self.collect_faults());
        }
        self.reload_fault = reload_fault;
        self.gateway.set_daemon_faults(self.collect_faults());
        let LoadedConfig { config, mut site, faults, backup_errors } = *loaded?;
        logging::log_backup_errors(&backup_errors);
        site.simulated = self.is_simulated;
        self.services.integrations.apply_config(config.integrations.clone());
        self.devices.apply_config(&config, self.is_simulated, &self.services.sender);
        let mut events = self.gateway.reload(site, actor, self.get_uptime());
        events.extend(faults.iter().map(|fault| Event::FaultRaised { zone: None, fault: fault.clone() }));
        self.config = config;
        self.config_faults = faults;
        self.clock_check_due_at = Millis::ZERO;
        self.handle_tick();
        Ok(events)
    }

    fn handle_tick(&mut self) {
        panic_if_injected("engine");
        let now = self.get_uptime();
        self.gateway.set_daemon_faults(self.collect_faults());
        if now >= self.housekeeping_due_at {
            self.housekeeping_due_at = now + HOUSEKEEPING_INTERVAL;
            self.run_housekeeping();
        }
        if now >= self.file_check_due_at {
            self.file_check_due_at = now + FILE_CHECK_INTERVAL;
            self.services.storage.check_files();
        }
        self.update_needs_first_account();
        let clock_state = self.poll_clock_state(now);
        self.gateway.set_local_time(clock_state.to_local_time(Timestamp::now()));
        self.gateway.set_daemon_notices(self.collect_notices(&clock_state));
        self.gateway.tick(now);
        // The watchdog is notified only here, after every zone has been evaluated.
        self.services.watchdog.enqueue(());
        for (zone, state, risk) in self.gateway.iter_zone_states() {
            self.recorder.record_state(zone, state, risk);
        }
        self.detect_clock_jump();
        if now >= self.history_due_at {
            self.history_due_at = (self.history_due_at + HISTORY_INTERVAL).max(now);
            self.store_history(Some(self.config.get_retention()));
        }
    }

    /// Restores a deleted control socket or an overwritten output file, and releases unused memory.
    fn run_housekeeping(&self) {
        for launcher in &self.services.server_launchers {
            launcher.enqueue(());
        }
        self.services.heap_trimmer.enqueue(());
        self.devices.refresh_outputs();
    }

    fn collect_faults(&self) -> Vec<Fault> {
        let mut faults = self.config_faults.clone();
        faults.extend(self.reload_fault.clone());
        faults.extend(self.log_maintenance_fault.clone());
        faults.extend(self.services.server_launchers.iter().filter_map(Worker::get_fault));
        faults.extend(self.services.storage.iter_faults());
        faults.extend(self.devices.list_faults());
        faults.extend(self.services.integrations.list_faults());
        faults.extend(list_panic_faults());
        faults
    }

    /// Keeps the previous value if another thread holds the lock, since the detection thread must not wait.
    fn update_needs_first_account(&mut self) {
        let accounts = match self.services.accounts.try_lock() {
            Ok(accounts) => accounts,
            Err(TryLockError::Poisoned(error)) => error.into_inner(),
            Err(TryLockError::WouldBlock) => return,
        };
        self.needs_first_account = accounts.setup_code().is_some() && !self.is_simulated;
    }

    /// Returns the latest state, and requests a new one if that is due. Only a schedule needs the clock checked.
    fn poll_clock_state(&mut self, now: Millis) -> ClockState {
        if !self.config.has_schedule() {
            return ClockState::Unchecked;
        }
        if now >= self.clock_check_due_at {
            self.clock_check_due_at = now + CLOCK_CHECK_INTERVAL;
            self.services.clock_monitor.enqueue(ClockCheck { is_always_trusted: self.config.trust_clock });
        }
        self.services.clock_state.borrow().clone()
    }

    fn collect_notices(&self, clock_state: &ClockState) -> Vec<Notice> {
        let today = Offset::UTC.to_datetime(Timestamp::now()).date();
        let mut notices = Vec::new();
        for node in &self.config.nodes {
            if let Some(date) = node.parse_service_date().filter(|date| *date <= today) {
                notices.push(Notice::ServiceDue { node: node.name.to_string(), date });
            }
        }
        if self.config.web != self.services.running_web_settings {
            notices.push(Notice::WebRestartRequired);
        }
        if matches!(clock_state, ClockState::Unsynchronized) {
            notices.push(Notice::ClockUnsynchronized);
        }
        if self.needs_first_account {
            notices.push(Notice::NoAccount);
        }
        notices
    }

    /// Logs a step of the wall clock, which explains the discontinuity in the log's timestamps.
    fn detect_clock_jump(&mut self) {
        let started_at_wall_ms = Timestamp::now().as_millisecond() - self.get_uptime().0 as i64;
        let jump_ms = started_at_wall_ms - self.started_at_wall_ms;
        self.started_at_wall_ms = started_at_wall_ms;
        if jump_ms.abs() >= MIN_CLOCK_JUMP_MS {
            self.record_event(Event::Notice { notice: Notice::ClockJumped { seconds: jump_ms / 1000 } });
        }
    }

    fn dispatch_actions(&mut self) {
        for action in self.gateway.take_actions(self.get_uptime()) {
            match action {
                Action::SetOutput { output_index, energised } => self.set_output(output_index, energised),
                Action::SaveState(state) => self.services.storage.save_state(state),
                Action::Log(event) => self.record_event(event),
            }
        }
    }

    fn set_output(&mut self, output_index: usize, is_energised: bool) {
        let entry = &self.config.outputs[output_index];
        match &entry.mqtt {
            Some(topic) => self.services.integrations.set_output(topic.get_ref(), is_energised != entry.active_low),
            None => self.devices.set_output(output_index, is_energised),
        }
    }

    fn publish_snapshot(&mut self) {
        let status = self.gateway.get_status(self.get_uptime());
        self.services.snapshots.send_replace(Snapshot::new(status, Instant::now()));
        self.has_unpublished_events = false;
    }

    /// Queues `event` for stderr and for the log.
    fn record_event(&mut self, event: Event) {
        if matches!(event, Event::Renamed { .. }) {
            // What has been recorded has the old names, so it must precede the event in the log.
            self.store_history(None);
        }
        logging::log_event(&event);
        let entry = LogEntry { time: Timestamp::now(), uptime: self.get_uptime(), body: EntryBody::Event(event) };
        self.services.storage.append_event(entry);
        self.has_unpublished_events = true;
    }

    /// Queues the recorded readings and states. With a `retention`, the log's maintenance follows.
    fn store_history(&mut self, retention: Option<Retention>) {
        let time = Timestamp::now();
        let uptime = self.get_uptime();
        let bodies = self.recorder.take_entry_bodies(uptime);
        let entries = bodies.into_iter().map(|body| LogEntry { time, uptime, body }).collect();
        self.services.storage.append_history(entries, retention, uptime);
    }

    /// Alarm outputs keep their levels, since stopping the gateway is not a reset.
    fn shut_down(mut self) {
        self.store_history(None);
        self.gateway.stop();
        self.dispatch_actions();
        let deadline = Instant::now() + SHUTDOWN_TIMEOUT;
        self.devices.flush_outputs_until(deadline);
        self.services.storage.flush_at_shutdown(deadline);
    }
}
