//! The site's certificate authority: it issues and revokes, and records both in the index.

use std::fs;

use anyhow::{Context, Result};
use openssl::x509::X509Ref;
use pqiot_device::keys::{self, pair, Files, CA, CRL};
use pqiot_os::{
    make_private_folder, refuse_unless, replace_file,
    time::{now, rfc3339, DAY},
};
use pqiot_pki::{Credentials, Pki, Purpose, Request, RevocationList, Validity};
use pqiot_tls::provider;

use crate::{
    change::Change,
    index::{Entry, Index, Role},
    paths::SitePaths,
};

const CA_DAYS: i64 = 30 * 365;
const SIGNING_ALGORITHM: &str = "ML-DSA-65";

pub struct Authority {
    paths: SitePaths,
    ca: Credentials,
    pub index: Index,
}

impl Authority {
    /// Makes a new CA, signing key and benchmark keys.
    pub fn create(paths: SitePaths, change: &Change, pki: &Pki, hosts: &[String]) -> Result<Self> {
        // It is valid from yesterday, for a broker whose clock is a little behind this one.
        let validity = Validity { from: now() - DAY, until: now() + CA_DAYS * DAY };
        // A random tag in the name lets an error say that a certificate is another site's.
        let mut tag = [0; 4];
        openssl::rand::rand_bytes(&mut tag)?;
        let self_signed = |algorithm, label: &str, purpose| {
            let name = &format!("pqiot {label} {}", hex::encode(tag));
            Request { algorithm, name, member: None, purpose, validity }.self_sign()
        };
        let ca = self_signed(pki.ca, "site CA", Purpose::Authority(0))?;
        ca.write(&change.written.root, "ca")?;
        self_signed(pqiot_pki::signature(SIGNING_ALGORITHM)?, "signing key", Purpose::Signing)?
            .write(&change.written.root, "signing")?;
        let authority = Self { paths, ca, index: Index::new(pki, hosts) };
        authority.make_benchmark_keys(change)?;
        Ok(authority)
    }

    pub fn open(paths: SitePaths) -> Result<Self> {
        let index = Index::read(&paths.root)?;
        load_provider_for(&index.pki()?)?;
        Ok(Self { ca: Credentials::read(&paths.root, "ca")?, paths, index })
    }

    pub fn certificate(&self) -> &X509Ref {
        &self.ca.certificate
    }

    /// Reads the key that signs updates and orders.
    pub fn signing_key(&self) -> Result<Credentials> {
        Credentials::read(&self.paths.root, "signing")
    }

    /// Gives each member a new key and certificate.
    pub fn issue(
        &mut self,
        change: &Change,
        members: &[(&str, Role)],
        days: Option<u32>,
    ) -> Result<()> {
        let (pki, ca) = (self.index.pki()?, Validity::of(self.certificate())?);
        refuse_unless!(
            (ca.from..ca.until).contains(&now()),
            "by this computer's clock, the site's CA is not valid; check the clock"
        );
        for &(name, role) in members {
            let (common_name, member, purpose) = match role {
                Role::Broker => ("pqiot broker", None, Purpose::Server(&self.index.hosts)),
                Role::Collector => (keys::COLLECTOR, None, Purpose::Client),
                Role::Gateway | Role::M4Node => (name, None, Purpose::Client),
                Role::Subscriber => (keys::SUBSCRIBER, Some(name), Purpose::Client),
            };
            let expires =
                ca.until.min(now() + i64::from(days.unwrap_or(role.default_days())) * DAY);
            let issued = self.ca.issue(Request {
                algorithm: pki.client.filter(|_| role != Role::Broker).unwrap_or(pki.server),
                name: common_name,
                member,
                purpose,
                // The CA's start is the only time that a gateway with no clock knows has passed.
                validity: Validity { from: ca.from, until: expires },
            })?;

            let dir = change.written.member(name, role);
            make_private_folder(&dir)?;
            issued.write(&dir, role.file_stem())?;
            let (name, serial) = (name.to_owned(), serial(&issued.certificate)?);
            let entry = Entry { name, role, serial, issued: Some(now()), expires, revoked: None };
            self.index.insert(self.index.certificates.len(), entry);
        }
        Ok(())
    }

    /// Issues a certificate for the admin's computer. It lasts a day, and is not in the index.
    pub fn issue_for_admin(&self) -> Result<Credentials> {
        let pki = self.index.pki()?;
        self.ca.issue(Request {
            algorithm: pki.client.unwrap_or(pki.server),
            name: keys::ADMIN,
            member: None,
            purpose: Purpose::Client,
            validity: Validity { from: Validity::of(self.certificate())?.from, until: now() + DAY },
        })
    }

    /// Revokes those members' certificates, or only the ones that were renewed. Returns how many.
    pub fn revoke(&mut self, names: &[String], only_replaced: bool) -> usize {
        let mut count = 0;
        for position in 0..self.index.certificates.len() {
            let is_selected = !only_replaced || self.index.is_replaced(position);
            let entry = &mut self.index.certificates[position];
            if is_selected && entry.revoked.is_none() && names.contains(&entry.name) {
                entry.revoked = Some(now());
                count += 1;
            }
        }
        count
    }

    /// Adds names for the broker's next certificate. Only a new name replaces the benchmark's keys,
    /// since every gateway must then be given their CA again.
    pub fn add_hosts(&mut self, change: &Change, hosts: &[String]) -> Result<()> {
        let new =
            Vec::from_iter(hosts.iter().filter(|host| !self.index.hosts.contains(host)).cloned());
        if new.is_empty() {
            return Ok(());
        }
        self.index.hosts.extend(new);
        self.make_benchmark_keys(change)
    }

    /// Returns crl.pem if it has the index's revocations, and otherwise signs a new list.
    pub fn revocation_list(&self) -> Result<Vec<u8>> {
        self.current_list().map_or_else(|| self.ca.revocation_list(&self.index.revocations()), Ok)
    }

    pub fn current_list(&self) -> Option<Vec<u8>> {
        let pem = fs::read(self.paths.root.join(CRL)).ok()?;
        let list = RevocationList::from_pem(&pem)
            .ok()
            .filter(|list| list.is_signed_by(self.certificate()))?;
        list.revocations().ok()?.keys().eq(self.index.revocations().keys()).then_some(pem)
    }

    /// Returns the CA's certificate, and the member's certificate and key for each of `roles`.
    pub fn member_files(&self, name: &str, roles: &[Role]) -> Result<Files> {
        let mut files = Files::from([(CA.to_owned(), self.certificate().to_pem()?)]);
        for &role in roles {
            let credentials = self.member_credentials(name, role)?;
            files.extend(pair(role.file_stem()).into_iter().zip(credentials.to_pem()?));
        }
        Ok(files)
    }

    pub fn member_credentials(&self, name: &str, role: Role) -> Result<Credentials> {
        self.valid_credentials(name, role)
            .with_context(|| format!("`pqiot site renew DIR {name}` is needed first"))
    }

    fn valid_credentials(&self, name: &str, role: Role) -> Result<Credentials> {
        let credentials = Credentials::read(&self.paths.member(name, role), role.file_stem())?;
        let entry = self.index.find(name, &serial(&credentials.certificate)?);
        let entry = entry.context("its certificate is not among those that the site has issued")?;
        refuse_unless!(entry.revoked.is_none(), "its certificate is revoked");
        refuse_unless!(
            now() < entry.expires,
            "its certificate expired at {}",
            rfc3339(entry.expires)
        );
        Ok(credentials)
    }

    fn make_benchmark_keys(&self, change: &Change) -> Result<()> {
        let dir = change.written.benchmark();
        make_private_folder(&dir)?;
        Pki::for_benchmarks().write_throwaway(&dir, "pqiot benchmark", &self.index.hosts, 1)
    }

    /// Adds the index and the revocation list to `change`, and commits it.
    pub fn commit(&self, change: Change) -> Result<()> {
        self.index.write(&change.written.root)?;
        replace_file(&change.written.root.join(CRL), &self.revocation_list()?, 0o644)?;
        change.commit()
    }
}

/// Loads pqiot's provider if OpenSSL lacks one of those algorithms.
pub fn load_provider_for(pki: &Pki) -> Result<()> {
    if pki.algorithms().iter().any(|algorithm| algorithm.needs_provider()) {
        provider::load()?;
    }
    Ok(())
}

/// Returns a certificate's serial number in hexadecimal, as the index has it.
pub fn serial(certificate: &X509Ref) -> Result<String> {
    Ok(certificate.serial_number().to_bn()?.to_hex_str()?.to_string())
}

pub fn signer(credentials: &Credentials) -> pqiot_signing::Signer {
    pqiot_signing::Signer { certificate: &credentials.certificate, key: credentials.key() }
}
