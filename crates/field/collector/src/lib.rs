//! Stores what the gateways send, confirms it, and shows it (see docs/field/broker.md).
//!
//! `service` makes a `connection` to the broker. Its messages wait in the `inbox`, `ingest` puts each
//! round of them into the `store`, and the `publisher` confirms them. The `keeper` holds the store,
//! with its `clock` and `retention`. The `observer` looks for its own problems, and `fleet` adds the
//! gateways'. `web` serves the pages, and `export` writes files, both from database connections of their own.

mod admin;
pub mod backup;
mod clock;
mod connection;
pub mod export;
pub mod fleet;
mod inbox;
mod ingest;
mod keeper;
mod observer;
mod publisher;
mod retention;
mod service;
mod split;
mod status;
mod store;
#[cfg(test)]
mod tests;
mod time;
mod warnings;
mod web;

pub use service::{run, Config};
pub use store::{CollectorContents, Filter};

/// The database's name in its folder.
pub const FILE: &str = "collector.sqlite";
