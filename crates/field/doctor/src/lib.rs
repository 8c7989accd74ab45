//! `pqiot doctor`: a device's problems, each under its check, and the state of all that is well.
//!
//! The list is that of the device's service. `system` has the checks that need root, which reach
//! that service through `pqiot device monitor`.

mod check;
mod checks;
mod network;
mod selftest;
mod support;
mod system;
mod target;

pub use check::{Check, Verdict};
pub use selftest::selftest;
pub use system::system_report;
pub use target::{reported_problems, Target};
