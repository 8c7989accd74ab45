//! MQTT over TLS 1.3 with a chosen group, through unpatched Paho C and Mosquitto.
//!
//! Neither has a setting for groups. Mosquitto takes them from OpenSSL's configuration file
//! ([`broker`]), and Paho's connections are steered from inside OpenSSL (`hook`).

pub mod broker;
mod client;
mod hook;
pub mod provider;
mod synchronous;

pub use client::{paho_version, Address, Client, Connection, Endpoint, Identity, Style};
pub use hook::Handshake;
