//! Lets a command read what is left of a damaged database, without changing it.

use std::path::{Path, PathBuf};

use anyhow::{bail, Context, Result};
use tempfile::TempDir;

use crate::{
    check::{check_in_steps, Scope},
    damage::is_damage,
    report::Report,
    salvage::{salvage, Contents},
};

/// A database whose rows can all be read: the file itself, or else a temporary salvage of it.
pub struct Readable {
    original: PathBuf,
    salvage: Option<(TempDir, Report)>,
}

impl Readable {
    /// Other errors than damage, and a file with nothing readable, are left for the caller to meet.
    pub fn of(path: &Path, contents: &dyn Contents) -> Result<Self> {
        let mut readable = Self { original: path.to_owned(), salvage: None };
        if check_in_steps(path, Scope::Rows, &mut || true).is_err_and(|error| is_damage(&error)) {
            let cannot =
                || format!("{} is damaged, and cannot be salvaged into $TMPDIR", path.display());
            let folder = tempfile::tempdir().with_context(cannot)?;
            let report = salvage(path, &copy_in(&folder), contents).with_context(cannot)?;
            readable.salvage = (report.rows_copied > 0).then_some((folder, report));
        }
        Ok(readable)
    }

    pub fn path(&self) -> PathBuf {
        self.salvage.as_ref().map_or(self.original.clone(), |(folder, _)| copy_in(folder))
    }

    /// Fails if the file was damaged, so that a part of it is not taken for the whole.
    pub fn ensure_whole(&self) -> Result<()> {
        match &self.salvage {
            None => Ok(()),
            Some((_, report)) => bail!(
                "{} is damaged, so this is only what is readable in it: {report}. A service salvages its database when it starts",
                self.original.display()
            ),
        }
    }
}

fn copy_in(folder: &TempDir) -> PathBuf {
    folder.path().join("salvage.sqlite")
}
