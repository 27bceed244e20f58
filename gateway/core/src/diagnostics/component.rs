use std::fmt;
use std::path::PathBuf;

/// A part of the daemon that runs on a worker thread or task, and can fail without stopping detection.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Component {
    Log,
    StateFile,
    AccountsFile,
    ControlSocket,
    Web,
    Mqtt,
    Notifications,
    Ping,
    Modbus,
    Watchdog,
    HeapTrimmer,
    ClockMonitor,
    ConfigReloader,
    Stderr,
    Output { name: String },
    Input { name: String },
    Port { path: PathBuf },
}

impl Component {
    /// Returns the stable identifier used as a fault's subject.
    pub fn to_id(&self) -> String {
        match self {
            Self::Log => "log".into(),
            Self::StateFile => "state_file".into(),
            Self::AccountsFile => "accounts_file".into(),
            Self::ControlSocket => "control_socket".into(),
            Self::Web => "web".into(),
            Self::Mqtt => "mqtt".into(),
            Self::Notifications => "notifications".into(),
            Self::Ping => "ping".into(),
            Self::Modbus => "modbus".into(),
            Self::Watchdog => "watchdog".into(),
            Self::HeapTrimmer => "heap_trimmer".into(),
            Self::ClockMonitor => "clock_monitor".into(),
            Self::ConfigReloader => "config_reloader".into(),
            Self::Stderr => "stderr".into(),
            Self::Output { name } => format!("output/{name}"),
            Self::Input { name } => format!("input/{name}"),
            Self::Port { path } => format!("port/{}", path.display()),
        }
    }
}

/// Formats the component as the subject of a sentence.
impl fmt::Display for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Log => f.write_str("The log"),
            Self::StateFile => f.write_str("The file that keeps the latches"),
            Self::AccountsFile => f.write_str("The file that keeps the accounts"),
            Self::ControlSocket => f.write_str("The control socket"),
            Self::Web => f.write_str("The web page"),
            Self::Mqtt => f.write_str("The MQTT client"),
            Self::Notifications => f.write_str("The notification sender"),
            Self::Ping => f.write_str("The ping"),
            Self::Modbus => f.write_str("The Modbus server"),
            Self::Watchdog => f.write_str("The watchdog notifier"),
            Self::HeapTrimmer => f.write_str("The release of unused memory"),
            Self::ClockMonitor => f.write_str("The check of the clock"),
            Self::ConfigReloader => f.write_str("The reloading of the config"),
            Self::Stderr => f.write_str("The writer of stderr"),
            Self::Output { name } => write!(f, "Output {name}"),
            Self::Input { name } => write!(f, "Input {name}"),
            Self::Port { path } => write!(f, "The reader of {}", path.display()),
        }
    }
}
