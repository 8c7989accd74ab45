//! The messages between a gateway and the collector, and their topics (see docs/field/gateway.md).

mod ack;
mod name;
mod reading;
mod row;
mod senml;
pub mod topic;

pub use ack::Ack;
pub use name::{is_name, NAME_RULE};
pub use reading::{Id, Reading, Time};
pub use row::Row;
