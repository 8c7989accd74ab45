//! Opens the database, and writes to it.

use std::{path::Path, time::Duration};

use anyhow::{bail, Context, Result};
use pqiot_protocol::{Compact, Reading, Time};
use rusqlite::{
    params, Connection, OpenFlags, OptionalExtension, Transaction, TransactionBehavior::Immediate,
};

const APPLICATION_ID: u32 = 0x7071_6963;

pub struct Store {
    pub(super) db: Connection,
}

/// One transaction. Its content is on the disk when `commit` returns.
pub struct Batch<'a> {
    tx: Transaction<'a>,
    now_ms: i64,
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
            tx.commit()?;
            Ok(store)
        };
        open().with_context(|| format!("cannot open the database {}", path.display()))
    }

    /// Returns an empty placeholder, for use while the file is replaced.
    pub fn in_memory() -> Result<Self> {
        Ok(Self { db: Connection::open_in_memory()? })
    }

    /// Opens the database read-only, whether or not a collector is running.
    pub fn open_to_read(path: &Path) -> Result<Self> {
        let store = Self::connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY);
        let store = store.and_then(|store| store.check_version().map(|()| store));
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

    pub fn begin(&mut self, now_ms: i64) -> Result<Batch> {
        Ok(Batch { tx: self.db.transaction_with_behavior(Immediate)?, now_ms })
    }

    /// Deletes some of the readings received before `before_ms`, and returns how many. It looks at
    /// only the oldest, so that it is quick and needs no index.
    pub fn delete_expired(&self, before_ms: i64) -> Result<usize> {
        let oldest = "SELECT id FROM readings ORDER BY id LIMIT 10000";
        let delete = format!("DELETE FROM readings WHERE id IN ({oldest}) AND received_ms < ?");
        Ok(self.db.execute(&delete, [before_ms])?)
    }
}

impl Batch<'_> {
    /// Adds the reading, unless it is stored already.
    pub fn add_reading(&self, reading: &Reading) -> Result<()> {
        let Reading { gateway, node, id, time, values } = reading;
        let (Compact([temperature, humidity, fault, supply_mv, rssi_dbm]), _) =
            Compact::nearest(values);
        let key = params![gateway, node, id.key_id as i64];
        let find = "SELECT id FROM series WHERE gateway = ? AND node = ? AND key_id = ?";
        let series: i64 =
            match self.tx.prepare_cached(find)?.query_row(key, |row| row.get(0)).optional()? {
                Some(known) => known,
                None => self
                    .tx
                    .prepare_cached("INSERT INTO series VALUES (NULL, ?, ?, ?)")?
                    .insert(key)?,
            };
        let (time_ms, age_ms) = match *time {
            Time::At { unix_ms } => (Some(unix_ms), None),
            Time::Ago { ms } => (None, Some(ms)),
            Time::Unknown => (None, None),
        };
        let add = "INSERT INTO readings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
        self.tx.prepare_cached(add)?.execute(params![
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
        Ok(())
    }

    pub fn add_benchmark(&self, gateway: &str, id: &str, message: &str) -> Result<()> {
        let add = "INSERT INTO benchmarks VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING";
        self.tx.execute(add, params![gateway, id, self.now_ms, message])?;
        Ok(())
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

    pub fn commit(self) -> Result<()> {
        Ok(self.tx.commit()?)
    }
}
