//! Stores what the gateways send, confirms it, and shows it (see docs/field/broker.md).
//!
//! `service` listens to the broker, and has `ingest` put each batch into the `store`. `http` serves
//! the `page`s, and `export` writes files, both from connections of their own.

pub mod backup;
pub mod export;
mod http;
mod ingest;
mod page;
mod service;
mod store;
mod time;

pub use service::{run, Config};
pub use store::{CollectorContents, Filter};

/// The database's name in its folder.
pub const FILE: &str = "collector.sqlite";
