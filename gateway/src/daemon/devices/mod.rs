//! Serial ports, I2C buses, digital inputs and outputs.

mod descriptors;
mod gpio_line;
mod i2c;
mod input;
mod manager;
mod node_names;
mod output;
mod port;
mod serial;

pub use descriptors::raise_descriptor_limit;
pub use i2c::I2cSampler;
pub use manager::DeviceManager;
pub use node_names::NodeNames;
pub use port::run_port;
