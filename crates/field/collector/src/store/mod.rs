//! The collector's SQLite database.

mod read;
mod write;

pub use read::{Benchmark, Filter, Gateway, Stored};
pub use write::Store;
