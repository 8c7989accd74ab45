//! The files that one member gets. The CA's key and the signing key are never among them.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use openssl::x509::X509;
use pqiot_config::SettingsFile;
use pqiot_device::{
    keys::{pair, Device, Files, BENCHMARK_CA, CA, CRL},
    nodes::Nodes,
};
use pqiot_fleet::BROKER;
use pqiot_os::{make_private_folder, refuse_unless, replace_file, BadInput};
use pqiot_pki::{pem, Credentials};

use crate::{authority::serial, index::Role, site::Site};

/// All that one device is given.
pub struct Bundle {
    pub device: Device,
    pub settings: SettingsFile,
    pub keys: Files,
    pub nodes: Nodes,
}

impl Site {
    pub fn bundle(&self, name: &str) -> Result<Bundle> {
        match self.role_of(name)? {
            Role::Subscriber => Err(BadInput(format!(
                "{name} is a subscriber, and has no card; `pqiot site export` gives its files"
            ))
            .into()),
            Role::M4Node => Err(BadInput(format!("{name} is an M4 node, and has no card")).into()),
            Role::Gateway => {
                let mut keys = self.authority.member_files(name, &[Role::Gateway])?;
                let ca = fs::read(self.paths.benchmark().join(CA))
                    .context("cannot read the benchmark's CA")?;
                keys.insert(BENCHMARK_CA.to_owned(), ca);
                keys.insert(CRL.to_owned(), self.authority.revocation_list()?);
                let (settings, nodes) = (self.gateway_settings(name)?, self.nodes(name)?);
                Ok(Bundle { device: Device::Gateway, settings, keys, nodes })
            }
            Role::Broker | Role::Collector => {
                let (keys, settings) = (self.broker_keys()?, self.broker_settings()?);
                Ok(Bundle { device: Device::Broker, settings, keys, nodes: Nodes::default() })
            }
        }
    }

    /// Returns the broker's certificates and keys, with the revocation list.
    pub fn broker_keys(&self) -> Result<Files> {
        let mut keys = self.authority.member_files(BROKER, &[Role::Broker, Role::Collector])?;
        keys.insert(CRL.to_owned(), self.authority.revocation_list()?);
        let benchmark = Credentials::read(&self.paths.benchmark(), "server")?;
        keys.extend(pair("benchmark").into_iter().zip(benchmark.to_pem()?));
        Ok(keys)
    }

    /// Writes ca.crt, client.crt and client.key. It overwrites only that member's earlier files.
    pub fn export(&self, name: &str, out: &Path) -> Result<()> {
        let role = self.role_of(name)?;
        refuse_unless!(
            name != BROKER,
            "the broker is no client; `pqiot site write` gives its files"
        );
        let mut files = self.authority.member_files(name, &[role])?;
        if let Some(key) = files.get_mut("client.key") {
            *key = pem::seed_only(key)?;
        }
        refuse_unless!(!out.exists() || out.is_dir(), "{} is not a folder", out.display());
        let existing = Device::Gateway.read(out)?;
        let certificate = existing.get("client.crt").and_then(|pem| X509::from_pem(pem).ok());
        let serial = certificate.and_then(|certificate| serial(&certificate).ok());
        let is_same_member =
            serial.is_some_and(|serial| self.authority.index.find(name, &serial).is_some());
        refuse_unless!(
            is_same_member
                || files
                    .iter()
                    .all(|(name, ours)| existing.get(name).is_none_or(|theirs| theirs == ours)),
            "{} holds another client's files, which are never overwritten; name another folder",
            out.display()
        );
        make_private_folder(out)?;
        files.iter().try_for_each(|(name, content)| {
            replace_file(
                &out.join(name),
                content,
                if name.ends_with(".key") { 0o600 } else { 0o644 },
            )
        })
    }
}
