//! Reads a certificate revocation list.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use openssl::x509::{CrlStatus, X509Crl, X509Ref};

use crate::validity::unix_seconds;

/// When each certificate was revoked, in seconds since 1970, by its serial number in hexadecimal.
pub type Revocations = BTreeMap<String, i64>;

pub struct RevocationList(X509Crl);

impl RevocationList {
    pub fn from_pem(pem: &[u8]) -> Result<Self> {
        X509Crl::from_pem(pem).ok().map(Self).context("it is no revocation list in PEM form")
    }

    pub fn is_signed_by(&self, ca: &X509Ref) -> bool {
        ca.public_key().and_then(|key| self.0.verify(&key)).unwrap_or(false)
    }

    /// Returns true if it names `ca` as its issuer. Unlike a signature, that needs no provider.
    pub fn is_from(&self, ca: &X509Ref) -> bool {
        self.0.issuer_name().try_cmp(ca.subject_name()).is_ok_and(|order| order.is_eq())
    }

    /// Its dates do not count: a list that has expired still revokes.
    pub fn revokes(&self, certificate: &X509Ref) -> bool {
        matches!(self.0.get_by_cert(&certificate.to_owned()), CrlStatus::Revoked(_))
    }

    pub fn next_update(&self) -> Option<i64> {
        unix_seconds(self.0.next_update()?).ok()
    }

    pub fn revocations(&self) -> Result<Revocations> {
        let entries = self.0.get_revoked().into_iter().flatten().map(|entry| {
            let serial = entry.serial_number().to_bn()?.to_hex_str()?.to_string();
            Ok((serial, unix_seconds(entry.revocation_date())?))
        });
        entries.collect()
    }

    /// Counts the revocations in `earlier` that this list would undo. Another CA's list undoes none.
    /// Nor does one with a later date, since a CA drops what has expired. A site's all have one date.
    pub fn count_undone(&self, earlier: &Self) -> Result<usize> {
        if self.0.issuer_name().try_cmp(earlier.0.issuer_name())?.is_ne()
            || self.0.last_update() > earlier.0.last_update()
        {
            return Ok(0);
        }
        let own = self.revocations()?;
        Ok(earlier.revocations()?.keys().filter(|serial| !own.contains_key(*serial)).count())
    }
}
