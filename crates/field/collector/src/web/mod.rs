//! The fleet page, its downloads and the metrics. All of it is read-only, and needs no script.

mod benchmarks;
mod download;
mod fleet_page;
mod gateway_page;
mod node_page;
mod query;
pub mod routes;
mod server;

pub use server::serve;
