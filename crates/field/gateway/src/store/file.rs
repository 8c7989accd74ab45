//! Sets SQLite up so that a reading costs the card few bytes.
//!
//! A reading changes two pages, which are appended to the write-ahead log and synced. That writes
//! one or two blocks, if the pages are small and the log's blocks exist already. A log that grows
//! makes the file system commit its journal as well, which is five blocks or more.

use std::{fs::OpenOptions, io::Write, path::Path, time::Duration};

use anyhow::{ensure, Result};
use log::{info, warn};
use pqiot_database::{content_bytes, is_damage, with_suffix, Space};
use rusqlite::{Connection, TransactionBehavior::Immediate};

pub const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
const PAGE_BYTES: u64 = 1024;
/// The log starts again at its beginning after about this many pages.
const CHECKPOINT_PAGES: u64 = 1000;
/// The log's length on a disk that is nearly full. Deleting readings needs room in it, too.
const MIN_LOG_BYTES: u64 = 64 << 10;
pub const BLOCK_BYTES: usize = 4096;
/// A conversion holds the whole content in memory, and readings wait for it.
const MAX_CONVERTED_BYTES: u64 = 32 << 20;
/// What is optional is left undone, unless this much stays free.
const SPARE_BYTES: u64 = 16 << 20;

pub fn connect(path: &Path, synchronous: &str) -> Result<Connection> {
    let db = Connection::open(path)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    // Only a new file heeds it.
    db.pragma_update(None, "page_size", PAGE_BYTES)?;
    db.pragma_update(None, "journal_mode", "WAL")?;
    db.pragma_update(None, "wal_autocheckpoint", CHECKPOINT_PAGES)?;
    db.pragma_update(None, "journal_size_limit", 8 << 20)?;
    db.pragma_update(None, "synchronous", synchronous)?;
    // Debian's SQLite would fill each freed page with zeros.
    db.pragma_update(None, "secure_delete", "FAST")?;
    // In KiB. The queue is used only at its ends.
    db.pragma_update(None, "cache_size", -128)?;
    db.pragma_update(None, "temp_store", "MEMORY")?;
    db.set_prepared_statement_cache_capacity(48);
    Ok(db)
}

pub fn pragma(db: &Connection, name: &str) -> Result<u64> {
    Ok(db.pragma_query_value(None, name, |row| row.get(0))?)
}

pub fn free_bytes(path: &Path) -> Result<u64> {
    Ok(Space::of(&path.with_file_name("."))?.free)
}

/// Rewrites a queue that has larger pages, and closes `db`. That is one transaction, so a power cut
/// leaves the old file or the new. Fails only for damage, since the queue works with any page size.
pub fn convert_pages(db: Connection, path: &Path) -> Result<()> {
    if pragma(&db, "page_size")? <= PAGE_BYTES {
        return Ok(());
    }
    let convert = || {
        ensure!(content_bytes(&db)? <= MAX_CONVERTED_BYTES, "it is too large to convert");
        let needed_bytes = 2 * Space::used_by(path) + SPARE_BYTES;
        ensure!(free_bytes(path)? >= needed_bytes, "the disk has no room to convert it");
        db.busy_timeout(Duration::from_secs(1))?;
        // EXTRA syncs the journal's deletion. A journal that came back would undo later readings.
        Ok(db.execute_batch(&format!(
            "PRAGMA synchronous = EXTRA; PRAGMA journal_mode = DELETE;
             PRAGMA page_size = {PAGE_BYTES}; VACUUM; PRAGMA journal_mode = WAL"
        ))?)
    };
    match convert() {
        Ok(()) => info!("the queue now has smaller pages, which wear the card less"),
        Err(error) if is_damage(&error) => return Err(error),
        Err(error) => warn!("the queue keeps its large pages, which wear the card more: {error:#}"),
    }
    Ok(())
}

/// Gives the log its full length. SQLite ignores the zeros, and overwrites them. `fallocate` would
/// not do, since the first write to each of its blocks changes the file system's metadata.
pub fn extend_log(db: &mut Connection, path: &Path) -> Result<()> {
    let wanted_bytes = if free_bytes(path)? < SPARE_BYTES {
        // The database has the first claim to what is left.
        db.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?;
        MIN_LOG_BYTES
    } else {
        // A tenth more has room for the pages' headers, and for a checkpoint that a reader delays.
        pragma(db, "page_size")? * CHECKPOINT_PAGES * 11 / 10
    };
    let _no_other_writer = db.transaction_with_behavior(Immediate)?;
    // SQLite holds no lock on this file, so closing it releases none.
    let mut log = OpenOptions::new().append(true).open(with_suffix(path, "-wal"))?;
    // One large write would be cached, and later written again, in larger units.
    for _ in (log.metadata()?.len()..wanted_bytes).step_by(BLOCK_BYTES) {
        log.write_all(&[0; BLOCK_BYTES])?;
    }
    Ok(log.sync_data()?)
}
