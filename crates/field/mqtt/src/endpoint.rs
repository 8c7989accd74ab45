//! Where a broker is, and how a connection to it is secured.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{bail, ensure, Context, Result};
use openssl::{error::ErrorStack, x509::X509};
use paho_mqtt::{SslOptions, SslOptionsBuilder};
use pqiot_catalogue::{Algorithm, Library, TlsGroup};
use pqiot_os::Address;
use serde::{Deserialize, Serialize};

use crate::{diagnosis, hook, Handshake};

pub const TIMEOUT: Duration = Duration::from_secs(30);

/// A broker, and the means to check it. Its certificate is always verified.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Endpoint {
    pub address: Address,
    /// Without one, the system's authorities are trusted.
    pub ca_file: Option<PathBuf>,
    pub identity: Option<Identity>,
    /// Spares the check of its name: only for a CA that vouches for no other server.
    pub any_name: bool,
    /// For a `Session`, in place of `FIELD_GROUP`.
    #[serde(skip)]
    pub group: Option<&'static Algorithm>,
    /// For a `Session`: those of the certificates, where OpenSSL may lack them.
    #[serde(skip)]
    pub signatures: Vec<&'static Algorithm>,
    /// For a `Session`.
    #[serde(skip)]
    pub library: Library,
    /// For a `Session`.
    #[serde(skip)]
    pub account: Option<Account>,
}

#[derive(Clone)]
pub struct Account {
    /// Without one, the common name in the client's certificate.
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
    /// STEM.crt and STEM.key.
    pub fn in_folder(dir: &Path, stem: &str) -> Self {
        let file = |suffix| dir.join(format!("{stem}.{suffix}"));
        Self { certificate: file("crt"), key: file("key") }
    }

    /// Only the key's holder can work it out, and it says nothing about the key.
    pub fn secret_tag(&self) -> Option<u64> {
        let digest =
            openssl::sha::sha256(&[b"pqiot client id", &*fs::read(&self.key).ok()?].concat());
        Some(u64::from_be_bytes(*digest.first_chunk()?))
    }

    pub(crate) fn read_certificate(&self) -> Result<X509> {
        read_pem(&self.certificate, X509::from_pem)
    }
}

pub(crate) fn read_pem<T>(path: &Path, parse: fn(&[u8]) -> Result<T, ErrorStack>) -> Result<T> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    parse(&bytes).ok().with_context(|| format!("{} is damaged, or not in PEM form", path.display()))
}

impl Endpoint {
    pub fn new(address: Address, ca_file: Option<PathBuf>, identity: Option<Identity>) -> Self {
        Self {
            address,
            ca_file,
            identity,
            any_name: false,
            group: None,
            signatures: Vec::new(),
            library: Library::default(),
            account: None,
        }
    }

    /// With those of ca.crt, client.crt and client.key that are in `dir`.
    pub fn with_files_in(address: Address, dir: &Path) -> Self {
        let present = |name| Some(dir.join(name)).filter(|path| path.exists());
        let identity = present("client.crt").map(|_| Identity::in_folder(dir, "client"));
        Self::new(address, present("ca.crt"), identity)
    }

    pub fn uri(&self) -> String {
        format!("ssl://{}", self.address)
    }

    pub fn tls_options(&self) -> Result<SslOptions> {
        let mut ssl = SslOptionsBuilder::new();
        ssl.enable_server_cert_auth(true).verify(!self.any_name);
        if let Some(ca_file) = &self.ca_file {
            ssl.trust_store(ca_file)?;
        }
        if let Some(identity) = &self.identity {
            ssl.key_store(&identity.certificate)?.private_key(&identity.key)?;
        }
        Ok(ssl.finalize())
    }

    /// Has `connect` offer `group` alone, checks that it got it, and explains a failure.
    pub fn steer<T>(
        &self,
        group: TlsGroup,
        manner: hook::TlsOptions,
        connect: impl FnOnce() -> Result<T>,
    ) -> Result<(T, Handshake)> {
        hook::arm(group, manner);
        let (connected, seen) = (connect(), hook::outcome());
        let connected = match connected {
            Ok(connected) => connected,
            Err(error) => return Err(diagnosis::explain(self, group.name, seen, &error)),
        };
        let Some(hook::HandshakeOutcome { problem: None, done: Some(handshake), .. }) = seen else {
            bail!(
                "the connection to {} could not be steered, so its group is unknown",
                self.address
            );
        };
        ensure!(
            handshake.group.eq_ignore_ascii_case(group.name),
            "TLS negotiated the group {:?} in place of {}",
            handshake.group,
            group.name
        );
        Ok((connected, handshake))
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
