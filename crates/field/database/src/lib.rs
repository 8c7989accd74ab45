//! Sets a damaged SQLite file aside, so that the service can go on with a new one.

use std::{
    fs::{self, File},
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use log::{error, warn};
use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};

const SUFFIX: &str = ".damaged-";
/// The suffix of the empty file that `mark_damaged` leaves beside a database.
const DAMAGE_MARKER: &str = ".condemned";

/// Returns true if `error` shows corruption. A full disk, another version or a lock is not that.
pub fn is_damage(error: &anyhow::Error) -> bool {
    let mut codes = error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<rusqlite::Error>()?.sqlite_error_code());
    codes.any(|code| matches!(code, DatabaseCorrupt | NotADatabase))
}

/// Calls `open`. If the file is damaged, it is set aside and `open` is called again.
pub fn open<T>(path: &Path, open: impl Fn() -> Result<T>) -> Result<T> {
    if !with_suffix(path, DAMAGE_MARKER).exists() {
        match open() {
            Err(error) if is_damage(&error) => mark_damaged(path, &error)?,
            opened => return opened,
        }
    }
    set_aside(path).with_context(|| format!("cannot set the damaged {} aside", path.display()))?;
    open()
}

/// Records damage that shows while the file is in use. The next `open` sets it aside.
pub fn mark_damaged(path: &Path, why: &anyhow::Error) -> Result<()> {
    error!("{} is damaged: {why:#}", path.display());
    Ok(File::create(with_suffix(path, DAMAGE_MARKER))?.sync_all()?)
}

/// The write-ahead log moves first: if a power cut left it, it would be applied to the new file.
fn set_aside(path: &Path) -> Result<()> {
    let mut names = (1..).map(|number| with_suffix(path, &format!("{SUFFIX}{number}")));
    let aside = names.find(|path| !path.exists()).expect("some name is free");
    for part in ["-wal", "-shm", ""] {
        match fs::rename(with_suffix(path, part), with_suffix(&aside, part)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            renamed => renamed?,
        }
    }
    fs::remove_file(with_suffix(path, DAMAGE_MARKER))?;
    File::open(path.with_file_name("."))?.sync_all()?;
    warn!("set it aside as {}, and began a new one", aside.display());
    Ok(())
}

/// Lists the damaged databases that were set aside in `dir`.
pub fn set_aside_in(dir: &Path) -> Vec<PathBuf> {
    let is_set_aside = |path: &PathBuf| {
        path.to_string_lossy()
            .rsplit_once(SUFFIX)
            .is_some_and(|(_, number)| number.parse::<u32>().is_ok())
    };
    let mut found = Vec::from_iter(
        fs::read_dir(dir)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .filter(is_set_aside),
    );
    found.sort();
    found
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
