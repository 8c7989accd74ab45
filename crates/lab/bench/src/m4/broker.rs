//! A Mosquitto on loopback whose TLS is that of a site's broker, and the credentials of its client.

use std::{
    fs,
    net::{Ipv4Addr, SocketAddr, TcpListener},
};

use anyhow::{Context, Result};
use openssl::x509::X509;
use pqiot_catalogue::{Algorithm, Library};
use pqiot_m4::identity;
use pqiot_m4_jobs::Job;
use pqiot_os::{
    process::{self, Daemon},
    time::now,
};
use pqiot_pki::{Credentials, Pki};
use pqiot_tls::{
    policy::{Tickets, TlsPolicy},
    provider,
};
use tempfile::TempDir;

use crate::mosquitto;

pub struct Broker {
    pub address: SocketAddr,
    group: &'static Algorithm,
    pki: Pki,
    /// The CA's certificate, and the client's certificate and key.
    files: [Vec<u8>; 3],
    _mosquitto: Daemon,
    _folder: TempDir,
}

impl Broker {
    pub fn start(group: &'static Algorithm, pki: Pki) -> Result<Self> {
        let (folder, signatures) = (TempDir::new()?, pki.algorithms());
        let dir = folder.path();
        if signatures.iter().any(|algorithm| algorithm.needs_provider()) {
            provider::load()?;
        }
        pki.write_for_loopback(dir)?;
        let client = Credentials::read(dir, "client")?;
        let files = [
            X509::from_pem(&fs::read(dir.join("ca.crt"))?)?.to_der()?,
            client.certificate.to_der()?,
            client.key().raw_private_key().context("cannot export the client's key")?,
        ];

        let (library, tickets) = (Library::Openssl, Tickets::Cached);
        let policy = TlsPolicy { groups: &[group], signatures: &signatures, library, tickets };
        fs::write(dir.join("openssl.cnf"), policy.openssl_conf())?;
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        // The plugin keeps the root CA out of the handshake.
        let configuration = format!(
            "user root\nlog_dest stderr\nconnection_messages false\nallow_anonymous true\nset_tcp_nodelay true\n\
             plugin {}\nlistener {} {}\ntls_version tlsv1.3\n\
             cafile ca.crt\ncertfile server.crt\nkeyfile server.key\nrequire_certificate true\n",
            provider::path_of("pqiot-tickets").display(),
            address.port(),
            address.ip(),
        );
        fs::write(dir.join("mosquitto.conf"), configuration)?;
        let mosquitto = mosquitto::start(process::command("mosquitto"), dir)?;
        Ok(Self { address, group, pki, files, _mosquitto: mosquitto, _folder: folder })
    }

    pub fn job(&self) -> Job {
        let ([ca, certificate, key], Pki { server, client, .. }) = (&self.files, self.pki);
        let mut signatures = vec![server.name, self.pki.ca.name];
        signatures.dedup();
        let credentials = identity::Credentials {
            broker: "localhost",
            written: now().unsigned_abs(),
            ca,
            certificate,
            algorithm: client.unwrap_or(server).name,
            key,
            revoked: Vec::new(),
        };
        Job::Connections { group: self.group.name, signatures, credentials }
    }
}
