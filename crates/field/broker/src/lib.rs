//! A site's Mosquitto processes and its collector, on the broker image or on this computer (see
//! docs/field/broker.md). Both get the same `configuration`.

mod collector;
mod configuration;
mod serve;

pub use collector::collector_config;
pub use configuration::{Environment, BENCHMARK, FILES, MAIN};
pub use serve::serve;
