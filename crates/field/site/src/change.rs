//! Changes several files of a site's folder, or none of them, wherever the program is killed.
//!
//! The new files are written into a tree of their own, and one rename commits that. They are then
//! moved into place. Whoever opens the site next finishes those moves.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use pqiot_os::{make_private_folder, remove_secret, replace_file};

use crate::paths::SitePaths;

pub const UNCOMMITTED: &str = ".change.partial";
const COMMITTED: &str = ".change";
/// The trees in those two folders: the new files, and an empty file for each that is removed.
const WRITTEN: &str = "written";
const REMOVED: &str = "removed";

pub struct Change {
    root: PathBuf,
    /// Where the new files go, laid out like the site.
    pub written: SitePaths,
    removed: SitePaths,
}

impl Change {
    /// The caller holds the site's lock.
    pub fn begin(site: &SitePaths) -> Result<Self> {
        recover(&site.root)?;
        let tree = |name| SitePaths { root: site.root.join(UNCOMMITTED).join(name) };
        let change =
            Self { root: site.root.clone(), written: tree(WRITTEN), removed: tree(REMOVED) };
        make_private_folder(&change.written.root)?;
        make_private_folder(&change.removed.root)?;
        Ok(change)
    }

    /// Writes a file that only the owner can read. `path` says where it is in a site.
    pub fn write(&self, path: impl FnOnce(&SitePaths) -> PathBuf, content: &[u8]) -> Result<()> {
        write(&path(&self.written), content)
    }

    pub fn remove(&self, path: impl FnOnce(&SitePaths) -> PathBuf) -> Result<()> {
        write(&path(&self.removed), b"")
    }

    pub fn commit(self) -> Result<()> {
        let commit = || -> Result<()> {
            sync_folders(&self.root.join(UNCOMMITTED))?;
            fs::rename(self.root.join(UNCOMMITTED), self.root.join(COMMITTED))?;
            Ok(File::open(&self.root)?.sync_all()?)
        };
        commit().with_context(|| format!("cannot change {}", self.root.display()))?;
        recover(&self.root)
    }
}

impl Drop for Change {
    fn drop(&mut self) {
        // What is left is removed when the site is next opened.
        let _ = fs::remove_dir_all(self.root.join(UNCOMMITTED));
    }
}

/// Returns true if the site has that file, or has committed it.
pub fn exists(root: &Path, name: &str) -> std::io::Result<bool> {
    Ok(root.join(COMMITTED).join(WRITTEN).join(name).try_exists()?
        || root.join(name).try_exists()?)
}

/// Finishes a change that was committed, and discards one that was not. It can be repeated.
pub fn recover(root: &Path) -> Result<()> {
    let (committed, uncommitted) = (root.join(COMMITTED), root.join(UNCOMMITTED));
    let finish = || -> Result<()> {
        if uncommitted.exists() {
            fs::remove_dir_all(&uncommitted)?;
        }
        if committed.exists() {
            apply(&committed.join(REMOVED), root, |_, target| remove_secret(target))?;
            apply(&committed.join(WRITTEN), root, |file, target| Ok(fs::rename(file, target)?))?;
            fs::remove_dir_all(&committed)?;
            File::open(root)?.sync_all()?;
        }
        Ok(())
    };
    finish().with_context(|| format!("cannot finish the last change of {}", root.display()))
}

/// Calls `act` for each file under `tree`, with its counterpart under `target`.
fn apply(tree: &Path, target: &Path, act: fn(&Path, &Path) -> Result<()>) -> Result<()> {
    if !tree.exists() {
        return Ok(());
    }
    make_private_folder(target)?;
    for entry in fs::read_dir(tree)?.collect::<Result<Vec<_>, _>>()? {
        let (from, to) = (entry.path(), target.join(entry.file_name()));
        match entry.file_type()?.is_dir() {
            true => apply(&from, &to, act)?,
            false => act(&from, &to)?,
        }
    }
    Ok(File::open(target)?.sync_all()?)
}

fn write(file: &Path, content: &[u8]) -> Result<()> {
    file.parent().map_or(Ok(()), make_private_folder)?;
    replace_file(file, content, 0o600)
}

fn sync_folders(dir: &Path) -> Result<()> {
    for entry in fs::read_dir(dir)? {
        Some(entry?.path())
            .filter(|path| path.is_dir())
            .map_or(Ok(()), |inner| sync_folders(&inner))?;
    }
    Ok(File::open(dir)?.sync_all()?)
}
