//! What a connection to the broker needs: the time, a network and certificates.

use std::{
    fs,
    net::{IpAddr, ToSocketAddrs, UdpSocket},
    time::SystemTime,
};

use openssl::x509::X509;
use pqiot_device::keys::{self, Device};
use pqiot_gateway::status::ClockSource;
use pqiot_os::{
    process::{command, output_of},
    unix_seconds,
};
use pqiot_pki::Validity;

use crate::{
    finding::{failed, ok, unknown, warning, Finding},
    target::Target,
};

const DAY: i64 = 86_400;
const WARN_DAYS_AHEAD: i64 = 90;
const SET_THE_CLOCK: &str = "Let it reach a time server (UDP port 123), or set it with `date -s`.";
const RENEW: &str =
    "On the admin's computer, run `pqiot site renew`, and then `pqiot site push` or `write`.";

impl Target {
    pub(super) fn clock(&self) -> Finding {
        let now = SystemTime::now();
        let shown = humantime::format_rfc3339_seconds(now);
        let floor = self.device.read(&self.keys).ok().and_then(|files| keys::earliest_time(&files));
        let source = match (&self.status, &self.home.clock_flag) {
            (Ok(status), _) => status.clock_source,
            (Err(_), Some(flag)) => flag.exists().then_some(ClockSource::TimeServer),
            (Err(_), None) => Some(ClockSource::System),
        };
        match source {
            _ if floor.is_some_and(|floor| unix_seconds(now) < floor) => {
                failed(format!("it says {shown}, before its certificates were made"), SET_THE_CLOCK)
            }
            None => {
                warning(format!("it says {shown}, and no time server has set it"), SET_THE_CLOCK)
            }
            Some(source @ ClockSource::Collector) => {
                ok(format!("readings are dated by {source}; the system's own clock says {shown}"))
            }
            Some(ClockSource::System) => ok(shown),
            Some(source) => ok(format!("{shown}, set by {source}")),
        }
    }

    /// This check asks DNS for the broker's name, and sends nothing else.
    pub(super) fn network(&self) -> Finding {
        let broker = self.settings.as_ref().ok().and_then(|settings| settings.broker.as_ref());
        let Some(broker) = broker.filter(|_| self.device == Device::Gateway) else {
            let routes = fs::read_to_string("/proc/net/route").unwrap_or_default();
            return match routes.lines().skip(1).find_map(|route| route.split('\t').next()) {
                Some(interface) => ok(format!("{interface} is up")),
                None => warning(
                    "no interface has an IPv4 address",
                    "Check the cable, or [wifi] in pqiot.toml.",
                ),
            };
        };
        let Ok(addresses) = (&*broker.host, broker.port).to_socket_addrs() else {
            return failed(
                format!("{} has no address", broker.host),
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
            Some((own, peer)) => ok(format!("there is a route from {own} to {peer}")),
            None => failed(
                format!("there is no route to {}", broker.host),
                "Check the cable or [wifi], and the network's DHCP.",
            ),
        }
    }

    pub(super) fn certificates(&self) -> Vec<Finding> {
        let files = match self.device.read(&self.keys) {
            Ok(files) if files.is_empty() && self.device == Device::Gateway => {
                return vec![ok("it has no site certificates")]
            }
            read => read.and_then(|files| self.device.check(&files).map(|()| files)),
        };
        let files = match files {
            Ok(files) => files,
            Err(error) => {
                return vec![failed(
                    format!("{error:#}"),
                    "Give it its keys again with `pqiot site write`.",
                )]
            }
        };
        let now = unix_seconds(SystemTime::now());
        let days_left = |pem: &[u8]| {
            Some((Validity::of(&*X509::from_pem(pem).ok()?).ok()?.until - now).div_euclid(DAY))
        };
        let mut all =
            Vec::from_iter(files.iter().filter_map(|(name, pem)| Some((days_left(pem)?, name))));
        all.sort();
        let evaluate = |&(days, name): &(i64, &String)| match days {
            ..0 => failed(format!("{name} has expired, by this clock"), RENEW),
            0..WARN_DAYS_AHEAD => warning(format!("{name} expires in {days} days"), RENEW),
            _ => ok(format!("the first to expire is {name}, in {days} days")),
        };
        let reported = all
            .iter()
            .enumerate()
            .filter(|(index, (days, _))| *index == 0 || *days < WARN_DAYS_AHEAD);
        reported.map(|(_, expiry)| evaluate(expiry)).collect()
    }

    pub(super) fn broker(&self) -> Finding {
        if self.device == Device::Broker {
            let is_active =
                |unit| output_of(command("systemctl").args(["is-active", unit])).is_ok();
            return match ["pqiot-broker", "pqiot-collector"]
                .into_iter()
                .find(|unit| !is_active(unit))
            {
                Some(unit) => failed(
                    format!("{unit} is not running"),
                    "It needs a site's keys; `journalctl -u 'pqiot-*'` says what it lacks.",
                ),
                None => ok("Mosquitto and the collector are running"),
            };
        }
        match &self.status {
            Err(error) => failed(format!("{error:#}"), "Start it; its log says why it stopped."),
            Ok(status) if status.broker.group.is_none() && status.broker.problem.is_none() => unknown(&status.broker),
            Ok(status) if status.broker.group.is_none() => failed(&status.broker, "Correct what is named above first. Then check that the broker runs, and that its port is open."),
            Ok(status) if status.broker.problem.is_some() => failed(&status.broker, "Correct that on the broker. The readings stay in the queue meanwhile."),
            Ok(status) if !status.problems.is_empty() => warning(status.problems.join("; "), "`pqiot status` shows each until it is resolved."),
            Ok(status) => ok(format!("{}; {} readings wait", status.broker, status.queue.waiting)),
        }
    }
}
