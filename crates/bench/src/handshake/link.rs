//! The way to the broker: a namespace with a Mosquitto of our own, or the real network.

use std::{fs, net::ToSocketAddrs, path::Path, process::Command};

use anyhow::{Context, Result};
use pqiot_algorithms::Algorithm;
use pqiot_mqtt::{broker::TlsPolicy, provider, Address, Endpoint, Identity};
use pqiot_programs::{self as programs, Daemon};
use pqiot_results::Scenario;
use tempfile::TempDir;

use super::namespace::{Namespace, MTU};
use crate::{worker, Target};

pub struct Link {
    pub endpoint: Endpoint,
    pub description: String,
    pub interface: String,
    /// Holds the throwaway keys, which must stay out of the results.
    scratch: TempDir,
    namespace: Option<Namespace>,
}

impl Link {
    pub fn open(target: &Target) -> Result<Self> {
        let scratch = TempDir::new()?;
        match target {
            Target::Local(pki) => {
                pki.write_for_loopback(scratch.path())?;
                Ok(Self {
                    endpoint: Endpoint::new(
                        Address { host: "127.0.0.1".to_owned(), port: 8883 },
                        Some(scratch.path().join("ca.crt")),
                        pki.client.map(|_| Identity::in_folder(scratch.path(), "client")),
                    ),
                    description: format!("loopback in a namespace, MTU {MTU}"),
                    interface: "lo".to_owned(),
                    namespace: Some(Namespace::new()?),
                    scratch,
                })
            }
            Target::Remote(endpoint) => {
                let interface = interface_towards(&endpoint.address)?;
                Ok(Self {
                    endpoint: endpoint.clone(),
                    description: format!("{interface} to {}", endpoint.address),
                    interface,
                    namespace: None,
                    scratch,
                })
            }
        }
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// The command, made to run on our side of the link.
    pub fn attach(&self, mut command: Command) -> Command {
        if let Some(namespace) = &self.namespace {
            namespace.admit(&mut command);
        }
        command
    }

    /// Starts the suite's own broker; none where the link leads to someone else's.
    pub fn start_broker(
        &self,
        groups: &[&'static Algorithm],
        scenario: Scenario,
        portable: bool,
    ) -> Result<Option<Daemon>> {
        if self.namespace.is_none() {
            return Ok(None);
        }
        let tuned = scenario == Scenario::Default;
        let policy = TlsPolicy { groups, session_tickets: !tuned };
        fs::write(self.scratch().join("openssl.cnf"), policy.openssl_conf())?;
        // `user root` means "stay who you are": it could not read the keys as another user.
        let configuration = format!(
            "user root\nlog_dest stderr\nconnection_messages false\nallow_anonymous true\nset_tcp_nodelay {tuned}\n\
             listener {} {}\ntls_version tlsv1.3\ncafile ca.crt\ncertfile server.crt\nkeyfile server.key\nrequire_certificate {}\n",
            self.endpoint.address.port,
            self.endpoint.address.host,
            self.endpoint.identity.is_some(),
        );
        fs::write(self.scratch().join("mosquitto.conf"), configuration)?;

        let mut mosquitto = self.attach(programs::command("mosquitto"));
        mosquitto.args(["-c", "mosquitto.conf"]).current_dir(self.scratch());
        mosquitto.env("OPENSSL_CONF", self.scratch().join("openssl.cnf"));
        mosquitto.envs(provider::folder().map(|folder| ("OPENSSL_MODULES", folder)));
        worker::set_code_paths(&mut mosquitto, portable);
        Daemon::start(&mut mosquitto, self.scratch().join("mosquitto.log"), " running").map(Some)
    }
}

fn interface_towards(address: &Address) -> Result<String> {
    let unknown = || format!("cannot find the address of {}", address.host);
    let found: Vec<_> =
        (&*address.host, address.port).to_socket_addrs().with_context(unknown)?.collect();
    // Paho takes an IPv4 address if there is one.
    let peer = found.iter().find(|it| it.is_ipv4()).or(found.first()).with_context(unknown)?;
    let route = programs::output_of(programs::command("ip").args([
        "route",
        "get",
        &peer.ip().to_string(),
    ]))?;
    let interface = route.split_whitespace().skip_while(|&word| word != "dev").nth(1);
    Ok(interface.with_context(|| format!("there is no route to {address}"))?.to_owned())
}
