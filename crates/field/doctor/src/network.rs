//! Tells a fault of the network from one of the broker. It asks DNS for the broker's name, and
//! sends nothing else.

use std::{
    fs,
    net::{IpAddr, ToSocketAddrs, UdpSocket},
};

use pqiot_device::keys::Device;

use crate::{
    check::{Check, Verdict},
    target::Target,
};

fn check(verdict: Verdict, finding: impl ToString) -> Check {
    Check::new("network", verdict, finding)
}

impl Target {
    pub(crate) fn network(&self) -> Check {
        let broker = self.settings.as_ref().ok().and_then(|settings| settings.broker.as_ref());
        let Some(broker) = broker.filter(|_| self.device == Device::Gateway) else {
            let routes = fs::read_to_string("/proc/net/route").unwrap_or_default();
            return match routes.lines().skip(1).find_map(|route| route.split('\t').next()) {
                Some(interface) => check(Verdict::Ok, format!("{interface} is up")),
                None => check(Verdict::Warning, "no interface has an IPv4 address")
                    .with_remedy("Check the cable, or [wifi] in pqiot.toml."),
            };
        };
        let Ok(addresses) = (&*broker.host, broker.port).to_socket_addrs() else {
            return check(Verdict::Failed, format!("{} has no address", broker.host)).with_remedy(
                "Check the cable or [wifi], the network's DNS, and the spelling of [broker] host.",
            );
        };
        let mut routes = addresses.filter_map(|peer| {
            let any: IpAddr = if peer.is_ipv4() { [0; 4].into() } else { [0_u8; 16].into() };
            let socket = UdpSocket::bind((any, 0)).ok()?;
            socket
                .connect(peer)
                .and_then(|()| socket.local_addr())
                .ok()
                .map(|own| (own.ip(), peer.ip()))
        });
        match routes.next() {
            Some((own, peer)) => {
                check(Verdict::Ok, format!("there is a route from {own} to {peer}"))
            }
            None => check(Verdict::Failed, format!("there is no route to {}", broker.host))
                .with_remedy("Check the cable or [wifi], and the network's DHCP."),
        }
    }
}
