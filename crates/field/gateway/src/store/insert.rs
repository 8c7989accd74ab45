//! Stores a reading that has arrived.

use anyhow::Result;
use pqiot_protocol::{Compact, Id};
use pqiot_radio::frame::Report;
use rusqlite::{params, Connection, OptionalExtension, TransactionBehavior::Immediate};

use super::open::Store;
use crate::clock::Now;

/// No boot has this id, so a reading of it never gets a time.
const NO_BOOT: i64 = 0;

pub struct Arrival<'a> {
    pub node: &'a str,
    pub id: Id,
    pub report: Report,
    pub rssi_dbm: i16,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Stored,
    /// A retransmission of the node's newest reading.
    Repeat,
    /// A reading older than the node's newest. A node never resends those, so it is a recording.
    Replay,
}

impl Store {
    /// Stores the reading and the replay state in one transaction. `arrived` is when its frame
    /// came. If that is unknown, the reading has no time.
    pub fn insert(&mut self, arrival: &Arrival, arrived: Option<Now>) -> Result<Verdict> {
        let Arrival { node, id, report, rssi_dbm } = *arrival;
        let key_id = id.key_id as i64;
        let tx = self.db.transaction_with_behavior(Immediate)?;
        let newest: Option<(u32, u32)> = tx
            .prepare_cached("SELECT epoch, sequence FROM senders WHERE key_id = ?")?
            .query_row([key_id], |row| row.try_into())
            .optional()?;
        let (missed, restarts) = match newest {
            None => (0, 0),
            Some(newest) if (id.epoch, id.sequence) == newest => return Ok(Verdict::Repeat),
            Some(newest) if (id.epoch, id.sequence) < newest => return Ok(Verdict::Replay),
            Some((epoch, sequence)) if epoch == id.epoch => (id.sequence - sequence - 1, 0),
            Some(_) => (id.sequence, 1),
        };

        let age_ms = i64::from(report.age_ms);
        let (boot, time_ms) = match arrived {
            Some(Now { uptime_ms, booted_unix_ms: Some(ms) }) => (None, ms + uptime_ms - age_ms),
            Some(Now { uptime_ms, booted_unix_ms: None }) => (Some(self.boot), uptime_ms - age_ms),
            None => (Some(NO_BOOT), 0),
        };
        let row = newest_row(&tx)? + 1;
        let sender: i64 = tx
            .prepare_cached(
                "INSERT INTO senders VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, 1, 0, 0)
                 ON CONFLICT DO UPDATE SET name = ?2, epoch = ?3, sequence = ?4, newest = ?5,
                     interval_s = ?6, received = received + 1, missed = missed + ?7,
                     restarts = restarts + ?8
                 RETURNING id",
            )?
            .query_row(
                params![
                    key_id,
                    node,
                    id.epoch,
                    id.sequence,
                    row,
                    report.interval_s,
                    missed,
                    restarts
                ],
                |row| row.get(0),
            )?;
        let Compact([temperature, humidity, fault, supply_mv, rssi_dbm]) =
            Compact::from_report(&report, rssi_dbm);
        tx.prepare_cached("INSERT INTO readings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?
            .execute(params![
                row,
                sender,
                id.epoch,
                id.sequence,
                boot,
                time_ms,
                temperature,
                humidity,
                fault,
                supply_mv,
                rssi_dbm,
            ])?;

        let beyond = row - i64::from(self.config.capacity);
        tx.prepare_cached(
            "UPDATE queue SET dropped = dropped + ?1 - done, done = ?1 WHERE done < ?1",
        )?
        .execute([beyond])?;
        tx.prepare_cached("DELETE FROM readings WHERE id <= ?")?.execute([beyond])?;
        tx.commit()?;
        Ok(Verdict::Stored)
    }
}

fn newest_row(db: &Connection) -> rusqlite::Result<i64> {
    db.query_row("SELECT coalesce(max(id), 0) FROM readings", [], |row| row.get(0))
}
