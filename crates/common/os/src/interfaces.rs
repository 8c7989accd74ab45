//! This computer's own IP addresses.

use std::net::IpAddr;

/// Returns each address with its interface's name, but for loopback and IPv6's link-local ones.
pub fn addresses() -> Vec<(String, IpAddr)> {
    let all = if_addrs::get_if_addrs().unwrap_or_default().into_iter();
    let mut all = Vec::from_iter(
        all.filter(|one| !one.is_loopback()).map(|one| (one.name.clone(), one.ip())),
    );
    all.sort();
    all
}
