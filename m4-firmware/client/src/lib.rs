//! An MQTT client over TLS 1.3 that never blocks. It reaches the broker through a [`Transport`].
#![no_std]

extern crate alloc;

mod config;
mod error;
mod mqtt;
mod serial;
mod tls;
mod transport;
pub mod wall_clock;

pub use config::{Algorithms, Config};
pub use error::Error;
pub use mqtt::{Connection, Event, Login};
pub use serial::Serial;
pub use transport::Transport;
