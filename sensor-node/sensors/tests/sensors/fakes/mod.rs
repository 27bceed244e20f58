//! A fake I2C bus with a simulated clock, and fake chips that enforce their conversion times.

pub mod bus;
pub mod registers;
pub mod sensirion;
