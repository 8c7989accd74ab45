//! How long things take on a link.

use std::time::Duration;

use pqiot_runs::Link;

/// The header's bytes count toward netem's rate, and toward a captured frame's length.
pub const ETHERNET_HEADER: usize = 14;

pub fn round_trip(link: &Link) -> Duration {
    Duration::from_secs_f64(2.0 * link.delay_ms / 1000.0)
}

pub fn time_to_send(link: &Link, bytes: usize) -> Duration {
    Duration::from_secs_f64(
        link.bits_per_second.map_or(0.0, |rate| 8.0 * bytes as f64 / rate as f64),
    )
}
