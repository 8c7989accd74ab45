//! The queue and the replay state, in SQLite. Each thread has a connection of its own.

#[cfg(test)]
mod tests;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{bail, Context, Result};
use pqiot_delivery::{Changes, Checkpoint, Checkpoints, Loaded, Progress, Selection};
use pqiot_protocol::{Compact, Id, Mark, Reading, Time};
use pqiot_radio::frame::Report;
use rusqlite::{
    params, Connection, OptionalExtension, Params, Row, TransactionBehavior::Immediate,
};

use crate::{
    clock::Now,
    status::{NodeCounts, Queue},
};

/// The version that schema.sql sets.
const VERSION: i64 = 2;
/// No boot has this id, so a reading of it never gets a time.
const NO_BOOT: i64 = 0;

#[derive(Clone)]
pub struct Config {
    pub path: PathBuf,
    pub gateway: String,
    pub capacity: u32,
    pub boot_id: String,
}

pub struct Store {
    db: Connection,
    config: Config,
    boot: i64,
    /// The value for `Clock::initial_boot_ms`.
    pub initial_boot_ms: i64,
}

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
    /// Opens or creates the queue. This connection's commits are on the disk when they return.
    pub fn open(config: Config, apparent_boot_ms: i64) -> Result<Self> {
        let open = || -> Result<_> {
            let mut db = connect(&config.path, "FULL")?;
            let tx = db.transaction_with_behavior(Immediate)?;
            let version: i64 = tx.pragma_query_value(None, "user_version", |row| row.get(0))?;
            match version {
                0 => tx.execute_batch(include_str!("schema.sql"))?,
                VERSION => {}
                _ => bail!("it has version {version}, and this pqiot reads only {VERSION}"),
            }
            tx.execute_batch(include_str!("additions.sql"))?;
            // Always a write: its sync also covers what a killed gateway wrote and never synced,
            // which may now be acknowledged as a repeat.
            let boot = tx.query_row(
                "INSERT INTO boots VALUES (NULL, ?, ?, NULL, 1)
                 ON CONFLICT DO UPDATE SET starts = starts + 1 RETURNING id, first_claim_ms",
                params![config.boot_id, apparent_boot_ms],
                |row| row.try_into(),
            )?;
            tx.commit()?;
            Ok((db, boot))
        };
        let (db, (boot, initial_boot_ms)) =
            open().with_context(|| format!("cannot open the queue {}", config.path.display()))?;
        Ok(Self { db, config, boot, initial_boot_ms })
    }

    /// Opens a connection for another thread. A power cut may undo its last commits, which only
    /// causes duplicates.
    pub fn connect_again(&self) -> Result<Self> {
        Ok(Self { db: connect(&self.config.path, "NORMAL")?, config: self.config.clone(), ..*self })
    }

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

    /// Dates the readings that came while this boot's clock was not set, or takes that date back.
    pub fn save_boot_time(&self, now: Now) -> Result<()> {
        self.db.execute(
            "UPDATE boots SET began_ms = ?1 WHERE id = ?2 AND began_ms IS NOT ?1",
            params![now.booted_unix_ms, self.boot],
        )?;
        Ok(())
    }

    pub fn progress(&self) -> Result<Progress> {
        let (done, published) =
            self.db.query_row("SELECT done, published FROM queue", [], |row| row.try_into())?;
        let mut query =
            self.db.prepare("SELECT run, commits, position FROM checkpoints ORDER BY id")?;
        let checkpoints = query.query_map([], |row| {
            let (run, commits, position) = row.try_into()?;
            Ok(Checkpoint { mark: Mark { run, commits }, position })
        });
        let checkpoints = Checkpoints(checkpoints?.collect::<Result<_, _>>()?);
        Ok(Progress { done, published, checkpoints })
    }

    pub fn save(&mut self, Changes { progress, set_aside, recovered }: &Changes) -> Result<()> {
        let tx = self.db.transaction_with_behavior(Immediate)?;
        // A full queue may have dropped readings, and so moved `done`, meanwhile.
        tx.prepare_cached("UPDATE queue SET done = max(done, ?), published = max(published, ?)")?
            .execute([progress.done, progress.published])?;
        tx.prepare_cached("DELETE FROM checkpoints")?.execute([])?;
        for Checkpoint { mark, position } in &progress.checkpoints.0 {
            tx.prepare_cached("INSERT INTO checkpoints VALUES (NULL, ?, ?, ?)")?
                .execute(params![mark.run, mark.commits, position])?;
        }
        for (position, reason) in set_aside {
            tx.prepare_cached("REPLACE INTO set_aside VALUES (?, ?)")?
                .execute(params![position, reason])?;
        }
        for position in recovered {
            tx.prepare_cached("DELETE FROM set_aside WHERE reading = ?")?.execute([position])?;
        }
        Ok(tx.commit()?)
    }

    pub fn load(&self, selection: &Selection, now: Now) -> Result<Vec<Loaded>> {
        match selection {
            Selection::Range { after, through, limit } => self.select(
                "r.id > ? AND r.id <= ? ORDER BY r.id LIMIT ?",
                params![after, through, limit],
                now,
            ),
            Selection::Positions(positions) => {
                let each =
                    positions.iter().map(|position| self.select("r.id = ?", [position], now));
                Ok(each.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
            }
            Selection::SetAside { after, limit } => self.select(
                "r.id IN (SELECT reading FROM set_aside JOIN readings ON id = reading
                     WHERE reading > ? ORDER BY reading LIMIT ?) ORDER BY r.id",
                params![after, limit],
                now,
            ),
        }
    }

    /// Returns the newest readings, published or not, newest first.
    pub fn recent(&self, limit: usize, now: Now) -> Result<Vec<Reading>> {
        let found = self.select("true ORDER BY r.id DESC LIMIT ?", [limit], now)?;
        Ok(found.into_iter().filter_map(|row| row.reading.ok()).collect())
    }

    pub fn queue(&self) -> Result<Queue> {
        let (waiting, dropped) = self.db.query_row(
            "SELECT (SELECT coalesce(max(id), 0) FROM readings) - done, dropped FROM queue",
            [],
            |row| row.try_into(),
        )?;
        Ok(Queue { waiting, capacity: self.config.capacity, dropped })
    }

    /// Returns the counts for this key, and its newest reading if that is still stored.
    pub fn sender(&self, key_id: u64, now: Now) -> Result<(NodeCounts, Option<Reading>)> {
        let known: Option<(i64, _, _, _, _)> = self
            .db
            .prepare_cached("SELECT newest, interval_s, received, missed, restarts FROM senders WHERE key_id = ?")?
            .query_row([key_id as i64], |row| row.try_into())
            .optional()?;
        let Some((newest, interval_s, received, missed, restarts)) = known else {
            return Ok(Default::default());
        };
        let reading =
            self.select("r.id = ?", [newest], now)?.pop().and_then(|row| row.reading.ok());
        Ok((NodeCounts { interval_s, received, missed, restarts }, reading))
    }

    pub fn announced(&self) -> Result<Vec<String>> {
        let mut query = self.db.prepare("SELECT topic FROM announced")?;
        let topics = query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>();
        Ok(topics?)
    }

    pub fn set_announced(&self, topic: &str, announced: bool) -> Result<()> {
        let change = match announced {
            true => "INSERT OR IGNORE INTO announced VALUES (?)",
            false => "DELETE FROM announced WHERE topic = ?",
        };
        self.db.execute(change, [topic])?;
        Ok(())
    }

    pub fn is_delivered(&self, broker: &str, run: &str) -> Result<bool> {
        Ok(self
            .db
            .prepare("SELECT 1 FROM delivered WHERE broker = ? AND run = ?")?
            .exists([broker, run])?)
    }

    pub fn set_delivered(&self, broker: &str, run: &str) -> Result<()> {
        self.db.execute("INSERT OR IGNORE INTO delivered VALUES (?, ?)", [broker, run])?;
        Ok(())
    }

    pub fn forget_delivered(&self, broker: &str) -> Result<()> {
        self.db.execute("DELETE FROM delivered WHERE broker = ?", [broker])?;
        Ok(())
    }

    fn select(&self, clause: &str, values: impl Params, now: Now) -> Result<Vec<Loaded>> {
        let mut query = self.db.prepare_cached(&format!(
            "SELECT r.id, boot, time_ms, began_ms, name, key_id, r.epoch, r.sequence, list, {}
             FROM readings r LEFT JOIN senders s ON s.id = r.sender LEFT JOIN boots b ON b.id = r.boot
             LEFT JOIN reading_values v ON v.reading = r.id WHERE {clause}",
            Compact::COLUMNS
        ))?;
        let found = query.query_map(values, |row| {
            let reading = self.reading(row, now).map_err(|error| format!("{error:#}"));
            Ok(Loaded { position: row.get(0)?, reading })
        });
        let readings = found?.collect::<Result<_, _>>();
        Ok(readings?)
    }

    /// Reads the columns of `select` by index, since a lookup by name is repeated for every row.
    fn reading(&self, row: &Row, now: Now) -> Result<Reading> {
        let (boot, ms): (Option<i64>, i64) = (row.get(1)?, row.get(2)?);
        let is_this_boot = boot == Some(self.boot);
        let began_ms = row.get::<_, Option<i64>>(3)?;
        let time = match (boot, began_ms.or(now.booted_unix_ms.filter(|_| is_this_boot))) {
            (None, _) => Time::At { unix_ms: ms },
            (_, Some(began_ms)) => Time::At { unix_ms: began_ms.saturating_add(ms) },
            _ if is_this_boot => Time::Ago { ms: now.uptime_ms.saturating_sub(ms).max(0) },
            _ => Time::Unknown,
        };
        let values = match row.get::<_, Option<String>>(8)? {
            Some(list) => serde_json::from_str(&list).context("it has no valid list of values")?,
            None => Compact([row.get(9)?, row.get(10)?, row.get(11)?, row.get(12)?, row.get(13)?])
                .values()?,
        };
        let node = row.get::<_, Option<String>>(4)?.context("its node is unknown")?;
        let id =
            Id { key_id: row.get::<_, i64>(5)? as u64, epoch: row.get(6)?, sequence: row.get(7)? };
        let reading = Reading { gateway: self.config.gateway.clone(), node, id, time, values };
        reading.check().map(|()| reading)
    }
}

fn connect(path: &Path, synchronous: &str) -> Result<Connection> {
    let db = Connection::open(path)?;
    db.busy_timeout(Duration::from_secs(30))?;
    db.pragma_update(None, "journal_mode", "WAL")?;
    db.pragma_update(None, "journal_size_limit", 8 << 20)?;
    db.pragma_update(None, "synchronous", synchronous)?;
    // In KiB. The queue is used only at its ends.
    db.pragma_update(None, "cache_size", -128)?;
    db.pragma_update(None, "temp_store", "MEMORY")?;
    Ok(db)
}

fn newest_row(db: &Connection) -> rusqlite::Result<i64> {
    db.query_row("SELECT coalesce(max(id), 0) FROM readings", [], |row| row.get(0))
}
