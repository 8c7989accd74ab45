//! Opens the queue, and records the boots in which it was used.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{bail, Context, Result};
use log::warn;
use rusqlite::{params, Connection, TransactionBehavior::Immediate};

use super::{
    census::Census,
    config::{Config, Destination},
    file,
    reserve::Reserve,
    retention::Retention,
};
use crate::clock::{max_drift_ms, Now};

/// The version that schema.sql sets.
const VERSION: i64 = 2;
/// No reading is of this boot.
const READERS_BOOT: i64 = i64::MIN;

pub struct Store {
    pub(super) db: Connection,
    pub(super) config: Config,
    pub(super) boot: i64,
    /// Only the connection that inserts uses it. Without the reserve, the file must not grow.
    pub(super) reserve: Reserve,
    censuses: Arc<Mutex<Censuses>>,
    /// The value for `Clock::initial_boot_ms`.
    pub initial_boot_ms: i64,
}

/// All connections share them, so that a long queue is read once.
pub(super) struct Censuses {
    pub readings: Census,
    pub set_aside: Census,
    pub with_list: Census,
}

impl Store {
    /// Opens or creates the queue. This connection's commits are on the disk when they return.
    pub fn open(config: Config, apparent_boot_ms: i64) -> Result<Self> {
        let path = &config.path;
        let open = || -> Result<_> {
            // On a full disk, the log needs its room.
            Reserve::beside(path).release()?;
            let db = file::connect(path, "FULL")?;
            check_version(&db)?;
            file::convert_pages(db, path)?;

            let mut db = file::connect(path, "FULL")?;
            let tx = db.transaction_with_behavior(Immediate)?;
            if !check_version(&tx)? {
                tx.execute_batch(include_str!("schema.sql"))?;
            }
            tx.execute_batch(include_str!("additions.sql"))?;
            Retention::new(&tx, &config)?.remove_orphans()?;
            tx.execute_batch(match config.destination {
                Destination::LocalBroker => {
                    "DELETE FROM local_readings; INSERT INTO local_readings VALUES (NULL)"
                }
                Destination::Broker | Destination::Collector => {
                    "UPDATE local_readings SET through = coalesce((SELECT max(id) FROM readings), 0)
                     WHERE through IS NULL"
                }
            })?;
            // Always a write: its sync also covers what a killed gateway wrote and never synced,
            // which may now be acknowledged as a repeat.
            let (boot, initial_boot_ms) = tx.query_row(
                "INSERT INTO boots VALUES (NULL, ?, ?, NULL, 1)
                 ON CONFLICT DO UPDATE SET starts = starts + 1 RETURNING id, first_claim_ms",
                params![config.boot_id, apparent_boot_ms],
                |row| row.try_into(),
            )?;
            tx.commit()?;
            if let Err(error) = file::extend_log(&mut db, path) {
                warn!("cannot extend the queue's log, so the card wears more at first: {error:#}");
            }
            let mut store = Self { boot, initial_boot_ms, ..Self::for_reading(db, config.clone()) };
            store.reserve.try_to_take()?;
            Ok(store)
        };
        open().with_context(|| format!("cannot open the queue {}", path.display()))
    }

    /// Opens a connection for another thread. A power cut may undo its last commits, which only
    /// causes duplicates.
    pub fn connect_again(&self) -> Result<Self> {
        Ok(Self {
            db: file::connect(&self.config.path, "NORMAL")?,
            config: self.config.clone(),
            reserve: Reserve::beside(&self.config.path),
            censuses: self.censuses.clone(),
            ..*self
        })
    }

    pub(super) fn for_reading(db: Connection, config: Config) -> Self {
        let censuses = Arc::new(Mutex::new(Censuses {
            readings: Census::of("readings"),
            set_aside: Census::of(
                "(SELECT reading AS id FROM set_aside CROSS JOIN readings r ON r.id = reading)",
            ),
            with_list: Census::of(
                "(SELECT reading AS id FROM reading_values CROSS JOIN readings r ON r.id = reading
                  WHERE reading NOT IN (SELECT reading FROM set_aside))",
            ),
        }));
        let reserve = Reserve::beside(&config.path);
        Self { db, config, boot: READERS_BOOT, reserve, censuses, initial_boot_ms: 0 }
    }

    pub(super) fn censuses(&self) -> MutexGuard<Censuses> {
        self.censuses.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Dates the readings that came while this boot's clock was not set, or takes that date back.
    /// Drift moves no date, since a collector knows a reading under another name by its date.
    pub fn save_boot_time(&self, now: Now) -> Result<()> {
        self.db.execute(
            "UPDATE boots SET began_ms = ?1 WHERE id = ?2 AND began_ms IS NOT ?1
             AND coalesce(began_ms NOT BETWEEN ?1 - ?3 AND ?1 + ?3, true)",
            params![now.booted_unix_ms, self.boot, max_drift_ms(now.uptime_ms)],
        )?;
        Ok(())
    }
}

/// Returns false for a new file, which has no version yet.
pub(super) fn check_version(db: &Connection) -> Result<bool> {
    match db.pragma_query_value(None, "user_version", |row| row.get(0))? {
        0 => Ok(false),
        VERSION => Ok(true),
        version => bail!("it has version {version}, and this pqiot reads only {VERSION}"),
    }
}
