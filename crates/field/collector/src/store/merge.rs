//! Adds a backup's rows to a database that a collector may be writing to.

use std::{thread, time::Instant};

use anyhow::Result;
use pqiot_database::{content_bytes, has_table};
use rusqlite::{
    params_from_iter, types::Value, Connection, OptionalExtension, TransactionBehavior::Immediate,
};

use super::{
    row::{self, READINGS},
    salvage::{delete_unnamed, UNKNOWN},
    write::Store,
};

const READINGS_PER_COMMIT: usize = 2000;

impl Store {
    /// Returns the numbers of readings and of benchmark runs.
    pub fn count(&self) -> Result<(u64, u64)> {
        let both = "SELECT (SELECT count(*) FROM readings), (SELECT count(*) FROM benchmarks)";
        Ok(self.db.query_row(both, [], |row| row.try_into())?)
    }

    /// Returns the size of a backup, which leaves out the pages that retention has freed.
    pub fn content_bytes(&self) -> Result<u64> {
        content_bytes(&self.db)
    }

    /// Returns the numbers of readings and of benchmark runs that were new. The backup's histories
    /// are left out, since this database has its own.
    pub fn merge(&mut self, backup: &Store) -> Result<(u64, u64)> {
        // The backup may be another collector's live database.
        let snapshot = backup.db.unchecked_transaction()?;
        self.copy_new(&snapshot, "gateways", "name, last_contact_ms, status")?;
        let benchmarks =
            self.copy_new(&snapshot, "benchmarks", "gateway, id, received_ms, message")?;

        self.copy_doubts(&snapshot)?;

        let mut query = snapshot.prepare(
            "SELECT gateway, node, key_id, list, r.* FROM readings r CROSS JOIN series s ON s.id = r.series
             LEFT JOIN reading_values USING (series, epoch, sequence)
             ORDER BY r.id",
        )?;
        let mut rows = query.query_map([], values)?;
        let mut readings = 0;
        loop {
            let step: Vec<_> = rows.by_ref().take(READINGS_PER_COMMIT).collect::<Result<_, _>>()?;
            if step.is_empty() {
                return Ok((readings, benchmarks));
            }
            let began = Instant::now();
            let tx = self.db.transaction_with_behavior(Immediate)?;
            for row in &step {
                readings += add_reading(&tx, row)?;
            }
            tx.commit()?;
            // A writer that waits only polls for the lock, and would never get it without a pause.
            thread::sleep(began.elapsed());
        }
    }

    /// Readings with a doubtful arrival time must not expire by it. They age from now on.
    fn copy_doubts(&mut self, backup: &Connection) -> Result<()> {
        if !has_table(backup, "doubted_times")? {
            return Ok(());
        }
        let mut query = backup.prepare("SELECT received_ms FROM doubted_times")?;
        let tx = self.db.transaction_with_behavior(Immediate)?;
        for received_ms in query.query_map([], |row| row.get::<_, i64>(0))? {
            tx.prepare_cached(
                "INSERT OR IGNORE INTO doubted_times
                 VALUES (?, coalesce((SELECT running_ms FROM clock), 0))",
            )?
            .execute([received_ms?])?;
        }
        Ok(tx.commit()?)
    }

    fn copy_new(&self, backup: &Connection, table: &str, columns: &str) -> Result<u64> {
        let mut query = backup.prepare(&format!("SELECT {columns} FROM {table} ORDER BY rowid"))?;
        let places = vec!["?"; query.column_count()].join(", ");
        let insert = format!("INSERT OR IGNORE INTO {table} ({columns}) VALUES ({places})");
        let mut added = 0;
        for row in query.query_map([], values)? {
            added += self.db.execute(&insert, params_from_iter(row?))? as u64;
        }
        Ok(added)
    }
}

/// `row` is a series' key, a list of values, and a row of `readings`, whose own id and series' id do
/// not apply here. Returns 1 if the reading was new, or replaces an impossible row.
fn add_reading(db: &Connection, row: &[Value]) -> Result<u64> {
    let (key, list, columns) = (&row[..3], &row[3], &row[6..]);
    db.prepare_cached("INSERT OR IGNORE INTO series VALUES (NULL, ?, ?, ?)")?
        .execute(params_from_iter(key))?;
    let series: Value = db
        .prepare_cached("SELECT id FROM series WHERE gateway = ? AND node = ? AND key_id = ?")?
        .query_row(params_from_iter(key), |row| row.get(0))?;
    let id = [&series, &columns[0], &columns[1]];
    let mut find = db.prepare_cached(&format!(
        "{READINGS} WHERE r.series = ? AND r.epoch = ? AND r.sequence = ?"
    ))?;
    let is_impossible =
        find.query_row(params_from_iter(id), |row| Ok(row::decode(row).is_err())).optional()?
            == Some(true);
    if is_impossible {
        db.execute(
            "DELETE FROM reading_values WHERE series = ? AND epoch = ? AND sequence = ?",
            params_from_iter(id),
        )?;
    }
    if *list != Value::Null {
        db.prepare_cached("INSERT OR IGNORE INTO reading_values VALUES (?, ?, ?, ?)")?
            .execute(params_from_iter(id.into_iter().chain([list])))?;
    }
    if key[0] != Value::Text(UNKNOWN.to_owned()) {
        delete_unnamed(
            db,
            params_from_iter([0, 1, 3, 5, 6, 7, 8, 9].map(|index| &columns[index])),
        )?;
    }
    // A gateway that sends a reading again no longer knows its age, if that was all it had.
    db.prepare_cached(
        "UPDATE readings SET (received_ms, time_ms, age_ms) = (?4, ?5, ?6)
         WHERE series = ?1 AND epoch = ?2 AND sequence = ?3
         AND coalesce(time_ms, age_ms) IS NULL AND coalesce(?5, ?6) IS NOT NULL",
    )?
    .execute(params_from_iter(id.into_iter().chain(&columns[2..5])))?;
    let mut insert = db.prepare_cached(&format!(
        "INSERT OR {} INTO readings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        if is_impossible { "REPLACE" } else { "IGNORE" }
    ))?;
    Ok(insert.execute(params_from_iter(id.into_iter().chain(&columns[2..])))? as u64)
}

fn values(row: &rusqlite::Row) -> rusqlite::Result<Vec<Value>> {
    (0..row.as_ref().column_count()).map(|index| row.get(index)).collect()
}
