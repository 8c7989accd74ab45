//! The files beside a database, and the room for them.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    os::unix::fs::{lchown, MetadataExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

/// The suffixes of the write-ahead log and its index.
pub const LOG: [&str; 2] = ["-wal", "-shm"];
/// The suffix of an empty file that asks for a salvage.
pub const DAMAGE_MARKER: &str = ".condemned";
/// The suffix of an empty file that says that a salvage waits for room.
pub const POSTPONED_MARKER: &str = ".postponed";
/// The suffix of a salvage's report, after the name of the damaged copy.
pub const REPORT: &str = ".json";
const DAMAGED: &str = ".damaged-";

/// The size of a file system, and what an ordinary user can still write to it, in bytes.
pub struct Space {
    pub total: u64,
    pub free: u64,
}

impl Space {
    pub fn of(folder: &Path) -> Result<Self> {
        let disk = rustix::fs::statvfs(folder)
            .with_context(|| format!("cannot find the free space in {}", folder.display()))?;
        Ok(Self { total: disk.f_blocks * disk.f_frsize, free: disk.f_bavail * disk.f_frsize })
    }

    /// Returns the bytes of a database with its write-ahead log, which no copy of it exceeds.
    pub fn used_by(database: &Path) -> u64 {
        length(database) + length(&with_suffix(database, LOG[0]))
    }
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

pub fn folder_of(path: &Path) -> PathBuf {
    path.with_file_name(".")
}

/// Returns 0 for a file that is absent.
pub fn length(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}

pub fn damaged_copy(database: &Path, number: u32) -> PathBuf {
    with_suffix(database, &format!("{DAMAGED}{number}"))
}

/// Returns the numbers of the damaged copies of which the file or the report is left, in order.
pub fn damaged_numbers(database: &Path) -> Vec<u32> {
    let prefix = format!("{}{DAMAGED}", database.file_name().unwrap_or_default().to_string_lossy());
    let entries = fs::read_dir(folder_of(database)).into_iter().flatten().flatten();
    let mut numbers = Vec::from_iter(entries.filter_map(|entry| {
        let name = entry.file_name();
        name.to_string_lossy().strip_prefix(&prefix)?.trim_end_matches(REPORT).parse::<u32>().ok()
    }));
    numbers.sort();
    numbers.dedup();
    numbers
}

pub fn ignore_missing(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

pub fn remove_if_exists(path: &Path) -> Result<()> {
    ignore_missing(fs::remove_file(path))
        .with_context(|| format!("cannot delete {}", path.display()))
}

/// Deletes a write-ahead log whose database has gone. SQLite would apply it to a file of that name.
pub fn remove_log(database: &Path) -> Result<()> {
    LOG.iter().try_for_each(|suffix| remove_if_exists(&with_suffix(database, suffix)))
}

pub fn sync_folder_of(path: &Path) -> io::Result<()> {
    File::open(folder_of(path))?.sync_all()
}

/// Lets a service open a file that root has made in the service's folder.
pub fn give_to_folder_owner(path: &Path) -> Result<()> {
    if rustix::process::geteuid().is_root() {
        let folder = fs::metadata(folder_of(path))?;
        if folder.uid() != 0 {
            lchown(path, Some(folder.uid()), Some(folder.gid()))
                .with_context(|| format!("cannot change the owner of {}", path.display()))?;
        }
    }
    Ok(())
}
