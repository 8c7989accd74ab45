//! Where a broker is, and how a connection to it is secured.

use std::{
    fmt, fs,
    net::IpAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use openssl::x509::X509;
use pqiot_catalogue::{Algorithm, Library};
use pqiot_os::Address;
use pqiot_pki::{pem, Subject};
use serde::{Deserialize, Serialize};

/// How long to wait for the broker at each step.
pub const TIMEOUT: Duration = Duration::from_secs(30);

/// A broker, and the means to check it. Its certificate is always verified.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Endpoint {
    pub address: Address,
    /// None stands for the system's authorities.
    pub ca_file: Option<PathBuf>,
    pub identity: Option<Identity>,
    /// The folder that those files come from. If it has a crl.pem, a `Session` refuses a broker
    /// whose certificate is in that.
    pub folder: Option<PathBuf>,
    /// Skips the host name check. Use it only with a CA that has signed no other server.
    pub any_name: bool,
    /// A `Session` counts a silent link as lost after about twice this time.
    pub keep_alive: Duration,
    /// The group that a `Session` offers in place of `FIELD_GROUP`.
    #[serde(skip)]
    pub group: Option<&'static Algorithm>,
    /// The certificates' algorithms that OpenSSL may lack, for which a `Session` loads the provider.
    #[serde(skip)]
    pub signatures: Vec<&'static Algorithm>,
    /// The implementation that a `Session` has OpenSSL prefer, in the whole process.
    #[serde(skip)]
    pub library: Library,
    /// The account that a `Session` logs in with.
    #[serde(skip)]
    pub account: Option<Account>,
    /// Where to connect in place of the host's name. See [`Endpoint::routed`].
    #[serde(skip)]
    pub ipv6_address: Option<IpAddr>,
}

#[derive(Clone)]
pub struct Account {
    /// None stands for the common name in the client's certificate.
    pub username: Option<String>,
    pub password: Option<String>,
}

impl Account {
    pub fn if_given(username: Option<String>, password: Option<String>) -> Option<Self> {
        (username.is_some() || password.is_some()).then_some(Self { username, password })
    }
}

impl fmt::Debug for Account {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Account").field("username", &self.username).finish_non_exhaustive()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Identity {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

impl Identity {
    /// Names the files STEM.crt and STEM.key in `dir`.
    pub fn in_folder(dir: &Path, stem: &str) -> Self {
        let file = |suffix| dir.join(format!("{stem}.{suffix}"));
        Self { certificate: file("crt"), key: file("key") }
    }

    /// Returns a number that only the key's holder can compute, and that reveals nothing of it.
    pub fn secret_tag(&self) -> Option<u64> {
        let digest =
            openssl::sha::sha256(&[b"pqiot client id", &*fs::read(&self.key).ok()?].concat());
        Some(u64::from_be_bytes(*digest.first_chunk()?))
    }

    pub(crate) fn read_certificate(&self) -> Result<X509> {
        Ok(read_pem(&self.certificate, pem::certificates)?.remove(0))
    }

    /// Returns None if the certificate has no common name.
    pub fn subject(&self) -> Result<Option<Subject>> {
        Ok(Subject::of(&*self.read_certificate()?))
    }
}

pub(crate) fn read_pem<T>(path: &Path, parse: fn(&[u8]) -> Result<T>) -> Result<T> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    parse(&bytes).with_context(|| format!("cannot use {}", path.display()))
}

impl Endpoint {
    pub fn new(address: Address, ca_file: Option<PathBuf>, identity: Option<Identity>) -> Self {
        Self {
            address,
            ca_file,
            identity,
            folder: None,
            any_name: false,
            keep_alive: Duration::from_secs(30),
            group: None,
            signatures: Vec::new(),
            library: Library::default(),
            account: None,
            ipv6_address: None,
        }
    }

    /// Uses ca.crt, client.crt, client.key and crl.pem, if they are in `dir`.
    pub fn with_files_in(address: Address, dir: &Path) -> Self {
        let present = |name| Some(dir.join(name)).filter(|path| path.exists());
        let identity = present("client.crt").map(|_| Identity::in_folder(dir, "client"));
        Self { folder: Some(dir.to_owned()), ..Self::new(address, present("ca.crt"), identity) }
    }

    pub(crate) fn revocation_file(&self) -> Option<PathBuf> {
        self.folder.as_ref().map(|dir| dir.join("crl.pem")).filter(|file| file.exists())
    }

    /// Returns the files whose dates its connections depend on.
    pub fn dated_files(&self) -> Vec<PathBuf> {
        let own = self.identity.as_ref().map(|identity| identity.certificate.clone());
        let list = self.folder.as_ref().map(|dir| dir.join("crl.pem"));
        [self.ca_file.clone(), own, list].into_iter().flatten().collect()
    }

    /// Returns this endpoint for the network as it is now. Paho tries only the IPv4 address of a
    /// name that has one, so where there is no route to that, it must be given the IPv6 address.
    pub fn routed(&self) -> Self {
        if self.address.host.parse::<IpAddr>().is_ok() {
            return self.clone();
        }
        let routes = self.address.routes().unwrap_or_default();
        let needs_ipv6 = routes.iter().all(|route| route.peer.is_ipv6());
        let ipv6_address = routes.first().filter(|_| needs_ipv6).map(|route| route.peer);
        Self { ipv6_address, ..self.clone() }
    }

    pub fn uri(&self) -> String {
        let host = self.ipv6_address.map_or(self.address.host.clone(), |ip| ip.to_string());
        format!("ssl://{}", Address { host, port: self.address.port })
    }

    /// Returns true if Paho must check the broker's name. The policy does where Paho does not know it.
    pub fn has_paho_check_the_name(&self) -> bool {
        !self.any_name && self.ipv6_address.is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_read_back_as_written() {
        for text in ["broker.example.org:8883", "127.0.0.1:1", "[::1]:65535"] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn what_is_not_host_and_port_is_refused() {
        for text in ["host", ":1", "host:0", "host:65536", "ssl://host:1", "a b:1", "-i:1"] {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }
}
