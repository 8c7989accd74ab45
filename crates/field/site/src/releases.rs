//! Signs update bundles. Versions have no order, so each bundle gets a sequence number when it is
//! first signed, and keeps that.

use std::{
    collections::BTreeMap,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use pqiot_device::state_file;
use pqiot_os::{refuse_unless, time::now, BadInput};
use pqiot_pki::Credentials;
use pqiot_signing::{bundle::Bundle, order::Update};
use serde::{Deserialize, Serialize};

use crate::{authority::signer, site::Site};

/// How many of the newest bundles an order lists.
const MAX_LISTED: usize = 32;

#[derive(Serialize, Deserialize)]
struct Signed {
    content: String,
    version: String,
    sequence: u64,
}

/// Copying a bundle takes long, so this does it without the site's lock.
pub struct BundleSigner {
    credentials: Credentials,
    pub sequence: u64,
    /// False if the site has signed a later bundle since it first signed this one.
    pub is_newest: bool,
}

impl BundleSigner {
    pub fn write(&self, bundle: &Bundle, out: &mut dyn Write) -> Result<()> {
        bundle.write_signed(signer(&self.credentials), self.sequence, out)
    }
}

impl Site {
    /// Gives the bundle its sequence number.
    pub fn bundle_signer(&self, bundle: &Bundle) -> Result<BundleSigner> {
        let (credentials, content, mut all) =
            (self.authority.signing_key()?, bundle.content_id()?, self.signed());
        let last = all.iter().map(|signed| signed.sequence).max().unwrap_or(0);
        let known =
            all.iter().find(|signed| signed.content == content).map(|signed| signed.sequence);
        let stated =
            bundle.sequence.filter(|_| bundle.check_signer(&credentials.certificate).is_ok());
        // The clock is a lower bound, so that a site restored from a backup does not repeat a number.
        let sequence = known.or(stated).unwrap_or((last + 1).max(now().unsigned_abs()));
        if known.is_none() {
            all.push(Signed {
                content: content.to_owned(),
                version: bundle.version.clone(),
                sequence,
            });
            state_file::write(&self.signed_file(), &all)?;
        }
        Ok(BundleSigner { credentials, sequence, is_newest: sequence >= last })
    }

    /// Returns the part of an order that has a device install `bundle` from `url`.
    pub fn update(&self, url: &str, bundle: &Path, allow_downgrade: bool) -> Result<Update> {
        refuse_unless!(
            url.starts_with("http://") || url.starts_with("https://"),
            "{url:?} is not an http or https URL"
        );
        let certificate = self.authority.signing_key()?.certificate;
        let digest = Bundle::open(bundle)
            .and_then(|opened| opened.check_signer(&certificate).map(|()| opened.digest));
        let digest = digest
            .with_context(|| BadInput(format!("no device would take {}", bundle.display())))?;
        Ok(Update { url: url.to_owned(), digest, allow_downgrade })
    }

    /// Returns the sequence numbers of the newest bundles, by version.
    pub(crate) fn releases(&self) -> BTreeMap<String, u64> {
        let mut all = self.signed();
        all.sort_by_key(|signed| signed.sequence);
        let newest = all.drain(all.len().saturating_sub(MAX_LISTED)..);
        newest.map(|signed| (signed.version, signed.sequence)).collect()
    }

    fn signed(&self) -> Vec<Signed> {
        state_file::read(&self.signed_file()).unwrap_or_default()
    }

    fn signed_file(&self) -> PathBuf {
        self.dir().join("bundles.json")
    }
}
