//! Emulated links (see docs/lab/links.md).

mod netem;
pub(crate) mod probe;
mod profile;
mod timing;

pub(crate) use netem::{Emulated, BROKER, CLIENT, INTERFACE};
pub use profile::parse;
pub(crate) use timing::{round_trip, time_to_send, ETHERNET_HEADER};
