//! Announces the web server on the LAN by mDNS.

use std::net::SocketAddr;

use anyhow::Result;
use mdns_sd::{IfKind, ServiceDaemon, ServiceInfo};

/// Returns the announced host name. The announcement lasts until the process exits, and follows changes to the
/// network interfaces.
pub(super) fn announce_service(address: SocketAddr, scheme: &str) -> Result<String> {
    let short_hostname = get_short_hostname()?;
    let hostname = format_announced_hostname(&short_hostname);
    let service_type = format!("_{scheme}._tcp.local.");
    let instance_name = format!("Emberwatch on {short_hostname}");
    let properties = [("path", "/")];
    let service =
        ServiceInfo::new(&service_type, &instance_name, &format!("{hostname}."), (), address.port(), &properties[..])?;
    let responder = ServiceDaemon::new()?;
    if !address.ip().is_unspecified() {
        responder.disable_interface(IfKind::All)?;
        responder.enable_interface(address.ip())?;
    } else if address.is_ipv4() {
        responder.disable_interface(IfKind::IPv6)?;
    }
    responder.register(service.enable_addr_auto())?;
    Ok(hostname)
}

/// Returns the system's host name without its domain.
pub(super) fn get_short_hostname() -> Result<String> {
    let system_hostname = nix::unistd::gethostname()?;
    Ok(system_hostname.to_string_lossy().split('.').next().unwrap_or_default().to_owned())
}

pub(super) fn format_announced_hostname(short_hostname: &str) -> String {
    // Avahi answers for the system's own name, and would give it up after a conflict.
    format!("emberwatch-{short_hostname}.local")
}
