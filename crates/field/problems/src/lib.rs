//! Problems as data (see docs/field/problems.md).
//!
//! A device's service finds them, and everything that shows them takes its list. The [`Inspector`]
//! has the checks that a gateway and a collector share.

mod code;
pub mod disk;
pub mod expiry;
mod inspector;
mod problem;
pub mod sensors;
mod system;
mod tracker;

pub use code::{Code, Severity};
pub use inspector::{invalid_keys, Inspector};
pub use problem::{refresh, Problem};
pub use system::SystemReport;
pub use tracker::Tracker;
