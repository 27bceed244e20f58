//! Starts, restarts and stops the task of each integration.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::{future, io, mem, thread};

use emberwatch_config::IntegrationSettings;
use emberwatch_core::{Component, Fault, Peers, Snapshot};
use tokio::runtime::{self, Handle};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::context::Context;
use crate::host::{Host, OutboxStore};
use crate::{modbus, mqtt, notify, ping};

pub struct IntegrationSupervisor {
    context: Arc<Context>,
    settings: Arc<IntegrationSettings>,
    /// `None` until the first integration is configured.
    runtime: Option<Handle>,
    tasks: BTreeMap<Component, JoinHandle<()>>,
}

impl IntegrationSupervisor {
    pub fn new(
        snapshots: watch::Sender<Snapshot>,
        host: impl Host + 'static,
        outbox_store: impl OutboxStore + 'static,
    ) -> Self {
        let context = Arc::new(Context::new(snapshots, Box::new(host), Arc::new(outbox_store)));
        Self { context, settings: Arc::default(), runtime: None, tasks: BTreeMap::new() }
    }

    pub fn peers(&self) -> Arc<Mutex<Peers>> {
        self.context.peers.clone()
    }

    /// Restarts or stops each integration whose part of `settings` has changed.
    pub fn apply_config(&mut self, settings: IntegrationSettings) {
        let new = Arc::new(settings);
        let old = mem::replace(&mut self.settings, new.clone());
        let is_renamed = old.gateway_name != new.gateway_name;
        let are_devices_changed = old.mqtt_nodes != new.mqtt_nodes
            || old.mqtt_inputs != new.mqtt_inputs
            || old.mqtt_outputs != new.mqtt_outputs;
        self.context.output_levels.send_modify(|levels| {
            levels.retain(|topic, _| new.mqtt_outputs.iter().any(|output| output.topic == *topic));
        });
        if is_renamed || old.mqtt != new.mqtt || are_devices_changed {
            *self.context.lock_peers() = Peers::default();
            self.replace_task(Component::Mqtt, new.mqtt.is_some());
        }
        if is_renamed || old.notify != new.notify {
            self.replace_task(Component::Notifications, new.notify.is_some());
        }
        if old.ping != new.ping {
            self.replace_task(Component::Ping, new.ping.is_some());
        }
        if old.modbus != new.modbus || old.register_blocks != new.register_blocks {
            self.replace_task(Component::Modbus, new.modbus.is_some());
        }
    }

    /// Sets the level of the MQTT output whose command topic is `topic`. It does not wait for the broker.
    pub fn set_output(&self, topic: &str, is_on: bool) {
        self.context.output_levels.send_if_modified(|levels| levels.insert(topic.to_owned(), is_on) != Some(is_on));
    }

    /// Returns the current faults, apart from panics, which go to [`Host::report_panic`].
    pub fn list_faults(&self) -> Vec<Fault> {
        let mut faults = self.context.list_faults();
        for (component, task) in &self.tasks {
            if task.is_finished() {
                faults.push(Fault::WorkerExited { component: component.clone() });
            }
        }
        faults
    }

    /// Stops the task of `component`, and starts a new one if `is_configured`.
    fn replace_task(&mut self, component: Component, is_configured: bool) {
        if let Some(task) = self.tasks.remove(&component) {
            task.abort();
        }
        self.context.clear_faults(&component);
        if !is_configured {
            return;
        }
        match self.runtime.clone().map_or_else(start_runtime_thread, Ok) {
            Ok(runtime) => {
                let task = supervise_integration(component.clone(), self.settings.clone(), self.context.clone());
                self.tasks.insert(component, runtime.spawn(task));
                self.runtime = Some(runtime);
            }
            Err(error) => {
                let fault = Fault::WorkerNotStarted { component: component.clone(), cause: error.to_string() };
                self.context.set_fault(component, Some(fault));
            }
        }
    }
}

async fn supervise_integration(component: Component, settings: Arc<IntegrationSettings>, context: Arc<Context>) {
    context.restart_on_panic(component.clone(), || run_integration(&component, &settings, &context)).await;
}

async fn run_integration(component: &Component, settings: &IntegrationSettings, context: &Arc<Context>) {
    let gateway_name = &settings.gateway_name;
    match (component, settings) {
        (Component::Mqtt, IntegrationSettings { mqtt: Some(mqtt), .. }) => {
            mqtt::run_client(settings, mqtt, context).await;
        }
        (Component::Notifications, IntegrationSettings { notify: Some(notify), .. }) => {
            notify::run_notifier(gateway_name, notify, context).await;
        }
        (Component::Ping, IntegrationSettings { ping: Some(ping), .. }) => ping::send_pings(ping, context).await,
        (Component::Modbus, IntegrationSettings { modbus: Some(modbus), register_blocks, .. }) => {
            modbus::run_server(modbus, register_blocks, context).await;
        }
        _ => {}
    }
}

fn start_runtime_thread() -> io::Result<Handle> {
    let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    thread::Builder::new().name("integrations".into()).spawn(move || runtime.block_on(future::pending::<()>()))?;
    Ok(handle)
}
