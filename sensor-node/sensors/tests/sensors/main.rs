//! Tests the drivers against fakes of their chips.

mod analog;
mod assertions;
mod bosch;
mod fakes;
mod harness;
mod i2c_sensors;
mod merger;
mod nicla;
mod pms5003;
mod random_input;
mod sensirion;
