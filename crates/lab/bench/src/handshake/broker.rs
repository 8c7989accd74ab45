//! A Mosquitto of the suite's own, with certificates made for it.

use std::fs;

use anyhow::Result;
use pqiot_catalogue::Algorithm;
use pqiot_mqtt::{Endpoint, Identity};
use pqiot_os::{
    process::{self, Daemon},
    Address,
};
use pqiot_pki::Pki;
use pqiot_runs::Method;
use pqiot_tls::policy::{Tickets, TlsPolicy};
use tempfile::TempDir;

use super::network::Network;
use crate::{job::tls_library, mosquitto, worker};

pub struct Broker {
    pub endpoint: Endpoint,
    pki: Pki,
    /// Holds the throwaway keys, which must stay out of the results.
    folder: TempDir,
    mosquitto: Option<Daemon>,
}

impl Broker {
    /// `depth` is the number of CAs in its chain.
    pub fn new(pki: Pki, depth: u32, address: Address) -> Result<Self> {
        let folder = TempDir::new()?;
        let dir = folder.path();
        pki.write_throwaway(
            dir,
            "localhost",
            &["localhost".to_owned(), address.host.clone()],
            depth,
        )?;
        Ok(Self::in_folder(pki, folder, address))
    }

    /// Returns another broker with the same certificates, so that both send the same bytes.
    pub fn duplicate(&self, address: Address) -> Result<Self> {
        let folder = TempDir::new()?;
        for file in fs::read_dir(self.folder.path())? {
            let file = file?;
            fs::copy(file.path(), folder.path().join(file.file_name()))?;
        }
        Ok(Self::in_folder(self.pki, folder, address))
    }

    fn in_folder(pki: Pki, folder: TempDir, address: Address) -> Self {
        let dir = folder.path();
        let identity = pki.client.map(|_| Identity::in_folder(dir, "client"));
        let endpoint = Endpoint::new(address, Some(dir.join("ca.crt")), identity);
        Self { endpoint, pki, folder, mosquitto: None }
    }

    /// Stops the broker, and writes the configuration for its next start.
    pub fn configure(&mut self, groups: &[&'static Algorithm], method: Method) -> Result<()> {
        self.stop();
        let tickets = match method {
            Method::AsPublished | Method::Resumed => Tickets::Stateless,
            _ => Tickets::None,
        };
        let policy = TlsPolicy {
            groups,
            signatures: &self.pki.algorithms(),
            library: tls_library(method),
            tickets,
        };
        fs::write(self.folder.path().join("openssl.cnf"), policy.openssl_conf())?;
        let Address { host, port } = &self.endpoint.address;
        // `user root` means "stay who you are": it could not read the keys as another user.
        let configuration = format!(
            "user root\nlog_dest stderr\nconnection_messages false\nallow_anonymous true\nset_tcp_nodelay {}\n\
             listener {port} {host}\ntls_version tlsv1.3\ncafile ca.crt\ncertfile server.crt\nkeyfile server.key\nrequire_certificate {}\n",
            method != Method::AsPublished,
            self.endpoint.identity.is_some(),
        );
        Ok(fs::write(self.folder.path().join("mosquitto.conf"), configuration)?)
    }

    pub fn stop(&mut self) {
        self.mosquitto = None;
    }

    pub fn is_running(&mut self) -> bool {
        self.mosquitto.as_mut().is_some_and(Daemon::is_running)
    }

    /// Starts the broker, also after a crash, so that one algorithm cannot make the others fail.
    pub fn start_if_down(&mut self, network: &Network, portable: bool) -> Result<()> {
        if self.is_running() {
            return Ok(());
        }
        let mut command = network.at_broker(process::command("mosquitto"));
        worker::set_code_paths(&mut command, portable);
        self.mosquitto = Some(mosquitto::start(command, self.folder.path())?);
        Ok(())
    }
}
