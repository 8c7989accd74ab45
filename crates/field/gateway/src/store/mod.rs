//! The queue and the replay state, in SQLite. Each thread has a connection of its own.

mod counts;
mod insert;
mod open;
mod progress;
mod salvage;
mod select;
mod sent;
#[cfg(test)]
mod tests;

pub use insert::{Arrival, Verdict};
pub use open::{Config, Store};
pub use salvage::QueueContents;
