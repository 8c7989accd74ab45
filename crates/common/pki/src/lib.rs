//! Small certificate authorities. A site has one root, and only a benchmark has intermediates.

mod credentials;
pub mod pem;
mod revocation;
mod subject;
mod validity;

use std::{fmt, path::Path, str::FromStr};

use anyhow::{bail, ensure, Result};
pub use credentials::{Credentials, Purpose, Request};
use pqiot_catalogue::Algorithm;
use pqiot_os::replace_file;
pub use revocation::{RevocationList, Revocations};
pub use subject::{describe, Subject};
pub use validity::Validity;

/// Finds a signature algorithm in the catalogue.
pub fn signature(name: &str) -> Result<&'static Algorithm> {
    let algorithm = pqiot_catalogue::find(name)?;
    ensure!(
        !algorithm.is_kem(),
        "{} cannot sign; `pqiot algorithms` lists those that can",
        algorithm.name
    );
    ensure!(
        !algorithm.is_user_module(),
        "{} is from a module, whose signatures only the cpu and memory suites measure",
        algorithm.name
    );
    Ok(algorithm)
}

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
        let (ca, server, client) =
            match text.split('/').map(signature).collect::<Result<Vec<_>>>()?[..] {
                [ca, server] => (ca, server, None),
                [ca, server, client] => (ca, server, Some(client)),
                _ => bail!("expected CA/SERVER or CA/SERVER/CLIENT, such as ML-DSA-65/ML-DSA-65"),
            };
        Self::new(ca, server, client)
    }
}

impl fmt::Display for Pki {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.ca.name, self.server.name)?;
        self.client.map_or(Ok(()), |client| write!(f, "/{}", client.name))
    }
}

impl Pki {
    pub fn new(
        ca: &'static Algorithm,
        server: &'static Algorithm,
        client: Option<&'static Algorithm>,
    ) -> Result<Self> {
        let mut all = [ca, server].into_iter().chain(client);
        if let Some(algorithm) = all.find(|algorithm| !algorithm.signs_certificates()) {
            bail!("certificates of {} would be too large for TLS, so only the cpu and memory suites measure it", algorithm.name);
        }
        if let Some(algorithm) =
            [server].into_iter().chain(client).find(|algorithm| algorithm.tls_scheme().is_none())
        {
            bail!("OpenSSL's TLS cannot sign with {0}, so only the CA can have it, as in {0}/ML-DSA-65", algorithm.name);
        }
        Ok(Self { ca, server, client })
    }

    /// Returns its algorithms, each once.
    pub fn algorithms(&self) -> Vec<&'static Algorithm> {
        let mut all = Vec::from_iter([self.ca, self.server].into_iter().chain(self.client));
        all.sort_by_key(|algorithm| algorithm.name);
        all.dedup_by_key(|algorithm| algorithm.name);
        all
    }

    /// Returns the benchmark's PKI. It is small and classical, since the benchmark compares key
    /// exchanges.
    pub fn for_benchmarks() -> Self {
        "ECDSA-P256/ECDSA-P256".parse().expect("it is in the catalogue")
    }

    pub fn write_for_loopback(&self, dir: &Path) -> Result<()> {
        self.write_throwaway(dir, "localhost", &["localhost".to_owned(), "127.0.0.1".to_owned()], 1)
    }

    /// Writes ca.crt, server.crt, server.key and, with a client, client.crt and client.key.
    ///
    /// `depth` counts the CAs, with the root. Above 1, each party's file has its whole chain, which
    /// OpenSSL would otherwise complete from ca.crt.
    ///
    /// No CA's key is kept, so none can sign another certificate. For that reason, and because a Pi
    /// has no clock, the certificates are valid at any date.
    pub fn write_throwaway(
        &self,
        dir: &Path,
        server: &str,
        hosts: &[String],
        depth: u32,
    ) -> Result<()> {
        let mut issuer =
            throwaway(self.ca, "pqiot local CA", Purpose::Authority(depth - 1)).self_sign()?;
        let root = issuer.certificate.to_pem()?;
        let mut chain = if depth > 1 { root.clone() } else { Vec::new() };
        for level in 2..=depth {
            let name = format!("pqiot local CA {level}");
            issuer = issuer.issue(throwaway(self.ca, &name, Purpose::Authority(depth - level)))?;
            chain.splice(..0, issuer.certificate.to_pem()?);
        }
        let parties = [("server", throwaway(self.server, server, Purpose::Server(hosts)))];
        let client =
            self.client.map(|client| ("client", throwaway(client, "local", Purpose::Client)));
        for (stem, request) in parties.into_iter().chain(client) {
            issuer.issue(request)?.write_with_chain(dir, stem, &chain)?;
        }
        // This is written last, so its presence means that the set is complete.
        replace_file(&dir.join("ca.crt"), &root, 0o644)
    }
}

fn throwaway<'a>(algorithm: &'a Algorithm, name: &'a str, purpose: Purpose<'a>) -> Request<'a> {
    Request { algorithm, name, member: None, purpose, validity: Validity::ALWAYS }
}
