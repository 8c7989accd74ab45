//! Adds a backup's rows to a database that a collector may be writing to.

use std::{thread, time::Instant};

use anyhow::Result;
use pqiot_database::{content_bytes, has_table};
use rusqlite::{
    params_from_iter, types::Value, Connection, OptionalExtension, TransactionBehavior::Immediate,
};

use super::{
    renames::find_under_another_name,
    row::{self, Stored, READINGS},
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

        let mut query = snapshot.prepare(&format!("{READINGS} ORDER BY r.id"))?;
        let mut rows = query.query_map([], |row| Ok((row::decode(row).ok(), values(row)?)))?;
        let mut readings = 0;
        loop {
            let step: Vec<_> = rows.by_ref().take(READINGS_PER_COMMIT).collect::<Result<_, _>>()?;
            if step.is_empty() {
                return Ok((readings, benchmarks));
            }
            let began = Instant::now();
            let tx = self.db.transaction_with_behavior(Immediate)?;
            for (stored, row) in &step {
                let renamed = stored.as_ref().map(|stored| find_renamed(&tx, &snapshot, stored));
                match renamed.transpose()?.flatten() {
                    Some(rowid) => mend_time(&tx, rowid, row)?,
                    None => readings += add_reading(&tx, row, stored.is_some())?,
                }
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

/// Returns the row of `db` that has the reading under another name. What the backup itself has under
/// two names is restored under both.
fn find_renamed(db: &Connection, backup: &Connection, stored: &Stored) -> Result<Option<i64>> {
    let Some(rowid) = find_under_another_name(db, &stored.reading)? else { return Ok(None) };
    Ok(find_under_another_name(backup, &stored.reading)?.is_none().then_some(rowid))
}

/// A gateway that sends a reading again no longer knows its age, if that was all it had.
fn mend_time(db: &Connection, rowid: i64, row: &[Value]) -> Result<()> {
    db.prepare_cached(
        "UPDATE readings SET (received_ms, time_ms, age_ms) = (?2, ?3, ?4)
         WHERE id = ?1 AND coalesce(time_ms, age_ms) IS NULL AND coalesce(?3, ?4) IS NOT NULL",
    )?
    .execute((rowid, &row[6], &row[7], &row[8]))?;
    Ok(())
}

/// `row` has the columns of `READINGS`. Returns 1 if the reading was new, or replaces an impossible row.
fn add_reading(db: &Connection, row: &[Value], is_sound: bool) -> Result<u64> {
    let (key, columns, list) = (&row[1..4], &row[4..14], &row[14]);
    db.prepare_cached("INSERT OR IGNORE INTO series VALUES (NULL, ?, ?, ?)")?
        .execute(params_from_iter(key))?;
    let series: Value = db
        .prepare_cached("SELECT id FROM series WHERE gateway = ? AND node = ? AND key_id = ?")?
        .query_row(params_from_iter(key), |row| row.get(0))?;
    let id = [&series, &columns[0], &columns[1]];
    let mut find = db.prepare_cached(&format!(
        "{READINGS} WHERE r.series = ? AND r.epoch = ? AND r.sequence = ?"
    ))?;
    let found: Option<(i64, _)> = find
        .query_row(params_from_iter(id), |row| Ok((row.get(0)?, row::decode(row))))
        .optional()?;
    if found.is_some() && !is_sound {
        return Ok(0);
    }
    let is_impossible = matches!(found, Some((_, Err(_))));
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
    if let Some((rowid, _)) = found {
        mend_time(db, rowid, row)?;
    }
    let mut insert = db.prepare_cached(&format!(
        "INSERT OR {} INTO readings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        if is_impossible { "REPLACE" } else { "IGNORE" }
    ))?;
    Ok(insert.execute(params_from_iter(id.into_iter().chain(&columns[2..])))? as u64)
}

fn values(row: &rusqlite::Row) -> rusqlite::Result<Vec<Value>> {
    (0..row.as_ref().column_count()).map(|index| row.get(index)).collect()
}
