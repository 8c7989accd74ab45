//! Stores what the gateways send, confirms it, and shows it (see docs/field/broker.md).
//!
//! `service` listens to the broker, and has `intake` put each batch into the `store`. `http` serves
//! the `page`s, and `export` writes files, both from connections of their own.

pub mod export;
mod http;
mod intake;
mod page;
mod service;
mod store;

use std::time::{Duration, UNIX_EPOCH};

pub use service::{run, Config};
pub use store::Filter;

/// The database's name in its folder.
pub const FILE: &str = "collector.sqlite";

fn rfc3339(unix_ms: i64) -> String {
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(unix_ms.unsigned_abs()))
        .to_string()
}
