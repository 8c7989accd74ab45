//! The certificates and keys of a device, as files in a folder: on a card, then on the device.

use std::{collections::BTreeMap, path::Path};

use anyhow::{bail, ensure, Context, Result};
use openssl::x509::{X509Crl, X509};
use pqiot_os::read_if_exists;
use pqiot_pki::{Credentials, Validity};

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
        let other = if self == Self::Gateway { BENCHMARK_CA } else { CRL };
        let pairs = self.pairs().iter().flat_map(|stem| pair(stem));
        [CA, other, SIGNING, ORDER_KEY].map(str::to_owned).into_iter().chain(pairs).collect()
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
            let is_valid = match &**name {
                CA | BENCHMARK_CA | SIGNING => {
                    X509::stack_from_pem(content).is_ok_and(|chain| !chain.is_empty())
                }
                CRL => X509Crl::from_pem(content).is_ok(),
                ORDER_KEY => pqiot_signing::order::Key::from_json(content).is_ok(),
                _ => true,
            };
            ensure!(is_valid, "{name} is damaged, or not in PEM form");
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
