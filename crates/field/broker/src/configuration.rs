//! Mosquitto's configuration. No text of the owner's goes into it: only numbers, and names from
//! the catalogue.

use std::{collections::BTreeMap, net::IpAddr};

use pqiot_catalogue::{Algorithm, Library, Status, CATALOGUE, FIELD_GROUP};
use pqiot_config::Settings;
use pqiot_device::keys::{ADMIN, COLLECTOR, SUBSCRIBER};
use pqiot_mqtt::Session;
use pqiot_protocol::topic;
use pqiot_site::BROKER;
use pqiot_tls::{
    policy::{Tickets, TlsPolicy},
    provider,
};

/// Each process has NAME.conf, NAME.acl, and NAME.cnf for `OPENSSL_CONF`.
pub const MAIN: &str = "mosquitto";
pub const BENCHMARK: &str = "benchmark";
pub const FILES: [&str; 3] = ["conf", "acl", "cnf"];

/// Where Mosquitto listens and finds its files. The paths are as its processes see them.
pub struct Environment<'a> {
    /// None listens on every address.
    pub address: Option<IpAddr>,
    /// Mosquitto listens on each, with the same rules.
    pub ports: &'a [u16],
    pub configuration: &'a str,
    pub keys: &'a str,
    pub benchmark_keys: &'a str,
    pub data: &'a str,
    /// The plugin that feeds systemd's watchdog, where there is one.
    pub heartbeat: Option<&'a str>,
}

impl Environment<'_> {
    /// Returns each file's text by its name. The benchmark's are there only if its listener is on.
    pub fn configure(&self, settings: &Settings) -> BTreeMap<String, String> {
        let groups = || CATALOGUE.iter().filter(|algorithm| algorithm.tls_group().is_some());
        let is_accepted = |algorithm: &&Algorithm| {
            algorithm.status == Status::Standard
                || settings.server.extra_groups.contains(&algorithm.name)
        };
        let mut accepted = Vec::from_iter(groups().filter(is_accepted));
        accepted.sort_by_key(|algorithm| algorithm.name != FIELD_GROUP);
        let signatures = settings.signatures();
        // A revocation restarts Mosquitto, and so ends its sessions. Its plugin checks expiry.
        let policy = TlsPolicy {
            groups: &accepted,
            signatures: &signatures,
            library: settings.library(),
            tickets: Tickets::Cached,
        };
        let mut processes =
            vec![(MAIN, [self.main(), access_rules(settings), policy.openssl_conf()])];
        if let Some(port) = settings.broker.as_ref().and_then(|broker| broker.benchmark_port) {
            let no_topics = "# Nothing is granted.\n".to_owned();
            let groups = &Vec::from_iter(groups());
            let policy = TlsPolicy {
                groups,
                signatures: &[],
                library: Library::Openssl,
                tickets: Tickets::None,
            };
            processes.push((BENCHMARK, [self.benchmark(port), no_topics, policy.openssl_conf()]));
        }
        let files = processes.into_iter().flat_map(|(name, texts)| {
            FILES.map(|suffix| format!("{name}.{suffix}")).into_iter().zip(texts)
        });
        files.collect()
    }

    /// `user root` stops Mosquitto from changing its user. Each listener gets the lines in `tls`.
    fn common(&self, name: &str, ports: &[u16], tls: &str) -> String {
        let address = self.address.map(|address| format!(" {address}")).unwrap_or_default();
        let plugin = self.heartbeat.map(|path| format!("plugin {path}\n")).unwrap_or_default();
        let listeners = ports
            .iter()
            .map(|port| format!("listener {port}{address}\ntls_version tlsv1.3\n{tls}"));
        format!(
            "user root\nlog_dest stderr\nset_tcp_nodelay true\nacl_file {}/{name}.acl\n{plugin}{}",
            self.configuration,
            String::from_iter(listeners)
        )
    }

    /// Persistence is for subscribers that are offline. The collector does not rely on it.
    ///
    /// The plugin `pqiot-members` takes the user name from the certificate, and is all that admits anyone.
    fn main(&self) -> String {
        let Self { keys, data, .. } = self;
        let tls = format!(
            "cafile {keys}/ca.crt\ncrlfile {keys}/crl.pem\ncertfile {keys}/server.crt\nkeyfile {keys}/server.key\n\
             require_certificate true\n"
        );
        format!(
            "{}allow_anonymous false\n\
             max_packet_size {}\nmax_inflight_messages 500\nmax_queued_messages 100000\nmax_queued_bytes {}\n\
             persistence true\npersistence_location {data}/\nautosave_interval 300\npersistent_client_expiration 31d\n\
             plugin {}\nplugin {}\nplugin_opt_sessions {data}/client-ids.json\n",
            self.common(MAIN, self.ports, &tls),
            Session::MAX_PACKET_BYTES,
            64 << 20,
            provider::path_of("pqiot-tickets").display(),
            provider::path_of("pqiot-members").display(),
        )
    }

    fn benchmark(&self, port: u16) -> String {
        let keys = self.benchmark_keys;
        let tls = format!("certfile {keys}/benchmark.crt\nkeyfile {keys}/benchmark.key\n");
        format!(
            "{}allow_anonymous true\n\
             max_connections 256\nmax_packet_size 1024\nmax_keepalive 120\nretain_available false\n\
             connection_messages false\npersistent_client_expiration 1h\n",
            self.common(BENCHMARK, &[port], &tls)
        )
    }
}

/// The rules name no member, so new ones need no restart. A pattern applies to every user, which
/// is why the collector and the subscribers are denied what lies under their own names.
fn access_rules(settings: &Settings) -> String {
    let mut writable = vec![
        topic::reading("%u", "+"),
        topic::batch("%u"),
        topic::status("%u"),
        topic::benchmark("%u"),
        topic::orders("%u")[1].clone(),
        topic::requests("%u")[1].clone(),
    ];
    if settings.home_assistant.discovery {
        writable.push("homeassistant/sensor/%u/+/config".to_owned());
    }
    // The collector publishes the readings of a batch on their usual topics.
    let collector_writable = [
        topic::ack("+"),
        topic::reading("+", "+"),
        topic::orders(BROKER)[1].clone(),
        topic::requests(BROKER)[1].clone(),
        topic::FLEET.to_owned(),
    ];
    let ([orders, receipts], [requests, responses]) = (topic::orders("+"), topic::requests("+"));
    let reader = |user: &str| {
        format!(
            "user {user}\ntopic deny pqiot/{user}/#\ntopic deny homeassistant/sensor/{user}/#\n\
             topic read pqiot/#\ntopic read homeassistant/#\n"
        )
    };
    format!(
        "pattern read pqiot/%u/#\npattern write {}\n\n{}topic deny {}\n\n{}topic write {}\n\n\
         user {ADMIN}\ntopic write {}\ntopic read {}\n",
        writable.join("\npattern write "),
        reader(SUBSCRIBER),
        // A subscriber to `#` gets the readings, and not the compressed batch too.
        topic::batch("+"),
        reader(COLLECTOR),
        collector_writable.join("\ntopic write "),
        [&orders, &requests, topic::ROSTER, topic::MARKER].join("\ntopic write "),
        [&receipts, &responses, topic::FLEET, topic::MARKER].join("\ntopic read "),
    )
}
