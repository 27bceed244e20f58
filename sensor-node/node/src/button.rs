/// Detects a button press as one sample up followed by two samples down.
#[derive(Default)]
pub(crate) struct ButtonDebouncer {
    /// The last three samples, oldest first. They start as down, so that a button stuck down is never a press.
    was_up: [bool; 3],
}

impl ButtonDebouncer {
    /// Records one sample, and returns whether it completes a press.
    pub fn detect_press(&mut self, is_down: bool) -> bool {
        self.was_up = [self.was_up[1], self.was_up[2], !is_down];
        self.was_up == [true, false, false]
    }
}
