//! Backs the database up and restores it, whether or not a collector is running.

mod daily;
mod single;

pub use daily::DailyBackups;
pub use single::{back_up, is_database, restore, Copied};
