//! The state of the MQTT inputs and outputs, which outlives a session.

use std::collections::VecDeque;
use std::time::Instant;

use emberwatch_config::IntegrationSettings;
use emberwatch_core::{Component, Fault, LinkError};

use super::device_error::DeviceError;
use super::input::InputMonitor;
use super::output::OutputMonitor;
use super::publisher::OutgoingMessage;
use crate::context::Context;
use crate::host::IntegrationEvent;

/// Beyond this number the oldest event is dropped.
const MAX_PENDING_EVENTS: usize = 4096;

pub(super) struct Devices<'a> {
    context: &'a Context,
    inputs: Vec<InputMonitor<'a>>,
    outputs: Vec<OutputMonitor<'a>>,
    /// Changes that did not fit in the detection thread's queue. A device may never repeat them.
    pending_events: VecDeque<IntegrationEvent>,
}

impl<'a> Devices<'a> {
    pub fn new(settings: &'a IntegrationSettings, context: &'a Context) -> Self {
        let now = Instant::now();
        Self {
            context,
            inputs: settings.mqtt_inputs.iter().map(|input| InputMonitor::new(input, now)).collect(),
            outputs: settings.mqtt_outputs.iter().map(|output| OutputMonitor::new(output, now)).collect(),
            pending_events: VecDeque::new(),
        }
    }

    pub fn list_topics(&self) -> Vec<&'a String> {
        let mut topics = Vec::new();
        for config in self.inputs.iter().map(|input| input.config) {
            topics.extend(config.availability_topics.iter().chain([&config.topic]));
        }
        for config in self.outputs.iter().map(|output| output.config) {
            topics.extend(config.availability_topics.iter().chain(&config.state_topic));
        }
        topics
    }

    pub fn record_message(&mut self, topic: &str, payload: &str, is_retained: bool) {
        let now = Instant::now();
        for output in &mut self.outputs {
            output.record_message(topic, payload, now);
        }
        let mut events = Vec::new();
        for input in &mut self.inputs {
            for &is_active in input.record_message(topic, payload, is_retained, now) {
                events.push(IntegrationEvent::InputChanged { name: input.config.name.clone(), is_active });
            }
        }
        for event in events {
            self.enqueue_event(event);
        }
    }

    /// Sends `event` now, or in order once the detection thread's queue has room.
    pub fn enqueue_event(&mut self, event: IntegrationEvent) {
        if self.pending_events.len() == MAX_PENDING_EVENTS {
            self.pending_events.pop_front();
        }
        self.pending_events.push_back(event);
        self.flush_events();
    }

    pub fn flush_events(&mut self) {
        while self.pending_events.pop_front_if(|event| self.context.host.send_event(event.clone())).is_some() {}
    }

    pub fn schedule_commands(&mut self) {
        for output in &mut self.outputs {
            output.schedule_command();
        }
    }

    pub fn take_due_commands(&mut self) -> Vec<OutgoingMessage> {
        // The detection thread writes the levels, so their lock is held only for the copy.
        let levels = self.context.output_levels.borrow().clone();
        let now = Instant::now();
        let take_command =
            |output: &mut OutputMonitor| output.take_due_command(*levels.get(&output.config.topic)?, now);
        self.outputs.iter_mut().filter_map(take_command).collect()
    }

    /// `find_link_error` returns the reason why a topic cannot be received.
    pub fn report_faults(&self, is_publisher_down: bool, find_link_error: impl Fn(&str) -> Option<LinkError>) {
        let now = Instant::now();
        for input in &self.inputs {
            let error = find_link_error(&input.config.topic).map(DeviceError::from).or_else(|| input.find_error(now));
            self.report_fault(Component::Input { name: input.config.name.clone() }, error);
        }
        for output in &self.outputs {
            let link_error = is_publisher_down
                .then_some(LinkError::BrokerUnavailable)
                .or_else(|| find_link_error(output.config.state_topic.as_ref()?));
            let error = link_error.map(DeviceError::from).or_else(|| output.find_error(now));
            self.report_fault(Component::Output { name: output.config.name.clone() }, error);
        }
    }

    fn report_fault(&self, component: Component, error: Option<DeviceError>) {
        let source = component.to_id();
        let fault = error.map(|error| Fault::WorkerFailed { component, cause: error.to_string() });
        self.context.replace_fault(Component::Mqtt, &source, fault);
    }
}
