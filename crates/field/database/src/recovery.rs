//! Replaces a damaged database with its salvage, in steps that a power cut may interrupt anywhere.
//!
//! The damaged file is not touched until the new one is whole, on the disk and named
//! `NAME.salvaged`. From then on, the next `open` only finishes the renaming.

use std::{
    fs::{self, File},
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, Error, Result};
use log::{error, warn};
use pqiot_os::replace_file;
use rustix::fs::{flock, FlockOperation};

use crate::{
    damage::{ensure_not_emptied, is_damage},
    files::{
        damaged_copy, damaged_numbers, folder_of, give_to_folder_owner, ignore_missing,
        remove_if_exists, remove_log, sync_folder_of, with_suffix, Space, DAMAGE_MARKER, LOG,
        POSTPONED_MARKER, REPORT,
    },
    report::{salvaged_copies, Report},
    salvage::{salvage, Contents},
};

const UNFINISHED: &str = ".salvaging";
const FINISHED: &str = ".salvaged";
/// With less free space than this, a new and empty database would be of no use.
const MIN_FREE_BYTES: u64 = 4 << 20;

/// Calls `open`. If the file is damaged, it is salvaged first. This process must have no other
/// connection that writes to it.
pub fn open<T>(path: &Path, contents: &dyn Contents, open: impl Fn() -> Result<T>) -> Result<T> {
    salvage_if_marked(path, contents)?;
    match ensure_not_emptied(path).and_then(|()| open()) {
        Err(error) if is_damage(&error) => mark_damaged(path, &error)?,
        opened => return opened,
    }
    salvage_if_marked(path, contents)?;
    open()
}

/// Records damage that shows while the file is in use. The next `open` salvages it.
pub fn mark_damaged(path: &Path, why: &Error) -> Result<()> {
    error!("{} is damaged: {why:#}", path.display());
    let marker = with_suffix(path, DAMAGE_MARKER);
    match File::create_new(&marker) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        created => {
            created.with_context(|| pqiot_os::cannot_write(&marker))?;
            give_to_folder_owner(&marker)?;
            Ok(sync_folder_of(path)?)
        }
    }
}

/// Returns true from `mark_damaged` until the salvaged file is in place.
pub fn is_marked_damaged(path: &Path) -> bool {
    with_suffix(path, DAMAGE_MARKER).exists() || with_suffix(path, FINISHED).exists()
}

/// Does the salvage that `mark_damaged` has asked for, or finishes one that was interrupted.
pub fn salvage_if_marked(path: &Path, contents: &dyn Contents) -> Result<()> {
    let (marker, finished) = (with_suffix(path, DAMAGE_MARKER), with_suffix(path, FINISHED));
    let run = || {
        // A service and `pqiot restore` may both get here.
        let lock = File::open(&marker).ok();
        lock.iter().try_for_each(|marker| flock(marker, FlockOperation::LockExclusive))?;
        match (lock.is_some() && marker.exists(), path.exists(), finished.exists()) {
            (true, true, false) => salvage_and_replace(path, contents),
            (true, _, _) => replace(path),
            (false, false, true) => put_salvage_in_place(path),
            // These are left if somebody else has replaced the database during a salvage.
            (false, _, _) => remove_leftovers(path),
        }
    };
    run().with_context(|| format!("cannot salvage the damaged {}", path.display()))
}

/// Returns true if a salvage would fit, once the copies of earlier ones are deleted.
pub fn has_room_to_salvage(path: &Path) -> Result<bool> {
    let reclaimable: u64 = salvaged_copies(path).map(|copy| Space::used_by(&copy)).sum();
    Ok(Space::of(&folder_of(path))?.free + reclaimable >= Space::used_by(path))
}

fn salvage_and_replace(path: &Path, contents: &dyn Contents) -> Result<()> {
    remove_leftovers(path)?;
    for copy in salvaged_copies(path) {
        remove_log(&copy)?;
        remove_if_exists(&copy)?;
    }
    if let Err(error) = write_salvage(path, contents) {
        remove_leftovers(path)?;
        if Space::of(&folder_of(path))?.free < MIN_FREE_BYTES {
            let mebibytes = Space::used_by(path).div_ceil(1 << 20);
            return Err(error.context(format!("the disk is full; make room for {mebibytes} MiB")));
        }
        // New readings come first. The old ones stay in the damaged copy, which is never deleted.
        error!("cannot salvage {}: {error:#}", path.display());
    }
    replace(path)
}

fn write_salvage(path: &Path, contents: &dyn Contents) -> Result<()> {
    let (unfinished, finished) = (with_suffix(path, UNFINISHED), with_suffix(path, FINISHED));
    let report = salvage(path, &unfinished, contents)?;
    fs::set_permissions(&unfinished, fs::metadata(path)?.permissions())?;
    give_to_folder_owner(&unfinished)?;
    File::open(&unfinished)?.sync_all()?;
    replace_file(&pending_report(path), &serde_json::to_vec(&report)?, 0o644)?;
    fs::rename(unfinished, finished)?;
    Ok(sync_folder_of(path)?)
}

/// Sets the damaged file aside, and puts the salvage, if there is one, in its place.
fn replace(path: &Path) -> Result<()> {
    let newest = damaged_numbers(path).pop().unwrap_or(0);
    let copy = damaged_copy(path, newest + u32::from(path.exists()));
    ignore_missing(fs::rename(path, &copy))?;
    sync_folder_of(path)?;
    for suffix in LOG {
        ignore_missing(fs::rename(with_suffix(path, suffix), with_suffix(&copy, suffix)))?;
    }
    ignore_missing(fs::rename(pending_report(path), with_suffix(&copy, REPORT)))?;
    remove_if_exists(&with_suffix(path, POSTPONED_MARKER))?;
    sync_folder_of(path)?;
    remove_if_exists(&with_suffix(path, DAMAGE_MARKER))?;
    put_salvage_in_place(path)?;

    let Some(report) = Report::of(&copy) else {
        warn!("set it aside as {}, and began a new one", copy.display());
        return Ok(());
    };
    warn!("salvaged {}, and set it aside as {}: {report}", path.display(), copy.display());
    // The room is worth more than the copy. Its name stays, since that keeps the notice.
    if Space::of(&folder_of(path))?.free < Space::used_by(&copy) {
        remove_log(&copy)?;
        File::create(&copy)?;
        warn!("emptied {}, since the disk is short of room", copy.display());
    }
    Ok(())
}

fn put_salvage_in_place(path: &Path) -> Result<()> {
    ignore_missing(fs::rename(with_suffix(path, FINISHED), path))?;
    Ok(sync_folder_of(path)?)
}

fn remove_leftovers(path: &Path) -> Result<()> {
    [with_suffix(path, FINISHED), with_suffix(path, UNFINISHED), pending_report(path)]
        .iter()
        .filter(|leftover| leftover.exists())
        .try_for_each(|leftover| remove_if_exists(leftover))
}

fn pending_report(path: &Path) -> PathBuf {
    with_suffix(&with_suffix(path, FINISHED), REPORT)
}
