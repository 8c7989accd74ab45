//! The collector's SQLite database.

mod compare;
mod expiry;
mod history;
mod merge;
mod quota;
mod read;
mod renames;
mod row;
mod salvage;
mod transaction;
mod write;

pub use compare::is_superseded;
pub use expiry::Expiry;
pub use read::{other_columns, Benchmark, Filter};
pub use row::Impossible;
pub use salvage::CollectorContents;
pub use transaction::Transaction;
pub use write::Store;
