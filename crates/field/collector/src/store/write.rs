//! Opens the database.

use std::{path::Path, time::Duration};

use anyhow::{bail, Context, Result};
use pqiot_database::has_table;
use rusqlite::{Connection, OpenFlags, TransactionBehavior::Immediate};

const APPLICATION_ID: u32 = 0x7071_6963;

pub struct Store {
    pub(super) db: Connection,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || -> Result<Self> {
            let mut store = Self::connect(path, OpenFlags::default())?;
            if !store.is_new()? {
                store.check_version()?;
            }
            store.db.pragma_update(None, "journal_mode", "WAL")?;
            store.db.pragma_update(None, "journal_size_limit", 16 << 20)?;
            store.db.pragma_update(None, "synchronous", "FULL")?;
            let is_new = store.is_new()?;
            let tx = store.db.transaction_with_behavior(Immediate)?;
            // Always a write: its sync also covers what a killed collector wrote and never synced,
            // which may now be confirmed as a repeat.
            tx.execute_batch(if is_new {
                include_str!("schema.sql")
            } else {
                "PRAGMA user_version = 1"
            })?;
            let knows_expired = has_table(&tx, "expired")?;
            tx.execute_batch(include_str!("additions.sql"))?;
            if !knows_expired {
                tx.execute_batch(include_str!("infer_expired.sql"))?;
            }
            tx.commit()?;
            store.db.set_prepared_statement_cache_capacity(32);
            Ok(store)
        };
        open().with_context(|| format!("cannot open the database {}", path.display()))
    }

    /// Opens the database read-only, whether or not a collector is running.
    pub fn open_to_read(path: &Path) -> Result<Self> {
        let store = Self::connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY);
        let store = store.and_then(|store| {
            store.check_version()?;
            // No collector since release 0.1.0 has run on this file.
            if !has_table(&store.db, "reading_values")? {
                store.db.execute_batch(
                    "CREATE TEMP TABLE reading_values (series, epoch, sequence, list,
                     PRIMARY KEY (series, epoch, sequence))",
                )?;
            }
            Ok(store)
        });
        store.with_context(|| format!("cannot read the database {}", path.display()))
    }

    fn connect(path: &Path, flags: OpenFlags) -> Result<Self> {
        let db = Connection::open_with_flags(path, flags - OpenFlags::SQLITE_OPEN_URI)?;
        db.busy_timeout(Duration::from_secs(30))?;
        db.pragma_update(None, "temp_store", "MEMORY")?;
        Ok(Self { db })
    }

    fn is_new(&self) -> Result<bool> {
        Ok(!self.db.prepare("SELECT 1 FROM sqlite_schema")?.exists([])?)
    }

    fn check_version(&self) -> Result<()> {
        let pragma = |name| self.db.pragma_query_value(None, name, |row| row.get::<_, u32>(0));
        match (pragma("application_id")?, pragma("user_version")?) {
            (APPLICATION_ID, 1) => Ok(()),
            (APPLICATION_ID, version) => {
                bail!("it has version {version}, and this pqiot reads only 1")
            }
            _ => bail!("it is not a collector's"),
        }
    }

    /// Runs `sql` as it is.
    #[cfg(test)]
    pub fn execute(&self, sql: &str) {
        self.db.execute_batch(sql).unwrap();
    }
}
