//! Adds what the gateways send.

use std::collections::HashMap;

use anyhow::Result;
use pqiot_delivery::History;
use pqiot_protocol::{Compact, Reading, Time};
use rusqlite::{params, OptionalExtension, TransactionBehavior::Immediate};
use serde_json::Value;

use super::{
    quota::{self, Quota, Verdict},
    renames,
    row::{self, READINGS},
    salvage::{delete_unnamed, UNKNOWN},
    write::Store,
};

/// Its content is on the disk when `commit` returns.
pub struct Transaction<'a> {
    tx: rusqlite::Transaction<'a>,
    now_ms: i64,
    quotas: HashMap<String, Quota>,
}

impl Store {
    pub fn begin(&mut self, now_ms: i64) -> Result<Transaction> {
        let tx = self.db.transaction_with_behavior(Immediate)?;
        Ok(Transaction { tx, now_ms, quotas: HashMap::new() })
    }
}

impl Transaction<'_> {
    /// Unless the reading is refused, the database then holds it once, and whole.
    pub fn add_reading(&mut self, reading: &Reading) -> Result<Verdict> {
        let Reading { gateway, id, values, .. } = reading;
        let (compact, is_exact) = Compact::nearest(values);
        let series = self.find_series(reading)?;
        // Nearly every reading is new, and brings no new name.
        if let Some(series) = series.filter(|_| is_exact) {
            if self.write_row(Presence::Absent, series, reading, compact)? {
                return Ok(Ok(()));
            }
        }
        let stored = series.map(|series| self.find_reading(series, reading)).transpose()?;
        let stored = stored.unwrap_or(Presence::Absent);
        if stored == Presence::Whole || (stored == Presence::Compact && is_exact) {
            return Ok(Ok(()));
        }

        if !self.quotas.contains_key(gateway) {
            self.quotas.insert(gateway.clone(), Quota::default());
        }
        let quota = self.quotas.get_mut(gateway).expect("it was just added");
        let mut verdict = Ok(());
        if series.is_none() {
            verdict = quota.add_key(&self.tx, reading)?;
        }
        if verdict.is_ok() && !is_exact {
            verdict = quota.add_value_names(&self.tx, reading, self.now_ms)?;
        }
        if verdict.is_err() {
            return Ok(verdict);
        }

        let series = series.map_or_else(|| self.add_series(reading), Ok)?;
        self.write_row(stored, series, reading, compact)?;
        if !is_exact {
            self.tx
                .prepare_cached("REPLACE INTO reading_values VALUES (?, ?, ?, ?)")?
                .execute(params![series, id.epoch, id.sequence, serde_json::to_string(values)?])?;
        } else if stored == Presence::Impossible {
            self.tx.execute(
                "DELETE FROM reading_values WHERE series = ? AND epoch = ? AND sequence = ?",
                params![series, id.epoch, id.sequence],
            )?;
        }
        Ok(Ok(()))
    }

    /// Returns false if the row was taken to be absent, and is there.
    fn write_row(
        &self,
        stored: Presence,
        series: i64,
        Reading { id, time, .. }: &Reading,
        Compact([temperature, humidity, fault, supply_mv, rssi_dbm]): Compact,
    ) -> Result<bool> {
        let (time_ms, age_ms) = match *time {
            Time::At { unix_ms } => (Some(unix_ms), None),
            Time::Ago { ms } => (None, Some(ms)),
            Time::Unknown => (None, None),
        };
        // A row that is made whole keeps its times, and one that was impossible only its place.
        let write = match stored {
            Presence::Absent => {
                "INSERT INTO readings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
            }
            Presence::Impossible => {
                "UPDATE readings SET (received_ms, time_ms, age_ms) = (?4, ?5, ?6),
                 (temperature, humidity, fault, supply_mv, rssi_dbm) = (?7, ?8, ?9, ?10, ?11)
                 WHERE series = ?1 AND epoch = ?2 AND sequence = ?3"
            }
            Presence::Compact | Presence::Whole => {
                "UPDATE readings
                 SET (temperature, humidity, fault, supply_mv, rssi_dbm) = (?7, ?8, ?9, ?10, ?11)
                 WHERE series = ?1 AND epoch = ?2 AND sequence = ?3"
            }
        };
        let written = self.tx.prepare_cached(write)?.execute(params![
            series,
            id.epoch,
            id.sequence,
            self.now_ms,
            time_ms,
            age_ms,
            temperature,
            humidity,
            fault,
            supply_mv,
            rssi_dbm,
        ])?;
        Ok(written > 0)
    }

    /// Returns true if retention has deleted the reading, here or in a database that this one
    /// replaces. That one is taken to have deleted what was measured before `cutoff_ms`.
    pub fn has_expired(&self, reading: &Reading, cutoff_ms: Option<i64>) -> Result<bool> {
        let time_ms = match reading.time {
            Time::At { unix_ms } => Some(unix_ms),
            _ => None,
        };
        // Release 0.1.0 never stored any other, so its absence shows nothing.
        let was_storable = Compact::has_all_required(&reading.values);
        let is_old = was_storable && time_ms.zip(cutoff_ms).is_some_and(|(at, cutoff)| at < cutoff);
        let Some(series) = self.find_series(reading)? else { return Ok(is_old) };
        let mut is_covered = self.tx.prepare_cached(
            "SELECT 1 FROM expired WHERE series = ? AND (epoch, sequence) >= (?, ?)
             AND (? OR NOT is_inferred) AND (before_ms IS NULL OR ? < before_ms)",
        )?;
        let key = params![series, reading.id.epoch, reading.id.sequence, was_storable, time_ms];
        Ok((is_old || is_covered.exists(key)?)
            && self.find_reading(series, reading)? == Presence::Absent)
    }

    /// Returns true if the very same reading is stored from before its gateway or node was renamed.
    pub fn has_under_another_name(&self, reading: &Reading) -> Result<bool> {
        Ok(renames::find_under_another_name(&self.tx, reading)?.is_some())
    }

    /// Deletes the copy of a stored reading that a salvage has left without its names.
    pub fn delete_unnamed_copy(
        &self,
        Reading { gateway, id, time, values, .. }: &Reading,
    ) -> Result<()> {
        let (Compact([temperature, humidity, fault, supply_mv, rssi_dbm]), _) =
            Compact::nearest(values);
        match time {
            Time::At { unix_ms } if gateway != UNKNOWN => delete_unnamed(
                &self.tx,
                params![
                    id.epoch,
                    id.sequence,
                    unix_ms,
                    temperature,
                    humidity,
                    fault,
                    supply_mv,
                    rssi_dbm
                ],
            ),
            _ => Ok(()),
        }
    }

    fn find_series(&self, Reading { gateway, node, id, .. }: &Reading) -> Result<Option<i64>> {
        let find = "SELECT id FROM series WHERE gateway = ? AND node = ? AND key_id = ?";
        let key = params![gateway, node, id.key_id as i64];
        Ok(self.tx.prepare_cached(find)?.query_row(key, |row| row.get(0)).optional()?)
    }

    fn add_series(&self, Reading { gateway, node, id, .. }: &Reading) -> Result<i64> {
        let mut add = self.tx.prepare_cached("INSERT INTO series VALUES (NULL, ?, ?, ?)")?;
        Ok(add.insert(params![gateway, node, id.key_id as i64])?)
    }

    fn find_reading(&self, series: i64, Reading { id, .. }: &Reading) -> Result<Presence> {
        let mut find = self.tx.prepare_cached(&format!(
            "{READINGS} WHERE r.series = ? AND r.epoch = ? AND r.sequence = ?"
        ))?;
        let mut rows = find.query(params![series, id.epoch, id.sequence])?;
        Ok(match rows.next()? {
            None => Presence::Absent,
            Some(found) if row::decode(found).is_err() => Presence::Impossible,
            Some(found) if row::has_list(found) => Presence::Whole,
            Some(_) => Presence::Compact,
        })
    }

    pub fn add_benchmark(&self, gateway: &str, id: &str, message: &str) -> Result<Verdict> {
        let mut find = self.tx.prepare("SELECT 1 FROM benchmarks WHERE gateway = ? AND id = ?")?;
        if find.exists([gateway, id])? {
            return Ok(Ok(()));
        }
        let verdict = quota::check_benchmarks(&self.tx, gateway)?;
        if verdict.is_ok() {
            let add = "INSERT INTO benchmarks VALUES (?, ?, ?, ?)";
            self.tx.execute(add, params![gateway, id, self.now_ms, message])?;
        }
        Ok(verdict)
    }

    /// Returns null if the gateway has none.
    pub fn status(&self, gateway: &str) -> Result<Value> {
        super::read::stored_status(&self.tx, gateway)
    }

    pub fn set_status(&self, gateway: &str, status: &str) -> Result<()> {
        let set =
            "INSERT INTO gateways VALUES (?1, NULL, ?2) ON CONFLICT DO UPDATE SET status = ?2";
        self.tx.prepare_cached(set)?.execute([gateway, status])?;
        Ok(())
    }

    pub fn record_contact(&self, gateway: &str) -> Result<()> {
        let set = "INSERT INTO gateways VALUES (?1, ?2, NULL) ON CONFLICT DO UPDATE SET last_contact_ms = ?2";
        self.tx.prepare_cached(set)?.execute(params![gateway, self.now_ms])?;
        Ok(())
    }

    /// A history that cannot be read counts as empty, so the gateway sends all that it holds.
    pub fn history(&self, gateway: &str) -> Result<History> {
        let mut find = self.tx.prepare_cached("SELECT marks FROM histories WHERE gateway = ?")?;
        let marks = find.query_row([gateway], |row| Ok(row::json(row, 0))).optional()?;
        Ok(History(marks.unwrap_or_default()))
    }

    pub fn set_history(&self, gateway: &str, History(marks): &History) -> Result<()> {
        let mut set = self.tx.prepare_cached("REPLACE INTO histories VALUES (?, ?)")?;
        set.execute([gateway, &serde_json::to_string(marks)?])?;
        Ok(())
    }

    /// Records whether this transaction's time is in doubt, and if so, the running time.
    pub fn set_doubt(&self, running_ms: Option<i64>) -> Result<()> {
        match running_ms {
            Some(running_ms) => self
                .tx
                .prepare_cached("REPLACE INTO doubted_times VALUES (?, ?)")?
                .execute([self.now_ms, running_ms])?,
            None => self
                .tx
                .prepare_cached("DELETE FROM doubted_times WHERE received_ms = ?")?
                .execute([self.now_ms])?,
        };
        Ok(())
    }

    pub fn commit(self) -> Result<()> {
        Ok(self.tx.commit()?)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Presence {
    Absent,
    Impossible,
    /// It has a row, and no list of values. Release 0.1.0 may have dropped some.
    Compact,
    Whole,
}
