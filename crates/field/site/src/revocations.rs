//! A revocation is for ever, even if the folder is restored from a backup that lacks it.
//!
//! Any list that the site's CA has signed proves its revocations. So the site takes back those in
//! a copy that this computer keeps outside the folder, in the list that `serve` last used, and in
//! the list of a device that has refused an order for lack of them.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};
use log::warn;
use pqiot_device::keys::CRL;
use pqiot_os::{make_private_folder, read_if_exists, replace_file, state_folder};
use pqiot_pki::RevocationList;

use crate::{authority::serial, change::Change, site::Site};

impl Site {
    /// Takes back the revocations that this computer knows of.
    pub(crate) fn recover_revocations(&mut self) -> Result<()> {
        let files = [self.dir().join(CRL), self.paths.data().join("run").join(CRL)];
        let files = files.into_iter().chain(self.outside_copy());
        let lists = Vec::from_iter(files.filter_map(|file| read_if_exists(&file).ok()?));
        for pem in lists {
            self.adopt_revocations(&pem)?;
        }
        // Release 0.1.0 wrote the index first, and may have been killed before the list.
        if self.authority.current_list().is_none() {
            self.authority.commit(Change::begin(&self.paths)?)?;
        }
        self.copy_revocations();
        Ok(())
    }

    /// Revokes whatever `pem` revokes, if it is a list from the site's CA. Returns how many were new.
    pub fn adopt_revocations(&mut self, pem: &[u8]) -> Result<usize> {
        let Ok(list) = RevocationList::from_pem(pem) else { return Ok(0) };
        let (mut new, known) =
            (list.revocations().unwrap_or_default(), self.authority.index.revocations());
        new.retain(|serial, _| !known.contains_key(serial));
        if new.is_empty() || !list.is_signed_by(self.authority.certificate()) {
            return Ok(0);
        }
        let (index, count, mut names) = (&mut self.authority.index, new.len(), Vec::new());
        for entry in &mut index.certificates {
            if let Some(time) = new.remove(&entry.serial) {
                entry.revoked = Some(time);
                names.push(entry.name.clone());
            }
        }
        names.extend((!new.is_empty()).then(|| format!("{} that it never had", new.len())));
        names.dedup();
        index.other_revocations.extend(new);
        self.authority.commit(Change::begin(&self.paths)?)?;
        self.copy_revocations();
        warn!(
            "{} is older than the site, as after a restore, so these certificates are revoked again: {}. \
             Check that its settings are current. If one of those devices was stolen, revoke it once more, \
             which also destroys its key for orders",
            self.dir().display(),
            names.join(", ")
        );
        Ok(count)
    }

    /// Updates the copy outside the folder. Without it, only the devices remember.
    pub(crate) fn copy_revocations(&self) {
        let copy = || -> Result<()> {
            let (file, pem) = (
                self.outside_copy().context("there is no home folder")?,
                fs::read(self.dir().join(CRL))?,
            );
            if fs::read(&file).is_ok_and(|copy| copy == pem) {
                return Ok(());
            }
            file.parent().map_or(Ok(()), make_private_folder)?;
            replace_file(&file, &pem, 0o600)
        };
        if let Some(Err(error)) = (!self.authority.index.revocations().is_empty()).then(copy) {
            warn!("cannot keep a copy of the revocations outside the site's folder: {error:#}");
        }
    }

    fn outside_copy(&self) -> Option<PathBuf> {
        let name = format!("{}.pem", serial(self.authority.certificate()).ok()?);
        Some(state_folder()?.join("pqiot-revocations").join(name))
    }
}
