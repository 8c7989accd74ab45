//! Checks, salvages and backs up an SQLite file, whatever its tables are.
//!
//! A service calls `open`, and starts a `Watch`, which runs `check` in the background. Whoever meets
//! damage calls `mark_damaged`. The next `open` then has `salvage` copy all that is readable into a
//! new file, has the service's `Contents` repair it, and puts it in the damaged file's place.

mod backup;
mod check;
mod damage;
mod files;
mod readable;
mod recovery;
mod report;
mod salvage;
mod schema;
#[cfg(test)]
mod tests;
mod watch;

pub use backup::{back_up, content_bytes, create_from_backup, verify, UNFINISHED_BACKUP};
pub use check::check;
pub use damage::is_damage;
pub use files::{with_suffix, Space};
pub use readable::Readable;
pub use recovery::{has_room_to_salvage, is_marked_damaged, mark_damaged, open, salvage_if_marked};
pub use report::{notices, readings_lost, Count};
pub use salvage::{Contents, Loss, Losses, Remnant};
pub use schema::has_table;
pub use watch::Watch;
