//! A gateway with a simulated clock, and the sites, models and readings that the tests share.

use std::sync::Arc;

use emberwatch_core::*;
use emberwatch_quantities::Quantity::{self, *};
use emberwatch_quantities::{Millis, Sample};

/// One node's readings for one second.
pub type Readings<'a> = &'a [(Quantity, f32)];

/// The node sends nothing.
pub const SILENT: Readings = &[];
pub const CLEAN: Readings = &[(TemperatureC, 21.0), (Pm25Ugm3, 4.0), (CoPpm, 0.0)];
/// Above the fixed heat limit.
pub const HOT: Readings = &[(TemperatureC, 70.0), (Pm25Ugm3, 4.0), (CoPpm, 0.0)];
/// A Warning for the CO model.
pub const LOW_CO: Readings = &[(TemperatureC, 21.0), (Pm25Ugm3, 4.0), (CoPpm, 4.5)];
/// Critical for the CO model, and below every fixed limit.
pub const SMOULDERING: Readings = &[(TemperatureC, 21.0), (Pm25Ugm3, 5000.5), (CoPpm, 24.0)];
/// Reaches the fixed CO limit within 90 s.
pub const HIGH_CO: Readings = &[(TemperatureC, 21.0), (Pm25Ugm3, 4.0), (CoPpm, 3000.5)];

/// A model whose risk is a function of the input row.
pub struct ClosureModel<F> {
    pub compute: F,
    pub inputs: Vec<ModelInput>,
}

impl<F: Fn(&[f32]) -> Result<f32, InferenceError> + Send + Sync> RiskModel for ClosureModel<F> {
    fn source(&self) -> Source {
        Source::Model
    }

    fn inputs(&self) -> &[ModelInput] {
        &self.inputs
    }

    fn thresholds(&self) -> StateThresholds {
        FormulaModel::THRESHOLDS
    }

    fn compute_risk(&self, row: &[f32]) -> Result<f32, InferenceError> {
        (self.compute)(row)
    }
}

pub fn create_constant_model(risk: f32) -> SharedModel {
    Arc::new(ClosureModel { compute: move |_: &[f32]| Ok(risk), inputs: ModelInput::iter_rise_features().collect() })
}

/// The risk is 0.5 (Warning) at 3 ppm of CO above the baseline, and 1 at 6 ppm.
pub fn create_co_model() -> SharedModel {
    let compute = |row: &[f32]| Ok((row[0] / 6.0).min(1.0));
    Arc::new(ClosureModel { compute, inputs: vec!["co_rise_ppm".parse().unwrap()] })
}

/// Each node's id is its name in upper case.
pub fn create_zone(name: &str, node_names: &[&str], model: SharedModel) -> ZoneConfig {
    let create_node = |name: &&str| NodeConfig {
        name: (*name).into(),
        id: Some(name.to_uppercase()),
        connection: format!("port-{name}"),
        expected_interval: Millis::from_secs(2),
        ..NodeConfig::default()
    };
    let nodes = node_names.iter().map(create_node).collect();
    ZoneConfig { name: name.into(), nodes, risk_models: vec![model], ..ZoneConfig::default() }
}

pub fn create_output(name: &str, trigger: Trigger) -> OutputConfig {
    OutputConfig { name: name.into(), connection: format!("pin-{name}"), trigger, ..OutputConfig::default() }
}

/// The zone Hall with nodes a and b, and the outputs early, panel, limit and healthy.
pub fn create_one_zone_site(model: SharedModel) -> SiteConfig {
    SiteConfig {
        zones: vec![create_zone("Hall", &["a", "b"], model)],
        outputs: vec![
            create_output("early", Trigger::Warning),
            create_output("panel", Trigger::Critical),
            create_output("limit", Trigger::Limit),
            create_output("healthy", Trigger::Fault),
        ],
        ..SiteConfig::default()
    }
}

/// Adds the zone Loft with node c and the sounder horn to the one-zone site. Both zones use the CO model.
pub fn create_two_zone_site() -> SiteConfig {
    let mut site = create_one_zone_site(create_co_model());
    site.zones.push(create_zone("Loft", &["c"], create_co_model()));
    site.outputs.push(OutputConfig { is_sounder: true, ..create_output("horn", Trigger::Warning) });
    site
}

#[derive(Debug)]
pub struct LevelChange {
    pub time: Millis,
    pub output_index: usize,
    pub energised: bool,
}

pub struct TestHarness {
    pub gateway: Gateway,
    pub now: Millis,
    pub saved_state: PersistentState,
    pub events: Vec<Event>,
    pub level_changes: Vec<LevelChange>,
}

impl TestHarness {
    pub fn start(site: SiteConfig, saved_state: PersistentState) -> Self {
        let gateway = Gateway::new(site, saved_state.clone(), Millis::ZERO);
        let mut harness =
            Self { gateway, now: Millis::ZERO, saved_state, events: Vec::new(), level_changes: Vec::new() };
        harness.apply_actions();
        harness
    }

    /// Starts the one-zone site with a model that always returns `risk`.
    pub fn with_constant_risk(risk: f32) -> Self {
        Self::start(create_one_zone_site(create_constant_model(risk)), PersistentState::default())
    }

    /// Starts `site`, and runs it for 10 s in clean air.
    pub fn with_baselines(site: SiteConfig) -> Self {
        let mut harness = Self::start(site, PersistentState::default());
        harness.run_for(10, [CLEAN; 3]);
        harness
    }

    /// Starts a new gateway for `site` from the last saved state.
    pub fn restart(&self, site: SiteConfig) -> Self {
        Self::start(site, self.saved_state.clone())
    }

    pub fn apply_actions(&mut self) {
        for action in self.gateway.take_actions(self.now) {
            match action {
                Action::SetOutput { output_index, energised } => {
                    self.level_changes.push(LevelChange { time: self.now, output_index, energised });
                }
                Action::SaveState(state) => self.saved_state = *state,
                Action::Log(event) => self.events.push(event),
            }
        }
    }

    pub fn send_message(&mut self, port_node: &str, readings: Readings, id: Option<&str>) {
        let sample: Sample = readings.iter().copied().collect();
        self.gateway.handle_node_message(
            port_node,
            &NodeMessage { id: id.map(String::from), ..sample.into() },
            self.now,
        );
    }

    /// Advances one second, with `readings` from nodes a, b and c in that order. Returns the first zone's status.
    pub fn run_second<const N: usize>(&mut self, readings: [Readings; N]) -> ZoneStatus {
        self.now = self.now + Millis::from_secs(1);
        for (node, node_readings) in ["a", "b", "c"].into_iter().zip(readings) {
            if !node_readings.is_empty() {
                self.send_message(node, node_readings, None);
            }
        }
        self.gateway.tick(self.now);
        self.apply_actions();
        self.get_status().zones.remove(0)
    }

    pub fn run_for<const N: usize>(&mut self, seconds: u32, readings: [Readings; N]) -> ZoneStatus {
        for _ in 1..seconds {
            self.run_second(readings);
        }
        self.run_second(readings)
    }

    /// Returns the second at which the first zone becomes Critical when node a reports `value_at(second)`.
    pub fn run_until_critical(
        &mut self,
        max_seconds: u32,
        quantity: Quantity,
        value_at: impl Fn(f32) -> f32,
    ) -> Option<u32> {
        (0..max_seconds)
            .find(|second| self.run_second([&[(quantity, value_at(*second as f32))], CLEAN]).state == State::Critical)
    }

    pub fn execute_command(&mut self, command: Command) -> Result<Vec<Event>, CommandError> {
        let result = self.gateway.execute_command(&command, "tester", self.now);
        self.apply_actions();
        result
    }

    pub fn reset_all(&mut self) -> Result<Vec<Event>, CommandError> {
        self.execute_command(Command::Reset { zone: None, force: false })
    }

    pub fn force_reset_all(&mut self) -> Result<Vec<Event>, CommandError> {
        self.execute_command(Command::Reset { zone: None, force: true })
    }

    pub fn reload(&mut self, site: SiteConfig) {
        self.gateway.reload(site, "tester", self.now);
        self.apply_actions();
    }

    pub fn begin_override(&mut self, target: Override, seconds: Option<u64>) -> Result<Vec<Event>, CommandError> {
        self.execute_command(Command::BeginOverrides { targets: vec![target], seconds, force: false })
    }

    pub fn end_override(&mut self, target: Override) -> Result<Vec<Event>, CommandError> {
        self.execute_command(Command::EndOverrides { targets: vec![target], force: false })
    }

    pub fn set_input(&mut self, name: &str, is_active: bool) {
        self.gateway.set_input(name, is_active, self.now);
        self.apply_actions();
    }

    pub fn set_daemon_faults(&mut self, faults: Vec<Fault>) {
        self.gateway.set_daemon_faults(faults);
        self.apply_actions();
    }

    pub fn get_status(&self) -> Status {
        self.gateway.get_status(self.now)
    }

    /// Returns the names of the energised outputs, separated by spaces.
    pub fn list_energised(&self) -> String {
        let energised = self.get_status().outputs.into_iter().filter(|output| output.energised);
        energised.map(|output| output.name).collect::<Vec<_>>().join(" ")
    }

    pub fn has_logged(&self, text: &str) -> bool {
        self.events.iter().any(|event| event.format_with_context().contains(text))
    }
}

pub fn list_codes(diagnostics: &[impl Diagnostic]) -> Vec<&str> {
    diagnostics.iter().map(Diagnostic::code).collect()
}
