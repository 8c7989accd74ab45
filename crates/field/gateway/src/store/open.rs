//! Opens the queue, and records the boots in which it was used.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{bail, Context, Result};
use rusqlite::{params, Connection, TransactionBehavior::Immediate};

use crate::clock::Now;

/// The version that schema.sql sets.
const VERSION: i64 = 2;

#[derive(Clone)]
pub struct Config {
    pub path: PathBuf,
    pub gateway: String,
    pub capacity: u32,
    pub boot_id: String,
}

pub struct Store {
    pub(super) db: Connection,
    pub(super) config: Config,
    pub(super) boot: i64,
    /// The value for `Clock::initial_boot_ms`.
    pub initial_boot_ms: i64,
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

    /// Dates the readings that came while this boot's clock was not set, or takes that date back.
    pub fn save_boot_time(&self, now: Now) -> Result<()> {
        self.db.execute(
            "UPDATE boots SET began_ms = ?1 WHERE id = ?2 AND began_ms IS NOT ?1",
            params![now.booted_unix_ms, self.boot],
        )?;
        Ok(())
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
