//! A site's Mosquitto processes and its collector, on the broker image or on this computer (see
//! docs/field/broker.md). Both get the same `configuration`.

mod chunks;
mod collector;
mod configuration;
mod persistence;
mod serve;

pub use collector::collector_config;
pub use configuration::{Environment, BENCHMARK, FILES, MAIN};
pub use persistence::set_aside_if_damaged;
pub use serve::serve;
