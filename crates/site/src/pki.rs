//! A small certificate authority: one root, no intermediate.

use std::{fmt, net::IpAddr, path::Path, str::FromStr};

use anyhow::{bail, ensure, Context, Result};
use openssl::{
    asn1::Asn1Time,
    bn::{BigNum, MsbOption},
    hash::MessageDigest,
    nid::Nid,
    pkey::{PKey, Private},
    x509::{
        extension::{
            AuthorityKeyIdentifier, BasicConstraints, ExtendedKeyUsage, KeyUsage,
            SubjectAlternativeName, SubjectKeyIdentifier,
        },
        X509Builder, X509Name, X509,
    },
};
use pqiot_algorithms::{digest_for, Algorithm, Kind};
use pqiot_results::replace_file;

/// The signature algorithm of each party, written `CA/SERVER[/CLIENT]`.
#[derive(Debug, Clone, Copy)]
pub struct Pki {
    pub ca: &'static Algorithm,
    pub server: &'static Algorithm,
    pub client: Option<&'static Algorithm>,
}

impl FromStr for Pki {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let signature = |name: &str| {
            let algorithm = pqiot_algorithms::find(name)?;
            let signs = matches!(algorithm.kind, Kind::Signature { .. });
            ensure!(
                signs,
                "{} cannot sign; `pqiot algorithms` lists those that can",
                algorithm.name
            );
            Ok(algorithm)
        };
        match text.split('/').map(signature).collect::<Result<Vec<_>>>()?[..] {
            [ca, server] => Ok(Self { ca, server, client: None }),
            [ca, server, client] => Ok(Self { ca, server, client: Some(client) }),
            _ => bail!("expected CA/SERVER or CA/SERVER/CLIENT, such as ML-DSA-65/ML-DSA-65"),
        }
    }
}

impl fmt::Display for Pki {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.ca.name, self.server.name)?;
        self.client.map_or(Ok(()), |client| write!(f, "/{}", client.name))
    }
}

impl Pki {
    /// Writes ca.crt, server.crt, server.key and, with a client, client.crt and client.key, for
    /// a broker on this machine's loopback.
    ///
    /// The CA's key is not kept, so it can never vouch for anyone else. For that reason, and
    /// because a Pi has no clock, the certificates are valid at any date.
    pub fn write_for_loopback(&self, dir: &Path) -> Result<()> {
        let ca = Credentials::new(self.ca, "pqiot local CA", Role::Authority, None)?;
        let server = Role::Server(&["localhost", "127.0.0.1"]);
        Credentials::new(self.server, "localhost", server, Some(&ca))?.write(dir, "server")?;
        if let Some(algorithm) = self.client {
            Credentials::new(algorithm, "local", Role::Client, Some(&ca))?.write(dir, "client")?;
        }
        // Last, so that its presence means that the set is whole.
        replace_file(&dir.join("ca.crt"), &ca.certificate.to_pem()?, 0o644)
    }
}

enum Role<'a> {
    Authority,
    Server(&'a [&'a str]),
    Client,
}

struct Credentials {
    key: PKey<Private>,
    certificate: X509,
}

impl Credentials {
    /// Self-signed if there is no issuer.
    fn new(algorithm: &Algorithm, name: &str, role: Role, issuer: Option<&Self>) -> Result<Self> {
        let key = algorithm
            .primary()
            .signing_key()
            .with_context(|| format!("cannot make a key for {}", algorithm.name))?;
        let mut subject = X509Name::builder()?;
        subject.append_entry_by_nid(Nid::COMMONNAME, name)?;
        let subject = subject.build();
        let mut serial = BigNum::new()?;
        serial.rand(127, MsbOption::ONE, false)?;

        let mut draft = X509::builder()?;
        draft.set_version(2)?;
        draft.set_serial_number(&*serial.to_asn1_integer()?)?;
        draft.set_subject_name(&subject)?;
        draft.set_issuer_name(issuer.map_or(&subject, |it| it.certificate.subject_name()))?;
        draft.set_not_before(&*Asn1Time::from_unix(0)?)?;
        draft.set_not_after(&*Asn1Time::from_str_x509("99991231235959Z")?)?; // RFC 5280: never
        draft.set_pubkey(&key)?;
        add_extensions(&mut draft, role, issuer)?;

        let signer = issuer.map_or(&key, |it| &it.key);
        draft.sign(signer, digest_for(signer).unwrap_or(MessageDigest::null()))?;
        Ok(Self { key, certificate: draft.build() })
    }

    fn write(&self, dir: &Path, name: &str) -> Result<()> {
        let path = dir.join(name);
        replace_file(&path.with_extension("key"), &self.key.private_key_to_pem_pkcs8()?, 0o600)?;
        replace_file(&path.with_extension("crt"), &self.certificate.to_pem()?, 0o644)
    }
}

fn add_extensions(draft: &mut X509Builder, role: Role, issuer: Option<&Credentials>) -> Result<()> {
    let context = draft.x509v3_context(issuer.map(|it| &*it.certificate), None);
    let mut extensions = vec![SubjectKeyIdentifier::new().build(&context)?];
    match role {
        Role::Authority => {
            extensions.push(BasicConstraints::new().critical().ca().pathlen(0).build()?);
            extensions.push(KeyUsage::new().critical().key_cert_sign().crl_sign().build()?);
        }
        Role::Server(hosts) => {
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
        Role::Client => extensions.push(ExtendedKeyUsage::new().client_auth().build()?),
    }
    if issuer.is_some() {
        extensions.push(KeyUsage::new().critical().digital_signature().build()?);
        extensions.push(AuthorityKeyIdentifier::new().keyid(true).build(&context)?);
    }
    Ok(extensions.into_iter().try_for_each(|it| draft.append_extension(it))?)
}
