//! A mounted boot partition, or a folder. Any computer can undelete from FAT.

use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    os::unix::fs::MetadataExt,
    path::Path,
};

use anyhow::{Context, Result};
use pqiot_results::replace_file;

use super::Medium;
use crate::{folder::make_private_folder, keys::read_if_there};

pub struct Folder<'a>(pub &'a Path);

impl Medium for Folder<'_> {
    fn has(&self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        read_if_there(&self.0.join(name))
    }

    fn write(&self, name: &str, content: &[u8]) -> Result<()> {
        let path = self.0.join(name);
        path.parent().map_or(Ok(()), make_private_folder)?;
        replace_secret(&path, content)
    }

    fn remove(&self, name: &str) -> Result<()> {
        remove_secret(&self.0.join(name))
    }
}

pub fn replace_secret(path: &Path, content: &[u8]) -> Result<()> {
    wiping(path, || replace_file(path, content, 0o600))
}

/// If it is there.
pub fn remove_secret(path: &Path) -> Result<()> {
    wiping(path, || match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed
            .and_then(|()| File::open(path.with_file_name("."))?.sync_all())
            .with_context(|| format!("cannot remove {}", path.display())),
    })
}

/// The zeros come after the name has gone, so that a power cut leaves no file half wiped.
fn wiping(path: &Path, unname: impl FnOnce() -> Result<()>) -> Result<()> {
    let old = File::options().write(true).open(path);
    unname()?;
    let Ok(mut old) = old else { return Ok(()) };
    let facts = old.metadata()?;
    if facts.nlink() == 0 {
        let wiped = old.write_all(&vec![0; facts.len() as usize]).and_then(|()| old.sync_all());
        wiped.with_context(|| format!("cannot wipe the old {}", path.display()))?;
    }
    Ok(())
}
