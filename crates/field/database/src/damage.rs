//! Tells damage from other errors.

use anyhow::Error;
use rusqlite::{
    ffi,
    ErrorCode::{DatabaseCorrupt, NotADatabase},
};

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
