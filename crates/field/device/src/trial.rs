//! Tells a service whether its slot may still be rolled back (see docs/field/updates.md).

use std::{
    fs, io,
    path::{Path, PathBuf},
};

#[derive(Clone)]
pub struct Trial {
    root: PathBuf,
}

impl Trial {
    pub fn under(root: &Path) -> Self {
        Self { root: root.to_owned() }
    }

    /// Returns true from a trial's boot until [`Self::mark_passed`].
    pub fn is_running(&self) -> bool {
        let words = fs::read_to_string(self.root.join("proc/cmdline")).unwrap_or_default();
        words.split_whitespace().any(|word| word == "pqiot.trial") && !self.flag().exists()
    }

    pub fn mark_passed(&self) -> io::Result<()> {
        fs::write(self.flag(), "")
    }

    /// Only root can read the boot state, which says the same.
    fn flag(&self) -> PathBuf {
        self.root.join("run/pqiot/trial-passed")
    }
}
