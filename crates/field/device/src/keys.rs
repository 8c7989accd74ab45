//! The certificates and keys of a device, as files in a folder: on a card, then on the device.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{bail, Context, Result};
use openssl::x509::X509;
use pqiot_os::read_if_exists;
use pqiot_pki::{pem, Credentials, RevocationList, Validity};

pub const CA: &str = "ca.crt";
pub const CRL: &str = "crl.pem";
pub const BENCHMARK_CA: &str = "benchmark-ca.crt";
/// The certificate that updates and orders are checked against.
pub const SIGNING: &str = "signing.crt";
/// The key that a device's orders and receipts are encrypted under.
pub const ORDER_KEY: &str = "order.key";
/// The common names under which a site's broker knows the admin's computer, its collector and all
/// of its subscribers. No gateway can have one, because of the dot.
pub const ADMIN: &str = "pqiot.desk";
pub const COLLECTOR: &str = "pqiot.collector";
pub const SUBSCRIBER: &str = "pqiot.subscriber";

/// Contents by file name.
pub type Files = BTreeMap<String, Vec<u8>>;

#[derive(Debug, Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Device {
    Gateway,
    Broker,
}

impl Device {
    /// Returns the name of its keys' folder. A gateway's is `broker`, which its keys connect to.
    pub fn folder(self) -> &'static str {
        match self {
            Self::Gateway => "broker",
            Self::Broker => "server",
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::Gateway => Self::Broker,
            Self::Broker => Self::Gateway,
        }
    }

    fn pairs(self) -> &'static [&'static str] {
        match self {
            Self::Gateway => &["client"],
            Self::Broker => &["server", "collector", "benchmark"],
        }
    }

    pub fn file_names(self) -> Vec<String> {
        let benchmark = (self == Self::Gateway).then_some(BENCHMARK_CA);
        let pairs = self.pairs().iter().flat_map(|stem| pair(stem));
        [CA, CRL, SIGNING, ORDER_KEY]
            .into_iter()
            .chain(benchmark)
            .map(str::to_owned)
            .chain(pairs)
            .collect()
    }

    /// Returns the files in `dir` at whose end its connections stop.
    pub fn dated_files(self, dir: &Path) -> Vec<PathBuf> {
        let own: &[_] =
            if self == Self::Gateway { &["client.crt"] } else { &["server.crt", "collector.crt"] };
        [CA, CRL].iter().chain(own).map(|name| dir.join(name)).collect()
    }

    /// Reads those of its files that are in `dir`.
    pub fn read(self, dir: &Path) -> Result<Files> {
        let mut files = Files::new();
        for name in self.file_names() {
            files.extend(read_if_exists(&dir.join(&name))?.map(|content| (name, content)));
        }
        Ok(files)
    }

    /// Checks that the files are valid. A broker needs all but those for orders. A gateway needs
    /// none, since its broker may want only a password.
    pub fn check(self, files: &Files) -> Result<()> {
        let missing = self
            .file_names()
            .into_iter()
            .find(|name| !files.contains_key(name) && ![SIGNING, ORDER_KEY].contains(&&**name));
        if let Some(name) = missing.filter(|_| self == Self::Broker) {
            bail!("{name} is missing");
        }
        for (name, content) in files {
            let parsed = match &**name {
                CRL => RevocationList::from_pem(content).map(drop),
                ORDER_KEY => pqiot_signing::order::Key::from_json(content).map(drop),
                name if name.ends_with(".crt") => pem::certificates(content).map(drop),
                _ => Ok(()),
            };
            parsed.with_context(|| format!("cannot use {name}"))?;
        }
        if has_foreign_list(files) {
            bail!("{CRL} is from none of the CAs in {CA}, so it would revoke nothing; use that CA's list, or add its issuer to {CA}");
        }
        for [certificate, key] in self.pairs().iter().map(|stem| pair(stem)) {
            let checked = match (files.get(&certificate), files.get(&key)) {
                (Some(certificate), Some(key)) => Credentials::from_pem(certificate, key).map(drop),
                (None, None) => Ok(()),
                _ => bail!("{certificate} and {key} must come together"),
            };
            checked.with_context(|| format!("{certificate} and {key}"))?;
        }
        Ok(())
    }
}

/// Returns how many of the revocations in `old` the list in `new` lacks. A site's folder that was
/// restored from a backup has such a list.
pub fn count_undone_revocations(old: &Files, new: &Files) -> Result<usize> {
    // A damaged list must not keep its replacement out.
    let old = old.get(CRL).and_then(|pem| RevocationList::from_pem(pem).ok());
    let Some((old, new)) = old.zip(new.get(CRL)) else { return Ok(0) };
    RevocationList::from_pem(new)?.count_undone(&old)
}

/// Returns true if there is a revocation list and a CA's file, which lacks its issuer.
pub fn has_foreign_list(files: &Files) -> bool {
    let list = files.get(CRL).and_then(|pem| RevocationList::from_pem(pem).ok());
    let authorities = files.get(CA).and_then(|pem| pem::certificates(pem).ok());
    list.zip(authorities).is_some_and(|(list, all)| !all.iter().any(|ca| list.is_from(ca)))
}

/// Returns a file's mode on a device. The service that talks to the broker is in the files' group,
/// and must not be able to read orders.
pub fn mode_of(name: &str) -> u32 {
    if name == ORDER_KEY {
        0o600
    } else {
        0o640
    }
}

/// Returns the file names of a certificate and its key.
pub fn pair(stem: &str) -> [String; 2] {
    ["crt", "key"].map(|suffix| format!("{stem}.{suffix}"))
}

/// Returns a lower bound for the clock, in seconds since 1970: the time when the newest of the
/// certificates became valid.
pub fn earliest_time(files: &Files) -> Option<i64> {
    let from = |pem: &Vec<u8>| Some(Validity::of(&*X509::from_pem(pem).ok()?).ok()?.from);
    files.values().filter_map(from).max()
}
