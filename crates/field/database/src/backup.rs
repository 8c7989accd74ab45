//! Copies a database that is in use.

use std::{os::unix::ffi::OsStrExt, path::Path};

use anyhow::{Context, Result};
use rusqlite::{
    types::{ToSqlOutput, ValueRef},
    Connection,
};
use tempfile::NamedTempFile;

use crate::{
    check::{check_in_steps, connect_to_read, integrity_check, Scope},
    files::{folder_of, give_to_folder_owner, remove_log, sync_folder_of},
};

/// The start of the name that a backup has while it is written.
pub const UNFINISHED_BACKUP: &str = ".partial-";

/// Writes a snapshot of `database` to the new file `out`, which only its owner can read. Writers go
/// on meanwhile. The file gets its name once it is verified and on the disk.
pub fn back_up(database: &Path, out: &Path) -> Result<()> {
    persist(snapshot(database, out)?, out)
}

/// Returns the size of a backup of `db`, which leaves out the pages that are free.
pub fn content_bytes(db: &Connection) -> Result<u64> {
    let used = "SELECT (page_count - freelist_count) * page_size
        FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    Ok(db.query_row(used, [], |row| row.get(0))?)
}

/// Makes a copy of `backup` the `database`, which must not exist.
pub fn create_from_backup(database: &Path, backup: &Path) -> Result<()> {
    let copy = snapshot(backup, database)?;
    give_to_folder_owner(copy.path())?;
    // A service may have made a new database meanwhile, and then the log is that one's.
    if !database.exists() {
        remove_log(database)?;
    }
    persist(copy, database)
}

/// Returns a verified copy of `database` in the folder of `out`.
fn snapshot(database: &Path, out: &Path) -> Result<NamedTempFile> {
    // An absolute path is never taken for a URI.
    let folder = std::path::absolute(folder_of(out))?;
    let copy = tempfile::Builder::new().prefix(UNFINISHED_BACKUP).tempfile_in(folder)?;
    let name = ToSqlOutput::Borrowed(ValueRef::Text(copy.path().as_os_str().as_bytes()));
    connect_to_read(database)?.execute("VACUUM INTO ?", [name])?;
    copy.as_file().sync_all()?;
    verify(copy.path()).context("the copy fails its check")?;
    Ok(copy)
}

fn persist(copy: NamedTempFile, out: &Path) -> Result<()> {
    copy.persist_noclobber(out).map_err(|failure| failure.error)?;
    Ok(sync_folder_of(out)?)
}

/// Checks a file that nobody writes to, as thoroughly as can be.
pub fn verify(path: &Path) -> Result<()> {
    integrity_check(&connect_to_read(path)?, None)?;
    check_in_steps(path, Scope::Rows, &mut || true)
}
