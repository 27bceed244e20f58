//! Deliberate panics for tests/panics.rs. Without the cargo feature `panic-injection`, they compile to nothing.

use std::fmt::Display;

/// Panics if `$EMBERWATCH_PANIC_DIR` holds the file `{point}.always`, or the file `{point}.once`, which it removes.
#[cfg(feature = "panic-injection")]
pub fn panic_if_injected(point: impl Display) {
    let Some(directory) = std::env::var_os("EMBERWATCH_PANIC_DIR").map(std::path::PathBuf::from) else { return };
    let is_permanent = directory.join(format!("{point}.always")).exists();
    if is_permanent || std::fs::remove_file(directory.join(format!("{point}.once"))).is_ok() {
        panic!("injected panic at {point}");
    }
}

#[cfg(not(feature = "panic-injection"))]
pub fn panic_if_injected(_point: impl Display) {}
