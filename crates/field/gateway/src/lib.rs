//! Forwards readings from the bridge to the broker, and sets boards up (see docs/field/gateway.md).
//!
//! `service` starts four threads. The first three each have their own connection to the `store`:
//!
//! - `bridge` receives radio frames, and has `receiver` check and store them and `transmitter` answer;
//! - `uplink` connects to the broker, and runs the delivery protocol over that connection;
//! - `observer` looks for problems, and writes the `status` and the `page`;
//! - `m4_ports` passes the TLS of M4 nodes on to the broker.

mod backlog;
mod bridge;
mod client_id;
mod clock;
mod discovery;
mod findings;
mod held;
mod latest;
mod m4_ports;
mod node_keys;
mod node_report;
mod observer;
mod orders;
mod page;
mod problems;
mod receiver;
mod reporter;
mod service;
mod shutdown;
pub mod status;
mod store;
mod transmitter;
mod trend;
mod uplink;
pub mod usb;

pub use observer::inspector;
pub use service::{run, Ending};
pub use store::{QueueContents, QueueReader, Rows, QUEUE};
