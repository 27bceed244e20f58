//! TCP ports for test servers.

use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicU16, Ordering};

/// Returns a free loopback port. It is below the ephemeral range, so the kernel cannot assign it to another socket
/// before the caller binds it.
pub fn allocate_port() -> u16 {
    static NEXT_PORT: AtomicU16 = AtomicU16::new(21_000);
    loop {
        let port = NEXT_PORT.fetch_add(1, Ordering::Relaxed);
        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}

pub fn is_listening(port: u16) -> bool {
    TcpStream::connect(("127.0.0.1", port)).is_ok()
}
