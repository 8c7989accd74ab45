//! What leaves the site's folder for one member. The CA's key and the signing key are in none.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use openssl::x509::{X509Ref, X509};
use pqiot_config as settings;
use pqiot_config::{edit, file, parse::parse_as, SettingsFile};
use pqiot_device::{
    keys::{pair, Device, Files, BENCHMARK_CA, CA, CRL},
    nodes::{self, Nodes},
};
use pqiot_os::{make_private_folder, refuse_unless, replace_file, BadInput};
use pqiot_pki::Credentials;

use super::{
    ledger::{moment, now, Role},
    Site, BROKER,
};

pub struct Bundle {
    pub device: Device,
    pub settings: SettingsFile,
    pub keys: Files,
    pub nodes: Nodes,
}

impl Site {
    pub fn bundle(&self, name: &str) -> Result<Bundle> {
        match self.ledger.newest(name)?.role {
            Role::Subscriber => Err(BadInput(format!(
                "{name} is a subscriber, and has no card; `pqiot site export` gives its files"
            ))
            .into()),
            Role::Gateway => {
                let mut keys = self.files(name, &[Role::Gateway])?;
                let ca = fs::read(self.benchmark_dir().join(CA))
                    .context("cannot read the benchmark's CA")?;
                keys.insert(BENCHMARK_CA.to_owned(), ca);
                let (settings, nodes) = (self.gateway_settings(name)?, self.nodes(name)?);
                Ok(Bundle { device: Device::Gateway, settings, keys, nodes })
            }
            Role::Broker | Role::Collector => {
                let (keys, settings) = (self.broker_keys()?, self.broker_settings()?);
                Ok(Bundle { device: Device::Broker, settings, keys, nodes: Nodes::default() })
            }
        }
    }

    /// With the revocation list.
    pub fn broker_keys(&self) -> Result<Files> {
        let mut keys = self.files(BROKER, &[Role::Broker, Role::Collector])?;
        keys.insert(CRL.to_owned(), self.revocation_list()?);
        let throwaway = Credentials::read(&self.benchmark_dir(), "server")?;
        keys.extend(pair("benchmark").into_iter().zip(throwaway.to_pem()?));
        Ok(keys)
    }

    /// Writes ca.crt, client.crt and client.key, over none but that member's earlier ones.
    pub fn export(&self, name: &str, out: &Path) -> Result<()> {
        let role = self.ledger.newest(name)?.role;
        refuse_unless!(
            name != BROKER,
            "the broker is no client; `pqiot site write` gives its files"
        );
        let files = self.files(name, &[role])?;
        refuse_unless!(!out.exists() || out.is_dir(), "{} is not a folder", out.display());
        let there = Device::Gateway.read(out)?;
        let certificate = there.get("client.crt").and_then(|pem| X509::from_pem(pem).ok());
        let serial = certificate.and_then(|it| serial(&it).ok());
        let is_its_own = self
            .ledger
            .certificates
            .iter()
            .any(|it| it.name == name && Some(&it.serial) == serial.as_ref());
        refuse_unless!(
            is_its_own
                || files.iter().all(|(name, ours)| there.get(name).is_none_or(|it| it == ours)),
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

    pub fn nodes(&self, gateway: &str) -> Result<Nodes> {
        Ok(Nodes::read(&self.member_dir(gateway, Role::Gateway).join(nodes::FILE))?)
    }

    /// Whether any gateway of the site has a node with this key.
    pub fn has_key_of(&self, node: &nodes::Node) -> bool {
        let has_it = |nodes: Nodes| nodes.iter().any(|(_, known)| known.key == node.key);
        self.gateways().into_iter().any(|name| self.nodes(name).is_ok_and(has_it))
    }

    pub fn gateway_settings(&self, name: &str) -> Result<SettingsFile> {
        let is_wanted = |section: &str| !matches!(section, "server" | "collector");
        let mut text = self.layers(&self.member_dir(name, Role::Gateway), is_wanted)?;
        // The broker knows it by the name in its certificate.
        text = edit::overlay(&text, &format!("gateway.name = '{name}'"), |_| true)?;
        if self.together(name, &text)?.settings.home_assistant.discovery {
            text = edit::overlay(&text, "home_assistant.topics_by_gateway = true", |_| true)?;
        }
        self.together(name, &text)
    }

    pub fn broker_settings(&self) -> Result<SettingsFile> {
        let is_wanted = |section: &str| {
            matches!(section, "broker" | "ssh" | "home_assistant" | "server" | "collector")
        };
        let text = self.layers(&self.dir.join(BROKER), is_wanted)?;
        self.together(BROKER, &edit::without(&text, "broker", "password")?)
    }

    /// The site's settings, and over them those in a member's folder.
    fn layers(&self, member: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<String> {
        let site = SettingsFile::read(&self.dir.join(settings::FILE))?;
        let text = edit::overlay("version = 1\n", &site.text, &is_wanted)?;
        let own = member.join(settings::FILE);
        if !own.exists() {
            return Ok(text);
        }
        let own = file::read(&own, |text| parse_as(&text, false).map(|_| text))?;
        edit::overlay(&edit::without_outdated(&text, &own, &self.ledger.hosts)?, &own, is_wanted)
    }

    fn together(&self, name: &str, text: &str) -> Result<SettingsFile> {
        let settings = parse_as(text, true).map_err(|mistakes| {
            BadInput(format!(
                "with the site's settings and {name}'s together, {}",
                mistakes[0].what
            ))
        })?;
        Ok(SettingsFile { path: self.dir.join(settings::FILE), text: text.to_owned(), settings })
    }

    /// The CA's certificate, and the member's own in those roles with their keys.
    fn files(&self, name: &str, roles: &[Role]) -> Result<Files> {
        let mut files = Files::from([(CA.to_owned(), self.ca.certificate.to_pem()?)]);
        for &role in roles {
            let own = self.credentials(name, role);
            let own =
                own.with_context(|| format!("`pqiot site renew DIR {name}` is needed first"))?;
            files.extend(pair(role.file_stem()).into_iter().zip(own.to_pem()?));
        }
        Ok(files)
    }

    fn credentials(&self, name: &str, role: Role) -> Result<Credentials> {
        let own = Credentials::read(&self.member_dir(name, role), role.file_stem())?;
        let serial = serial(&own.certificate)?;
        let entry =
            self.ledger.certificates.iter().find(|it| it.name == name && it.serial == serial);
        let entry = entry.context("its certificate is not among those that the site has issued")?;
        refuse_unless!(entry.revoked.is_none(), "its certificate is revoked");
        refuse_unless!(
            now() < entry.expires,
            "its certificate expired at {}",
            moment(entry.expires)
        );
        Ok(own)
    }
}

pub(super) fn serial(certificate: &X509Ref) -> Result<String> {
    Ok(certificate.serial_number().to_bn()?.to_hex_str()?.to_string())
}
