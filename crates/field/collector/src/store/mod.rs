//! The collector's SQLite database.

mod merge;
mod read;
mod salvage;
mod write;

pub use read::{Benchmark, Filter, Gateway, Stored};
pub use salvage::CollectorContents;
pub use write::Store;
