//! Finds the nodes on serial ports and I2C buses, with the same readers that the daemon uses.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{panic, thread};

use anyhow::{Context, Result, bail, ensure};
use emberwatch_config::{Port, PortProtocol};
use emberwatch_core::{LinkError, NodeMessage};
use emberwatch_detect::Modality;
use emberwatch_formats::NodeMap;
use emberwatch_quantities::{Quantity, Reading};
use emberwatch_sensors::I2cSensors;
use emberwatch_wire::{BAUD_RATE, MAX_ADDRESS};
use rppal::system::DeviceInfo;
use tokio::sync::mpsc;
use tokio::task::{JoinError, spawn_blocking};
use tokio::time::{Instant, timeout_at};

use super::devices::{I2cSampler, NodeNames, run_port};
use super::message::EngineMessage;

/// Opening a port resets most boards, and a sketch may print only every two seconds.
const FIRST_READING_TIMEOUT: Duration = Duration::from_secs(5);
/// Long enough after the first reading to receive every line of a record, or to poll every address of a bus.
const COLLECTION_PERIOD: Duration = Duration::from_millis(2500);
const ALTERNATIVE_BAUD_RATE: u32 = 9600;
const I2C_SAMPLE_COUNT: usize = 5;
const MAX_LISTED_LABELS: usize = 8;

#[derive(Default)]
pub struct DiscoveredNode {
    /// The keys of a `[[node]]` entry that give the node's port, identity and sensors.
    pub config_keys: toml::Table,
    readings: BTreeMap<Quantity, Reading>,
    unknown_labels: BTreeSet<String>,
    link_error: Option<LinkError>,
}

impl DiscoveredNode {
    /// Returns one line for each reading, one for the unknown labels and one for the link error.
    pub fn format_notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for (quantity, reading) in &self.readings {
            notes.push(match reading {
                Ok(value) => format!("{quantity} reads {value}"),
                Err(error) => format!("{quantity} {error}"),
            });
        }
        if !self.unknown_labels.is_empty() {
            let labels: Vec<&String> = self.unknown_labels.iter().take(MAX_LISTED_LABELS).collect();
            notes.push(format!("Ignored until `map` or `columns` says what they are: {labels:?}"));
        }
        if let Some(error) = &self.link_error {
            notes.push(format!("FAULT: {error}"));
        }
        notes
    }

    fn record_message(&mut self, message: NodeMessage) {
        self.readings.extend(message.sample.iter_reported());
        let fire_quantities = self.readings.keys().filter(|quantity| Modality::from_quantity(**quantity).is_some());
        self.set_config_key("sensors", fire_quantities.map(|quantity| quantity.name()).collect::<Vec<_>>());
        self.unknown_labels.extend(message.unknown_labels);
        if let Some(id) = message.id {
            self.set_config_key("id", id);
        }
    }

    /// Whether anything but unparsable bytes was received.
    fn is_recognised(&self) -> bool {
        !self.readings.is_empty()
            || !self.unknown_labels.is_empty()
            || self.config_keys.contains_key("id")
            || self.link_error.is_some()
    }

    fn set_config_key(&mut self, key: &str, value: impl Into<toml::Value>) {
        self.config_keys.insert(key.into(), value.into());
    }
}

/// Returns the stable path of every USB serial port, and on a Raspberry Pi the header's I2C bus.
pub fn list_default_paths() -> Vec<PathBuf> {
    let mut paths = list_stable_paths(Path::new("/dev/serial"));
    if DeviceInfo::new().is_ok() {
        paths.push("/dev/i2c-1".into());
    }
    paths
}

/// Returns one symlink under `serial_directory` for each device. These paths survive reconnecting the device.
pub fn list_stable_paths(serial_directory: &Path) -> Vec<PathBuf> {
    let links_by_id = list_links_by_device(&serial_directory.join("by-id"));
    let links_by_path = list_links_by_device(&serial_directory.join("by-path"));
    // Identical adapters share one id, whose link points to the one that was connected last.
    let links = if links_by_path.len() > links_by_id.len() { links_by_path } else { links_by_id };
    links.into_values().collect()
}

/// Maps each device to the alphabetically first symlink in `directory` that points to it.
fn list_links_by_device(directory: &Path) -> BTreeMap<PathBuf, PathBuf> {
    let links: BTreeSet<PathBuf> =
        fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    let mut links_by_device = BTreeMap::new();
    for link in links {
        if let Ok(device) = link.canonicalize() {
            links_by_device.entry(device).or_insert(link);
        }
    }
    links_by_device
}

/// Scans all `paths` concurrently. The results are in the same order.
pub fn scan_ports(paths: &[PathBuf]) -> Result<Vec<Result<Vec<DiscoveredNode>>>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let tasks: Vec<_> = paths.iter().map(|path| runtime.spawn(scan_port(path.clone()))).collect();
    Ok(tasks.into_iter().map(|task| runtime.block_on(task).unwrap_or_else(|error| resume_panic(error))).collect())
}

/// For a task that is never cancelled, so that `error` can only be a panic.
fn resume_panic(error: JoinError) -> ! {
    panic::resume_unwind(error.into_panic())
}

async fn scan_port(path: PathBuf) -> Result<Vec<DiscoveredNode>> {
    if path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("i2c")) {
        return spawn_blocking(move || scan_i2c_bus(&path)).await.unwrap_or_else(|error| resume_panic(error));
    }
    let protocols = [
        PortProtocol::Direct { baud: BAUD_RATE, map: NodeMap::default() },
        PortProtocol::Direct { baud: ALTERNATIVE_BAUD_RATE, map: NodeMap::default() },
        PortProtocol::Plantower,
        PortProtocol::Bus((1..=MAX_ADDRESS).collect()),
    ];
    let mut has_unsolicited_data = false;
    for protocol in protocols {
        // Only the bus protocol writes to the port, and a device that sends unsolicited data is not on a bus.
        if matches!(protocol, PortProtocol::Bus(_)) && has_unsolicited_data {
            bail!("it sends something that is no reading at {BAUD_RATE} or {ALTERNATIVE_BAUD_RATE} baud");
        }
        let mut nodes = probe_protocol(&path, &protocol).await?;
        has_unsolicited_data |= !nodes.is_empty() && protocol != PortProtocol::Plantower;
        nodes.retain(DiscoveredNode::is_recognised);
        if !nodes.is_empty() {
            return Ok(nodes);
        }
    }
    bail!("nothing answers")
}

/// Returns the nodes that respond when the serial port at `path` is read with `protocol`.
async fn probe_protocol(path: &Path, protocol: &PortProtocol) -> Result<Vec<DiscoveredNode>> {
    let (sender, receiver) = mpsc::channel(64);
    // Each possible node is named after its bus address.
    let node_names = (1..=MAX_ADDRESS).map(|address| address.to_string()).collect();
    let port = Port { path: path.into(), node_names, protocol: protocol.clone() };
    let nodes = NodeNames::new(&port.node_names);
    let mut nodes_by_address = tokio::select! {
        result = collect_nodes(receiver, path) => result?,
        () = run_port(port, nodes, sender) => BTreeMap::new(),
    };
    for (address, node) in &mut nodes_by_address {
        node.set_config_key("serial", &*path.to_string_lossy());
        match protocol {
            PortProtocol::Direct { baud, .. } if *baud != BAUD_RATE => node.set_config_key("baud", *baud),
            PortProtocol::Bus(_) => node.set_config_key("address", *address),
            PortProtocol::Plantower => node.set_config_key("chips", vec!["pms5003"]),
            _ => {}
        }
    }
    Ok(nodes_by_address.into_values().collect())
}

/// Groups the `messages` from the port at `path` by bus address. Fails if the port cannot be opened.
async fn collect_nodes(
    mut messages: mpsc::Receiver<EngineMessage>,
    path: &Path,
) -> Result<BTreeMap<u8, DiscoveredNode>> {
    let mut nodes_by_address = BTreeMap::<u8, DiscoveredNode>::new();
    let mut deadline = Instant::now() + FIRST_READING_TIMEOUT;
    let mut is_port_open = false;
    let mut has_first_reading = false;
    while let Ok(Some(message)) = timeout_at(deadline, messages.recv()).await {
        match message {
            EngineMessage::LinkChanged { error: None, .. } => is_port_open = true,
            // The caller prints the path before the error.
            EngineMessage::LinkChanged { error: Some(error), .. } if !is_port_open => {
                bail!("{}", error.to_string().replace(&*path.to_string_lossy(), "it"));
            }
            EngineMessage::LinkChanged { node: address, error } => {
                nodes_by_address.entry(address.parse()?).or_default().link_error = error;
            }
            EngineMessage::NodeMessage { node: address, message } => {
                let node = nodes_by_address.entry(address.parse()?).or_default();
                node.record_message(*message);
                if !has_first_reading && !node.readings.is_empty() {
                    has_first_reading = true;
                    deadline = Instant::now() + COLLECTION_PERIOD;
                }
            }
            _ => {}
        }
    }
    Ok(nodes_by_address)
}

fn scan_i2c_bus(path: &Path) -> Result<Vec<DiscoveredNode>> {
    let bus_lock =
        File::open(path).context("it cannot be opened; is I2C switched on, and are you in the i2c group?")?;
    ensure!(bus_lock.try_lock().is_ok(), "a running gateway uses it");
    let mut sampler = I2cSampler::new(I2cSensors::with_discovery(), path);
    let mut node = DiscoveredNode::default();
    for _ in 0..I2C_SAMPLE_COUNT {
        node.record_message(sampler.read_sample()?.into());
        thread::sleep(I2cSampler::SAMPLE_INTERVAL);
    }
    let chips: Vec<String> =
        sampler.sensors.iter_detected().map(|(chip, address)| format!("{}@{address:#04x}", chip.name())).collect();
    ensure!(!chips.is_empty(), "no sensor that is known here answers");
    node.set_config_key("i2c", &*path.to_string_lossy());
    node.set_config_key("chips", chips);
    Ok(vec![node])
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn ports_are_listed_by_id_unless_two_adapters_share_one() {
        let directory = tempfile::tempdir().unwrap();
        let create_link = |link_name: &str, device_name: &str| {
            let link = directory.path().join(link_name);
            let device = directory.path().join(device_name);
            fs::create_dir_all(link.parent().unwrap()).unwrap();
            fs::write(&device, "").unwrap();
            symlink(device, &link).unwrap();
            link
        };
        let id_link = create_link("by-id/ch340", "ttyUSB0");
        let first_path_link = create_link("by-path/usb-1", "ttyUSB0");
        create_link("by-path/usbv2-1", "ttyUSB0");
        assert_eq!(list_stable_paths(directory.path()), [id_link]);
        let second_path_link = create_link("by-path/usb-2", "ttyUSB1");
        assert_eq!(list_stable_paths(directory.path()), [first_path_link, second_path_link]);
    }
}
