//! The way to the broker: a namespace, an emulated link, or the real network.

use std::{net::ToSocketAddrs, process::Command};

use anyhow::{Context, Result};
use pqiot_os::{process as programs, Address};

use crate::{
    link::{self, Emulated},
    namespace::Namespace,
    session::Session,
    Target,
};

const ETHERNET_MTU: u16 = 1500;

pub struct Network {
    pub description: String,
    /// The client's.
    pub interface: String,
    /// The broker's.
    pub host: String,
    /// What a frame in the capture should not exceed.
    pub mtu: u16,
    kind: Kind,
}

enum Kind {
    Loopback(Namespace),
    Emulated(Emulated),
    Real,
}

impl Network {
    pub fn open(session: &mut Session) -> Result<Self> {
        let plan = session.plan;
        Ok(match (&plan.target, &plan.link) {
            (Target::Remote(endpoint), _) => {
                let interface = interface_towards(&endpoint.address)?;
                let description = format!("{interface} to {}", endpoint.address);
                Self {
                    description,
                    interface,
                    host: endpoint.address.host.clone(),
                    mtu: ETHERNET_MTU,
                    kind: Kind::Real,
                }
            }
            (Target::Local(_), None) => {
                let namespace = Namespace::new()?;
                namespace.bring_up("lo", ETHERNET_MTU)?;
                Self {
                    description: format!("loopback in a namespace, MTU {ETHERNET_MTU}"),
                    interface: "lo".to_owned(),
                    host: "127.0.0.1".to_owned(),
                    mtu: ETHERNET_MTU,
                    kind: Kind::Loopback(namespace),
                }
            }
            (Target::Local(_), Some(link)) => {
                let emulated = Emulated::new(link)?;
                let mut found = link::probe::run(session, link, &emulated)
                    .context("the probe of the link failed")?;
                found.doubts.extend(
                    session.conditions().link.take().into_iter().flat_map(|earlier| earlier.doubts),
                );
                session.conditions().link = Some(found);
                Self {
                    description: format!("{} by netem, MTU {}", link.name, link.mtu),
                    interface: link::INTERFACE.to_owned(),
                    host: link::BROKER.to_owned(),
                    mtu: link.mtu,
                    kind: Kind::Emulated(emulated),
                }
            }
        })
    }

    /// The command, made to run at the client's end.
    pub fn at_client(&self, command: Command) -> Command {
        match &self.kind {
            Kind::Loopback(client) | Kind::Emulated(Emulated { client, .. }) => {
                client.admit(command)
            }
            Kind::Real => command,
        }
    }

    pub fn at_broker(&self, command: Command) -> Command {
        match &self.kind {
            Kind::Emulated(link) => link.broker.admit(command),
            _ => self.at_client(command),
        }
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
