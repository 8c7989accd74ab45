//! Restores the database's invariants after a salvage has lost some of its rows.

use anyhow::Result;
use pqiot_database::{Contents, Count, Losses};
use pqiot_protocol::Compact;
use rusqlite::{Connection, Params};

pub struct CollectorContents;

impl Contents for CollectorContents {
    fn create(&self, db: &Connection) -> Result<()> {
        db.execute_batch(include_str!("schema.sql"))?;
        Ok(db.execute_batch(include_str!("additions.sql"))?)
    }

    fn repair(&self, db: &Connection, losses: &Losses) -> Result<Count> {
        db.execute_batch(include_str!("repair.sql"))?;
        let lost = losses.rows_of("readings");
        if losses.of("reading_values").is_none() {
            return Ok(lost);
        }
        // An empty list makes the row an impossible one, which a backfill or a restore mends.
        let mark = format!(
            "INSERT OR IGNORE INTO reading_values SELECT series, epoch, sequence, '' FROM readings
             WHERE {}",
            Compact::HAS_PLACEHOLDER
        );
        // Nothing tells which other readings had a list.
        Ok(Count { at_least: lost.at_least + db.execute(&mark, [])? as u64, is_exact: false })
    }
}

/// The gateway to which repair.sql gives the readings of a lost series.
pub(super) const UNKNOWN: &str = "unknown";

/// Deletes such a reading, since it has come again under its name. `reading` is the columns of
/// `readings` from `epoch` on, without `received_ms` and `age_ms`.
pub(super) fn delete_unnamed(db: &Connection, reading: impl Params) -> Result<()> {
    db.prepare_cached(&format!(
        "DELETE FROM readings
         WHERE series IN (SELECT id FROM series WHERE gateway = '{UNKNOWN}' AND key_id = 0)
         AND epoch = ? AND sequence = ? AND time_ms = ?
         AND (temperature, humidity, fault, supply_mv, rssi_dbm) IS (?, ?, ?, ?, ?)"
    ))?
    .execute(reading)?;
    Ok(())
}
