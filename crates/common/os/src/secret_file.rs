//! Replaces or removes a file that holds a secret, and overwrites its old content with zeros.
//! Any computer can undelete from FAT.

use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    os::unix::fs::MetadataExt,
    path::Path,
};

use anyhow::{Context, Result};

use crate::file::replace_file;

pub fn replace_secret(path: &Path, content: &[u8]) -> Result<()> {
    wipe_after(path, || replace_file(path, content, 0o600))
}

/// Removes and wipes a file. A missing file is not an error.
pub fn remove_secret(path: &Path) -> Result<()> {
    wipe_after(path, || match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed
            .and_then(|()| File::open(path.with_file_name("."))?.sync_all())
            .with_context(|| format!("cannot remove {}", path.display())),
    })
}

/// Runs `unlink`, and then zeroes the old file. In this order, a power cut leaves no file half wiped.
fn wipe_after(path: &Path, unlink: impl FnOnce() -> Result<()>) -> Result<()> {
    let old = File::options().write(true).open(path);
    unlink()?;
    let Ok(mut old) = old else { return Ok(()) };
    let metadata = old.metadata()?;
    if metadata.nlink() == 0 {
        let wiped = old.write_all(&vec![0; metadata.len() as usize]).and_then(|()| old.sync_all());
        wiped.with_context(|| format!("cannot wipe the old {}", path.display()))?;
    }
    Ok(())
}
