//! A revocation is for ever, and every certificate can be revoked, even if the folder is restored
//! from a backup that lacks them.
//!
//! This computer keeps a copy of the index outside the folder. Besides, any list that the site's CA
//! has signed proves its revocations: the one that `serve` last used, and that of a device which has
//! refused an order for lack of them.

use std::path::PathBuf;

use anyhow::{Context, Result};
use pqiot_device::keys::CRL;
use pqiot_os::{make_private_folder, read_if_exists, state_folder};
use pqiot_pki::{RevocationList, Revocations};

use crate::{authority::serial, change::Change, index::Index, site::Site};

impl Site {
    /// Takes back the certificates and the revocations that this computer knows of.
    pub(crate) fn catch_up(&mut self) -> Result<()> {
        let copy = self.outside_copy().and_then(|dir| Index::read(&dir).ok());
        if let Some(copy) = &copy {
            let names = self.authority.index.adopt_certificates(copy);
            if !names.is_empty() {
                self.authority.commit(Change::begin(&self.paths)?)?;
                self.warn_of_restore(format!(
                    "it has no keys for the newest certificates of {}, which stay valid until you revoke them",
                    names.join(", ")
                ));
            }
            self.adopt(copy.revocations())?;
        }
        for file in [self.dir().join(CRL), self.paths.data().join("run").join(CRL)] {
            if let Ok(Some(pem)) = read_if_exists(&file) {
                self.adopt_revocations(&pem)?;
            }
        }
        // Release 0.1.0 wrote the index first, and may have been killed before the list.
        if self.authority.current_list().is_none() {
            self.authority.commit(Change::begin(&self.paths)?)?;
        }
        if copy.as_ref() != Some(&self.authority.index) {
            // A command that changes nothing need not warn of a home folder that cannot be written.
            let _ = self.write_outside_copy();
        }
        Ok(())
    }

    /// Revokes whatever `pem` revokes, if it is a list from the site's CA.
    pub fn adopt_revocations(&mut self, pem: &[u8]) -> Result<()> {
        let list = RevocationList::from_pem(pem).ok();
        let list = list.filter(|list| list.is_signed_by(self.authority.certificate()));
        self.adopt(list.and_then(|list| list.revocations().ok()).unwrap_or_default())
    }

    fn adopt(&mut self, revocations: Revocations) -> Result<()> {
        let names = self.authority.index.adopt_revocations(revocations);
        if names.is_empty() {
            return Ok(());
        }
        self.commit(Change::begin(&self.paths)?)?;
        self.warn_of_restore(format!(
            "these certificates are revoked again: {}. If one of those devices was stolen, revoke it once \
             more, which also destroys its key for orders",
            names.join(", ")
        ));
        Ok(())
    }

    fn warn_of_restore(&mut self, consequence: String) {
        let dir = self.dir().display();
        let warning = format!("{dir} is older than the site, as after a restore, so {consequence}. Check that its settings are current");
        self.warnings.0.push(warning);
    }

    /// Commits a change of the index, and updates the copy outside the folder.
    pub(crate) fn commit(&mut self, change: Change) -> Result<()> {
        self.authority.commit(change)?;
        if let Err(error) = self.write_outside_copy() {
            self.warnings.0.push(format!(
                "cannot keep a copy of site.json outside the site's folder: {error:#}"
            ));
        }
        Ok(())
    }

    fn write_outside_copy(&self) -> Result<()> {
        let dir = self.outside_copy().context("there is no home folder")?;
        make_private_folder(&dir)?;
        self.authority.index.write(&dir)
    }

    fn outside_copy(&self) -> Option<PathBuf> {
        Some(state_folder()?.join("pqiot-sites").join(serial(self.authority.certificate()).ok()?))
    }
}
