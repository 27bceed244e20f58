//! The open ports, outputs and inputs. A reload reopens only those whose settings have changed.

use std::time::Instant;
use std::{io, mem};

use emberwatch_config::{Config, InputEntry, OutputEntry, Port};
use emberwatch_core::{Component, Fault};
use tokio::task::JoinHandle;

use super::input::{DigitalInput, InputReader};
use super::node_names::NodeNames;
use super::output::{OutputDriver, OutputTarget};
use super::port::run_port;
use crate::daemon::message::EngineSender;
use crate::daemon::threading::Worker;

struct OpenPort {
    port: Port,
    nodes: NodeNames,
    task: JoinHandle<()>,
}

impl OpenPort {
    fn spawn(port: &Port, engine: &EngineSender) -> Self {
        let nodes = NodeNames::new(&port.node_names);
        Self { port: port.clone(), task: tokio::spawn(run_port(port.clone(), nodes.clone(), engine.clone())), nodes }
    }

    /// Whether `port` differs at most in the names of its nodes.
    fn can_serve(&self, port: &Port) -> bool {
        self.port.path == port.path && self.port.protocol == port.protocol
    }
}

struct OpenOutput {
    /// The index in the config, which the core's actions refer to.
    output_index: usize,
    component: Component,
    target: OutputTarget,
    active_low: bool,
    /// `None` until the core has set the output.
    is_energised: Option<bool>,
    /// The error of a thread that could not be started is raised as a fault.
    worker: io::Result<Worker<bool>>,
}

impl OpenOutput {
    fn enqueue_level(&self, is_energised: bool) {
        if let Ok(worker) = &self.worker {
            worker.enqueue(is_energised != self.active_low);
        }
    }
}

struct OpenInput {
    component: Component,
    input: DigitalInput,
    worker: io::Result<Worker<()>>,
}

#[derive(Default)]
pub struct DeviceManager {
    ports: Vec<OpenPort>,
    /// Without the outputs that use MQTT.
    outputs: Vec<OpenOutput>,
    inputs: Vec<OpenInput>,
}

impl DeviceManager {
    /// Opens no port if `is_simulated`.
    pub fn apply_config(&mut self, config: &Config, is_simulated: bool, engine: &EngineSender) {
        self.update_ports(if is_simulated { &[] } else { &config.ports }, engine);
        self.update_outputs(&config.outputs);
        self.update_inputs(&config.inputs, engine);
    }

    pub fn set_output(&mut self, output_index: usize, is_energised: bool) {
        let Some(output) = self.outputs.iter_mut().find(|output| output.output_index == output_index) else { return };
        output.is_energised = Some(is_energised);
        output.enqueue_level(is_energised);
    }

    /// Writes each output's current level again.
    pub fn refresh_outputs(&self) {
        for output in &self.outputs {
            if let Some(is_energised) = output.is_energised {
                output.enqueue_level(is_energised);
            }
        }
    }

    pub fn flush_outputs_until(&self, deadline: Instant) {
        for worker in self.outputs.iter().flat_map(|output| &output.worker) {
            worker.flush_until(deadline);
        }
    }

    pub fn has_inputs(&self) -> bool {
        !self.inputs.is_empty()
    }

    pub fn poll_inputs(&self) {
        for worker in self.inputs.iter().flat_map(|input| &input.worker) {
            worker.enqueue(());
        }
    }

    pub fn list_faults(&self) -> Vec<Fault> {
        let mut faults = Vec::new();
        for OpenPort { port, task, .. } in &self.ports {
            if task.is_finished() {
                faults.push(Fault::WorkerExited { component: Component::Port { path: port.path.clone() } });
            }
        }
        faults.extend(self.inputs.iter().filter_map(|input| get_worker_fault(&input.component, &input.worker)));
        faults.extend(self.outputs.iter().filter_map(|output| get_worker_fault(&output.component, &output.worker)));
        faults
    }

    fn update_ports(&mut self, ports: &[Port], engine: &EngineSender) {
        let mut old_ports = mem::take(&mut self.ports);
        // A port can be open only once, so the outdated tasks are aborted before new ones start.
        for outdated in old_ports.extract_if(.., |old| !ports.iter().any(|port| old.can_serve(port))) {
            outdated.task.abort();
        }
        for port in ports {
            let open_port = match remove_first(&mut old_ports, |old| old.can_serve(port)) {
                Some(old) => {
                    old.nodes.replace_names(&port.node_names);
                    OpenPort { port: port.clone(), ..old }
                }
                None => OpenPort::spawn(port, engine),
            };
            self.ports.push(open_port);
        }
        for duplicate in old_ports {
            duplicate.task.abort();
        }
    }

    /// A worker is kept if its target is unchanged, even under a new name. A removed output is de-energised.
    fn update_outputs(&mut self, entries: &[OutputEntry]) {
        let mut old_outputs = mem::take(&mut self.outputs);
        for (output_index, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.mqtt.is_none()) {
            let component = Component::Output { name: entry.name.to_string() };
            let target = OutputTarget::from_entry(entry);
            let worker = match remove_first(&mut old_outputs, |old| old.target == target && old.worker.is_ok()) {
                Some(old) => old.worker,
                None => Worker::spawn(component.clone(), OutputDriver::new(target.clone())),
            };
            if let Ok(worker) = &worker {
                worker.set_component(component.clone());
            }
            self.outputs.push(OpenOutput {
                output_index,
                component,
                target,
                active_low: entry.active_low,
                is_energised: None,
                worker,
            });
        }
        for removed in old_outputs {
            removed.enqueue_level(false);
        }
    }

    fn update_inputs(&mut self, entries: &[InputEntry], engine: &EngineSender) {
        let mut old_inputs = mem::take(&mut self.inputs);
        for input in entries.iter().filter(|entry| entry.mqtt.is_none()).map(DigitalInput::from_entry) {
            let unchanged = remove_first(&mut old_inputs, |old| old.input == input && old.worker.is_ok());
            self.inputs.push(unchanged.unwrap_or_else(|| {
                let component = Component::Input { name: input.name.clone() };
                let worker = Worker::spawn(component.clone(), InputReader::new(input.clone(), engine.clone()));
                OpenInput { component, input, worker }
            }));
        }
    }
}

/// Removes the first of `items` that satisfies `predicate`, without preserving the order of the rest.
fn remove_first<T>(items: &mut Vec<T>, predicate: impl Fn(&T) -> bool) -> Option<T> {
    let index = items.iter().position(predicate)?;
    Some(items.swap_remove(index))
}

fn get_worker_fault<Job: Send + 'static>(component: &Component, worker: &io::Result<Worker<Job>>) -> Option<Fault> {
    match worker {
        Ok(worker) => worker.get_fault(),
        Err(error) => Some(Fault::WorkerNotStarted { component: component.clone(), cause: error.to_string() }),
    }
}
