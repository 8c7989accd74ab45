//! Restores the database's invariants after a salvage has lost some of its rows.

use anyhow::Result;
use pqiot_database::{Contents, Count, Losses, Notice};
use rusqlite::Connection;

use super::write::Store;

pub struct CollectorContents;

impl Contents for CollectorContents {
    fn create(&self, db: &Connection) -> Result<()> {
        db.execute_batch(include_str!("schema.sql"))?;
        Ok(db.execute_batch(include_str!("additions.sql"))?)
    }

    fn repair(&self, db: &Connection, losses: &Losses) -> Result<Count> {
        db.execute_batch(include_str!("repair.sql"))?;
        Ok(losses.rows_of("readings"))
    }
}

impl Store {
    /// Returns what the owner should know of damage to this database.
    pub fn damage_notices(&self) -> Vec<Notice> {
        self.db.path().map(|path| pqiot_database::notices(path.as_ref())).unwrap_or_default()
    }
}
