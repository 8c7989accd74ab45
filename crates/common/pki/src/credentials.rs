//! A key with its certificate, and the certificates and revocation lists that a CA signs.

use std::{fs, net::IpAddr, path::Path};

use anyhow::{ensure, Context, Result};
use openssl::{
    asn1::Asn1Time,
    bn::{BigNum, MsbOption},
    hash::MessageDigest,
    nid::Nid,
    pkey::{PKey, Private},
    x509::{
        extension::{
            AuthorityKeyIdentifier, BasicConstraints, CrlNumber, ExtendedKeyUsage, KeyUsage,
            SubjectAlternativeName, SubjectKeyIdentifier,
        },
        X509Builder, X509CrlBuilder, X509Name, X509RevokedBuilder, X509,
    },
};
use pqiot_catalogue::Algorithm;
use pqiot_os::replace_file;
use pqiot_tls::{digest_for, provider};

use crate::{pem, revocation::Revocations, validity::Validity};

pub struct Request<'a> {
    pub algorithm: &'a Algorithm,
    /// The common name, which a broker takes for the user name.
    pub name: &'a str,
    /// Tells apart those who share a common name.
    pub member: Option<&'a str>,
    pub purpose: Purpose<'a>,
    pub validity: Validity,
}

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// A CA that may have this many intermediate CAs below it.
    Authority(u32),
    /// A server with these host names and addresses.
    Server(&'a [String]),
    Client,
    Signing,
}

impl Request<'_> {
    pub fn self_sign(self) -> Result<Credentials> {
        self.sign(None)
    }

    fn sign(self, issuer: Option<&Credentials>) -> Result<Credentials> {
        let key = pqiot_tls::signing_key(self.algorithm);
        let key = key.with_context(|| format!("cannot make a key for {}", self.algorithm.name))?;
        let mut subject = X509Name::builder()?;
        subject.append_entry_by_nid(Nid::COMMONNAME, self.name)?;
        if let Some(member) = self.member {
            subject.append_entry_by_nid(Nid::USERID, member)?;
        }
        let subject = subject.build();
        let mut serial = BigNum::new()?;
        serial.rand(127, MsbOption::ONE, false)?;

        let mut builder = X509::builder()?;
        builder.set_version(2)?;
        builder.set_serial_number(&*serial.to_asn1_integer()?)?;
        builder.set_subject_name(&subject)?;
        builder
            .set_issuer_name(issuer.map_or(&subject, |issuer| issuer.certificate.subject_name()))?;
        builder.set_not_before(&*Asn1Time::from_unix(self.validity.from)?)?;
        builder.set_not_after(&*Asn1Time::from_unix(self.validity.until)?)?;
        builder.set_pubkey(&key)?;
        add_extensions(&mut builder, self.purpose, issuer)?;

        let signer = issuer.map_or(&key, |issuer| &issuer.key);
        builder.sign(signer, digest(signer))?;
        Ok(Credentials { key, certificate: builder.build() })
    }
}

pub struct Credentials {
    key: PKey<Private>,
    pub certificate: X509,
}

impl Credentials {
    pub fn from_pem(certificate: &[u8], key: &[u8]) -> Result<Self> {
        let parse = || {
            Ok::<_, anyhow::Error>(
                pem::certificates(certificate).context("the certificate")?.remove(0),
            )
        };
        if parse()?.public_key().is_err() {
            provider::load().context("OpenSSL alone does not know the certificate's algorithm")?;
        }
        let (certificate, key) = (parse()?, pem::private_key(key).context("the key")?);
        ensure!(certificate.public_key()?.public_eq(&key), "the key is not the certificate's");
        Ok(Self { key, certificate })
    }

    /// Reads STEM.crt and STEM.key.
    pub fn read(dir: &Path, stem: &str) -> Result<Self> {
        let path = dir.join(stem);
        let file = |suffix| fs::read(path.with_extension(suffix));
        let read = || Self::from_pem(&file("crt")?, &file("key")?);
        read().with_context(|| format!("cannot use {}.crt and .key", path.display()))
    }

    pub fn write(&self, dir: &Path, stem: &str) -> Result<()> {
        self.write_with_chain(dir, stem, &[])
    }

    /// Writes STEM.key, and STEM.crt with the PEM of `chain` after the certificate.
    pub(crate) fn write_with_chain(&self, dir: &Path, stem: &str, chain: &[u8]) -> Result<()> {
        let (path, [certificate, key]) = (dir.join(stem), self.to_pem()?);
        replace_file(&path.with_extension("key"), &key, 0o600)?;
        replace_file(&path.with_extension("crt"), &[&certificate, chain].concat(), 0o644)
    }

    /// Returns the certificate and the key.
    pub fn to_pem(&self) -> Result<[Vec<u8>; 2]> {
        Ok([self.certificate.to_pem()?, self.key.private_key_to_pem_pkcs8()?])
    }

    pub fn key(&self) -> &PKey<Private> {
        &self.key
    }

    pub fn issue(&self, request: Request) -> Result<Self> {
        request.sign(Some(self))
    }

    /// Signs a revocation list, as PEM. It is valid for as long as the CA is, since a broker with an expired list refuses everyone.
    pub fn revocation_list(&self, revoked: &Revocations) -> Result<Vec<u8>> {
        let mut list = X509CrlBuilder::new()?;
        list.set_issuer_name(self.certificate.subject_name())?;
        list.set_last_update(self.certificate.not_before())?;
        list.set_next_update(self.certificate.not_after())?;
        for (serial, &when) in revoked {
            let mut entry = X509RevokedBuilder::new()?;
            entry.set_serial_number(&*BigNum::from_hex_str(serial)?.to_asn1_integer()?)?;
            entry.set_revocation_date(&*Asn1Time::from_unix(when)?)?;
            list.add_revoked(entry.build())?;
        }
        let context_source = X509::builder()?;
        let context = context_source.x509v3_context(Some(&self.certificate), None);
        list.append_extension(AuthorityKeyIdentifier::new().keyid(true).build(&context)?)?;
        list.append_extension(
            CrlNumber::new(BigNum::from_u32(revoked.len() as u32 + 1)?)?.build()?,
        )?;
        list.sort()?;
        list.sign(&self.key, digest(&self.key))?;
        Ok(list.build()?.to_pem()?)
    }
}

fn digest(signer: &PKey<Private>) -> MessageDigest {
    digest_for(signer).unwrap_or(MessageDigest::null())
}

fn add_extensions(
    builder: &mut X509Builder,
    purpose: Purpose,
    issuer: Option<&Credentials>,
) -> Result<()> {
    let context = builder.x509v3_context(issuer.map(|issuer| &*issuer.certificate), None);
    let mut extensions = vec![SubjectKeyIdentifier::new().build(&context)?];
    match purpose {
        Purpose::Authority(intermediates) => {
            extensions
                .push(BasicConstraints::new().critical().ca().pathlen(intermediates).build()?);
            extensions.push(KeyUsage::new().critical().key_cert_sign().crl_sign().build()?);
        }
        Purpose::Server(hosts) => {
            let mut names = SubjectAlternativeName::new();
            for host in hosts {
                match host.parse::<IpAddr>() {
                    Ok(_) => names.ip(host),
                    Err(_) => names.dns(host),
                };
            }
            extensions.push(names.build(&context)?);
            extensions.push(ExtendedKeyUsage::new().server_auth().build()?);
        }
        Purpose::Client => extensions.push(ExtendedKeyUsage::new().client_auth().build()?),
        Purpose::Signing => extensions.push(ExtendedKeyUsage::new().code_signing().build()?),
    }
    if !matches!(purpose, Purpose::Authority(_)) {
        extensions.push(KeyUsage::new().critical().digital_signature().build()?);
    }
    if issuer.is_some() {
        extensions.push(AuthorityKeyIdentifier::new().keyid(true).build(&context)?);
    }
    Ok(extensions.into_iter().try_for_each(|extension| builder.append_extension(extension))?)
}
