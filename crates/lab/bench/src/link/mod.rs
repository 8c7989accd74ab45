//! Emulated links (see docs/lab/links.md).

mod netem;
pub(crate) mod probe;
mod profile;

use std::time::Duration;

pub(crate) use netem::{Emulated, BROKER, CLIENT, INTERFACE};
use pqiot_runs::Link;
pub use profile::parse;

/// netem counts it toward the rate, and a capture toward a frame.
pub(crate) const ETHERNET_HEADER: usize = 14;

pub(crate) fn round_trip(link: &Link) -> Duration {
    Duration::from_secs_f64(2.0 * link.delay_ms / 1000.0)
}

pub(crate) fn time_to_send(link: &Link, bytes: usize) -> Duration {
    Duration::from_secs_f64(
        link.bits_per_second.map_or(0.0, |rate| 8.0 * bytes as f64 / rate as f64),
    )
}
