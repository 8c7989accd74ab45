//! The queries of retention, and the stored part of the clock.

use anyhow::Result;
use rusqlite::{named_params, params, OptionalExtension, TransactionBehavior::Immediate};

use super::{row, write::Store};
use crate::clock::Times;

const READINGS_PER_STEP: u32 = 5000;

pub struct Expiry {
    pub received_before_ms: i64,
    /// The same for a reading whose arrival time is in doubt, in the collector's running time.
    pub doubted_before_ms: i64,
    /// Arrival times from here on are put in doubt, as of `running_ms`.
    pub future_from_ms: Option<i64>,
    pub running_ms: i64,
}

impl Store {
    /// Looks at the next few readings. Returns the last id among them and how many it deleted, or
    /// None if there are no more.
    pub fn delete_expired(&mut self, after: i64, expiry: &Expiry) -> Result<Option<(i64, usize)>> {
        let tx = self.db.transaction_with_behavior(Immediate)?;
        let find = "SELECT max(id) FROM (SELECT id FROM readings WHERE id > ? ORDER BY id LIMIT ?)";
        let Some(last) = tx.query_row(find, params![after, READINGS_PER_STEP], |row| row.get(0))?
        else {
            return Ok(None);
        };
        tx.execute(
            "INSERT OR IGNORE INTO doubted_times SELECT received_ms, ? FROM readings
             WHERE id > ? AND id <= ? AND received_ms >= ?",
            params![expiry.running_ms, after, last, expiry.future_from_ms],
        )?;
        let deleted = tx.execute(
            "DELETE FROM readings AS r WHERE id > :after AND id <= :last AND coalesce(
                (SELECT running_ms < :doubted FROM doubted_times WHERE received_ms = r.received_ms),
                received_ms < :received
             )",
            named_params! {
                ":after": after,
                ":last": last,
                ":doubted": expiry.doubted_before_ms,
                ":received": expiry.received_before_ms,
            },
        )?;
        if deleted > 0 {
            tx.execute("REPLACE INTO last_expiry VALUES (1, ?)", [expiry.received_before_ms])?;
        }
        tx.commit()?;
        Ok(Some((last, deleted)))
    }

    /// Deletes what served only expired readings. All of those must have been deleted.
    pub fn forget_expired(&self, expiry: &Expiry) -> Result<()> {
        self.db.execute(
            "DELETE FROM doubted_times WHERE running_ms < ?",
            [expiry.doubted_before_ms],
        )?;
        self.db
            .execute("DELETE FROM value_names WHERE used_ms < ?", [expiry.received_before_ms])?;
        Ok(())
    }

    /// Returns the saved times. A database that has none begins with its own last sign of life, and
    /// saves that at once, before a wrong clock can leave a later one.
    pub fn load_times(&self, system_ms: i64) -> Result<Times> {
        let saved = self.db.query_row(
            "SELECT running_ms, proven_ms, trusted_ms, leapt_ms, corrections FROM clock
             WHERE min(running_ms, proven_ms, trusted_ms, leapt_ms) >= 0
             AND max(running_ms, proven_ms, trusted_ms, leapt_ms) < 1 << 60",
            [],
            |row| {
                let (running_ms, proven_ms, trusted_ms, leapt_ms) = row.try_into()?;
                Ok(Times {
                    running_ms,
                    proven_ms,
                    trusted_ms,
                    leapt_ms,
                    corrections: row::json(row, 4),
                })
            },
        );
        if let Some(times) = saved.optional()? {
            return Ok(times);
        }
        let last_ms: Option<i64> = self.db.query_row(
            "SELECT max(last_ms) FROM (SELECT last_contact_ms AS last_ms FROM gateways UNION ALL
             SELECT received_ms FROM readings WHERE id = (SELECT max(id) FROM readings))",
            [],
            |row| row.get(0),
        )?;
        let times = Times::starting_at(last_ms.unwrap_or(system_ms).min(system_ms).max(0));
        self.save_times(&times).map(|()| times)
    }

    pub fn save_times(&self, times: &Times) -> Result<()> {
        let Times { running_ms, proven_ms, trusted_ms, leapt_ms, corrections } = times;
        self.db.execute(
            "REPLACE INTO clock VALUES (1, ?, ?, ?, ?, ?)",
            params![
                running_ms,
                proven_ms,
                trusted_ms,
                leapt_ms,
                serde_json::to_string(corrections)?
            ],
        )?;
        Ok(())
    }
}
