//! An M4 node's identity, as a file for a programmer.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use ihex::Record;
use pqiot_fleet::BROKER;
use pqiot_m4::identity::{self, Credentials, Identity, SIGNATURES};
use pqiot_os::{refuse_unless, replace_file, time::now, BadInput};

use crate::{index::Role, settings, site::Site};

const RECORD_BYTES: usize = 16;

impl Site {
    pub fn is_m4_node(&self, name: &str) -> Result<bool> {
        Ok(self.role_of(name)? == Role::M4Node)
    }

    pub(crate) fn check_takes_m4_nodes(&self) -> Result<()> {
        for algorithm in self.authority.index.pki()?.algorithms() {
            refuse_unless!(
                SIGNATURES.contains(&algorithm.name),
                "an M4 node has only {}, and this site's certificates use {}",
                SIGNATURES.join(" and "),
                algorithm.name
            );
        }
        Ok(())
    }

    /// Writes the node's key, certificates and settings in Intel HEX. Of existing files, it
    /// overwrites only an earlier identity of the same name.
    pub fn write_m4_identity(&self, name: &str, path: &Path) -> Result<()> {
        let shown = path.display();
        refuse_unless!(
            path.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("hex")),
            "{name} is an M4 node, so name a file for its identity, such as {name}.hex"
        );
        refuse_unless!(
            !path.exists() || owner_of(path).as_deref() == Some(name),
            "{shown} exists and is not an identity of {name}. It is a file of its own, beside the firmware; name another"
        );
        replace_file(path, to_hex(&self.m4_identity(name)?)?.as_bytes(), 0o600)
    }

    fn m4_identity(&self, name: &str) -> Result<Vec<u8>> {
        let settings = settings::of_m4_node(&self.paths, self.hosts(), name)?.settings;
        let broker =
            settings.broker.context(BadInput("the site's settings name no broker".into()))?;
        refuse_unless!(
            self.hosts().iter().any(|host| host.eq_ignore_ascii_case(&broker.host)),
            "{name} would refuse the broker, whose certificate has {} and not the `[broker] host` {}",
            self.hosts().join(", "),
            broker.host
        );
        refuse_unless!(
            broker.collector,
            "an M4 node keeps each reading until a collector confirms it, and this site has `[broker] collector = false`"
        );
        refuse_unless!(
            broker.password.is_none(),
            "an M4 node has only its certificate, and this site's broker asks for a `[broker] password`"
        );
        let (own, index) =
            (self.authority.member_credentials(name, Role::M4Node)?, &self.authority.index);
        let pki = index.pki()?;
        // A site that was restored from a backup may not know whose its other revocations are.
        let of_broker = index
            .certificates
            .iter()
            .filter(|entry| entry.name == BROKER && entry.revoked.is_some());
        let revoked = of_broker.map(|entry| &entry.serial).chain(index.other_revocations.keys());
        let revoked: Vec<_> = revoked.map(hex::decode).collect::<Result<_, _>>()?;
        let credentials = Credentials {
            broker: &broker.host,
            written: now().unsigned_abs(),
            ca: &self.authority.certificate().to_der()?,
            certificate: &own.certificate.to_der()?,
            algorithm: pki.client.unwrap_or(pki.server).name,
            key: &own.key().raw_private_key()?,
            revoked: revoked.iter().map(Vec::as_slice).collect(),
        };
        let bytes = Identity { name, interval_s: settings.m4.interval, credentials }.to_bytes();
        bytes.context("the broker has more revoked certificates than an M4 node can hold")
    }
}

fn to_hex(bytes: &[u8]) -> Result<String> {
    let start = identity::FLASH.start;
    let data = bytes.chunks(RECORD_BYTES).enumerate().map(|(index, chunk)| Record::Data {
        offset: start as u16 + (index * RECORD_BYTES) as u16,
        value: chunk.to_vec(),
    });
    let segment = Record::ExtendedLinearAddress((start >> 16) as u16);
    let records = Vec::from_iter([segment].into_iter().chain(data).chain([Record::EndOfFile]));
    Ok(ihex::create_object_file_representation(&records)?)
}

/// Returns the name in an identity's file, or None if it is any other file.
fn owner_of(path: &Path) -> Option<String> {
    // A record has three characters for each byte, with its address and its checksum.
    let is_small = path
        .metadata()
        .is_ok_and(|file| file.is_file() && file.len() < 4 * identity::FLASH.len() as u64);
    let text = is_small.then(|| fs::read_to_string(path).ok())??;
    let data = ihex::Reader::new(&text).filter_map(|record| match record {
        Ok(Record::Data { value, .. }) => Some(value),
        _ => None,
    });
    Some(Identity::from_bytes(&Vec::from_iter(data.flatten())).ok()?.name.to_owned())
}
