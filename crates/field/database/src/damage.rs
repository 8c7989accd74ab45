//! Tells damage from other errors.

use std::path::Path;

use anyhow::{Error, Result};
use rusqlite::{
    ffi,
    ErrorCode::{DatabaseCorrupt, NotADatabase},
};

use crate::files::{length, with_suffix, LOG};

/// Returns true if `error` shows corruption. A full disk, another version or a lock is not that.
pub fn is_damage(error: &Error) -> bool {
    let mut codes = error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<rusqlite::Error>()?.sqlite_error_code());
    codes.any(|code| matches!(code, DatabaseCorrupt | NotADatabase))
}

/// Returns an error for corruption that SQLite has not raised as one.
pub fn damage(what: String) -> Error {
    rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), Some(what)).into()
}

/// Fails for an empty file with a write-ahead log. SQLite would delete that log, even to read.
pub fn ensure_not_emptied(path: &Path) -> Result<()> {
    match path.exists() && length(path) == 0 && length(&with_suffix(path, LOG[0])) > 0 {
        true => Err(damage("it is empty, and its write-ahead log is not".to_owned())),
        false => Ok(()),
    }
}
