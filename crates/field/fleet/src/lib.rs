//! The state and the problems of a whole site (see docs/field/fleet.md).
//!
//! [`Report::of`] is the one place that judges it. `pqiot fleet`, the fleet page and the metrics
//! all show that report.

mod assess;
pub mod metrics;
mod report;
mod roster;
mod status;
#[cfg(test)]
mod tests;
pub mod wire;

pub use assess::Contact;
pub use report::{Broker, Gateway, Kind, Report, State, BROKER};
pub use roster::{Member, Roster, WaitingOrder};
