use emberwatch_node::OutputLevels;

/// The node task feeds the watchdog when it receives a sample, so the watchdog expires if either priority level hangs.
pub(crate) const WATCHDOG_TIMEOUT_S: u32 = 8;

/// A board's button, outputs and watchdog.
pub trait Pins {
    fn is_button_pressed(&mut self) -> bool;
    fn set_outputs(&mut self, levels: OutputLevels);
    fn feed_watchdog(&mut self);
}
