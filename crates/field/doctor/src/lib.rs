//! `pqiot doctor`: what is wrong with a device, and what to do about it.

mod board;
mod checks;
mod finding;
mod link;
mod support;
mod target;

pub use finding::{Check, Verdict};
pub use target::Target;
