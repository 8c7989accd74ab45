//! Every setting of pqiot.toml. To add one, add an entry here. Then bring the cards' templates and
//! the docs up to date with `scripts/sdk env UPDATE_EXPECT=1 cargo test -p pqiot-config`.
//!
//! An entry is a doc comment (its row in the docs), a key, a type, and these parts, in this order:
//!
//! | part | meaning |
//! |---|---|
//! | `range` or `check` | the numbers that it accepts, or a function of `values.rs` |
//! | `default` | its value if unset. Without one, its type is an `Option` |
//! | `unset` | what the docs give as its default, if it has no `default` |
//! | `needs` | another key of the section, which must be set too |
//! | `hide_default` | `pqiot config check` leaves it out while it has its default |
//! | `example` | the value that the templates show, commented out |
//! | `card`, `site`, `site_gateway` | that template shows it, under this comment |
//!
//! A `check` can use the earlier keys of its section, and the earlier sections.
//! A section that is marked `| None` is None unless its required keys are set: those that have no
//! default and are no `Option`.

use std::{
    net::{IpAddr, SocketAddr},
    path::PathBuf,
};

use ipnet::IpNet;
use pqiot_catalogue::{Algorithm, Library};
use pqiot_runs::Profile;
use toml_edit::Table;

use crate::{
    definition::{settings, to_toml, Definition, Needs},
    network::{self, Interface},
    radio::{Band, Mode, INTERVALS_S, NETWORKS, POWERS_DBM},
    reader::Reader,
    run_options::RunOptions,
    run_reader,
    secret::Secret,
    ssh_keys, values,
    wifi::{self, WifiNetwork},
};

const HOST: Needs = Needs {
    key: "host",
    hint: "the broker's name, such as host = \"broker.example.org\"",
    inheritable: true,
};
const SSID: Needs = Needs { key: "ssid", hint: "the network's name", inheritable: false };
const ADDRESS: Needs =
    Needs { key: "address", hint: "such as address = \"192.168.1.20/24\"", inheritable: false };
const DISCOVERY: Needs = Needs {
    key: "discovery",
    hint: "or nothing is announced: discovery = true",
    inheritable: true,
};
const COUNTRY: Needs = Needs {
    key: "country",
    hint: "such as country = \"MX\": the law sets the radio's channels by it",
    inheritable: false,
};

settings! {
    gateway: Gateway {
        /// The host name, and so `http://NAME.local/`. Up to 63 letters, digits and hyphens.
        name: String {
            check: values::name,
            default: "pqiot".to_owned(),
            example: r#""pqiot""#,
            card: "Also its name on the network: http://NAME.local/",
            site_gateway: "",
        }
        /// The time zone of its log and of `date`, from the tz database. Readings, reports and
        /// exports stay in UTC.
        timezone: Option<&'static str> {
            check: values::time_zone,
            unset: "UTC",
            example: r#""America/Mexico_City""#,
            card: "For its log. Readings are always in UTC.",
        }
        /// The most readings that wait for the broker. The default holds 31 days of 100 nodes at
        /// one reading a minute.
        queue: u32 {
            range: 10..=100_000_000,
            default: 4_500_000,
        }
        /// The serial ports of its [M4 nodes](../field/m4.md), as a list. If it is empty, they are
        /// looked for on USB.
        m4_ports: Vec<PathBuf> {
            check: values::serial_ports,
            default: Vec::new(),
            hide_default: true,
        }
    }

    /// The broker that a gateway sends to, in place of its own.
    broker: Broker | None {
        /// Where the readings go; see [the gateway](../field/gateway.md#the-broker).
        host: String {
            check: values::host,
            unset: "the gateway's own broker",
            example: r#""broker.example.org""#,
            card: "Where the readings go, in place of the gateway's own broker. `pqiot site write` sets these.\n\
                   For someone else's broker, put its ca.crt in a folder named broker, beside this file.",
            site: "",
        }
        /// The broker's port. The broker image listens there, [as well as on 8883](../field/broker.md#port-443).
        port: u16 {
            range: 1..=u16::MAX,
            default: 8883,
            needs: HOST,
            example: "8883",
            card: "",
            site: "",
        }
        /// Whether a reading stays queued until a collector confirms it. With `false`, the broker's
        /// PUBACK [releases it](../field/gateway.md#the-queue).
        collector: bool {
            check: values::boolean,
            default: true,
            needs: HOST,
            example: "false",
            card: "Unless a pqiot collector listens there:",
        }
        /// For a [metered link](../field/delivery.md#metered-links): readings wait this long, from 10
        /// to 3600 seconds, and travel as one compressed batch. It needs a collector.
        batch_seconds: Option<u32> {
            check: values::batch_seconds(collector),
            unset: "each reading goes at once",
            needs: HOST,
            example: "300",
            site: "For gateways on metered links, to send the readings in batches:",
        }
        /// The one group that the gateway offers: any of the [catalogue](catalogue.md) that is not
        /// broken.
        group: Option<&'static str> {
            check: values::group,
            unset: "`\"X25519MLKEM768\"`",
            needs: HOST,
        }
        /// The certificates' algorithms that OpenSSL lacks, such as `["Falcon-512"]`. Naming one
        /// loads the provider.
        extra_signatures: Vec<&'static str> {
            check: values::signatures,
            default: Vec::new(),
            needs: HOST,
            hide_default: true,
            site: "The site's certificates need these, which OpenSSL lacks.",
        }
        /// `"liboqs"` takes [liboqs's code](../lab/algorithms.md#liboqss-ml-kem-and-ml-dsa) for
        /// ML-KEM and ML-DSA on the link, and on arm64 AWS-LC's for ML-DSA. In a site's pqiot.toml
        /// it holds for the broker, the collector and every gateway; either end can have it alone.
        implementation: Library {
            check: values::keyword,
            default: Library::Openssl,
            needs: HOST,
            hide_default: true,
        }
        /// The user name, of up to 1024 bytes. With only a password, it is the certificate's.
        username: Option<String> {
            check: values::login,
            unset: "none",
            needs: HOST,
            example: r#""ann""#,
            card: "If the broker asks for a login:",
        }
        /// The password, of up to 1024 bytes.
        password: Option<Secret> {
            check: values::broker_password,
            unset: "none",
            needs: HOST,
            example: r#""my password""#,
            card: "",
        }
        /// The gateway's MQTT client id, for a broker that prescribes one. No other client may have it.
        client_id: Option<String> {
            check: values::client_id,
            unset: "[made from its name](../field/gateway.md#the-client-id)",
            needs: HOST,
            example: r#""plant-7""#,
            card: "If the broker prescribes a client id:",
        }
        /// The port of the [benchmark listener](../field/broker.md#the-benchmark-listener), from
        /// 1024. It turns that on in a broker, and has a gateway use it.
        benchmark_port: Option<u16> {
            check: values::second_port(port),
            unset: "off",
            needs: HOST,
            example: "8884",
            site: "Opens a second listener, to anyone, which the gateways benchmark across the network.",
        }
    }

    wifi: Wifi | None {
        /// The [network's](../field/network.md#wi-fi) name, of up to 32 bytes. It may be hidden.
        ssid: String {
            check: values::ssid,
            unset: "no Wi-Fi",
            needs: COUNTRY,
            example: r#""My network""#,
            card: "Leave the password out for an open network. The country is required.",
            site: "",
        }
        /// The password for WPA2 or WPA3: 8 to 63 characters. A key of 64 hexadecimal digits is for WPA2 only.
        password: Option<Secret> {
            check: values::wifi_password,
            unset: "an open network",
            needs: SSID,
            example: r#""my password""#,
            card: "",
            site: "",
        }
        /// Two letters, from ISO 3166. The country decides which channels are legal.
        country: String {
            check: values::country,
            unset: "none",
            example: r#""MX""#,
            card: "",
            site: "",
        }
        /// Up to 8 more networks, each with an `ssid` and any `password`. The gateway joins the first
        /// that is in range.
        fallback: Vec<WifiNetwork> {
            check: wifi::fallback,
            default: Vec::new(),
            needs: SSID,
            hide_default: true,
            example: r#"[{ ssid = "My phone", password = "its password" }]"#,
            card: "Where that network is out of range:",
        }
    }

    /// What a device is told in place of asking DHCP.
    network: Network {
        /// Which interface gets `address`: `"ethernet"` or `"wifi"`. With `[wifi]` it must be given.
        interface: Option<Interface> {
            check: values::keyword,
            unset: "Ethernet",
            needs: ADDRESS,
            example: r#""ethernet""#,
            card: "For a static address, on \"ethernet\" or \"wifi\":",
        }
        /// A [static address](../field/network.md#a-static-address) with its prefix length, or a list
        /// of up to three, of IPv4 and IPv6.
        address: Vec<IpNet> {
            check: network::addresses(wifi.is_some() && interface.is_none()),
            default: Vec::new(),
            hide_default: true,
            example: r#""192.168.1.20/24""#,
            card: "",
        }
        /// The default gateway for `address`, or a list with one for each IP version.
        router: Vec<IpAddr> {
            check: network::routers(&address),
            default: Vec::new(),
            needs: ADDRESS,
            hide_default: true,
            example: r#""192.168.1.1""#,
            card: "",
        }
        /// Up to three DNS servers, in place of the network's own, or of `router`.
        dns: Vec<IpAddr> {
            check: network::dns_servers,
            default: Vec::new(),
            hide_default: true,
            example: r#"["192.168.1.1"]"#,
            card: "In place of the network's own servers:",
            site: "For the gateways, in place of their networks' own servers:",
        }
        /// Up to three NTP servers, in place of the network's own, or of the public ones.
        time_servers: Vec<String> {
            check: network::time_servers,
            default: Vec::new(),
            hide_default: true,
            example: r#"["ntp.example.org"]"#,
            card: "",
            site: "",
        }
        /// The largest packet, in bytes, for [a path that drops larger ones](../field/network.md#a-small-mtu).
        mtu: Option<u16> {
            range: 1280..=1500,
            unset: "what DHCP says, or 1500",
        }
    }

    benchmark: Benchmark {
        /// Whether the benchmark runs at boot, and once after each update. Readings do not wait for it.
        enabled: bool {
            check: values::boolean,
            default: true,
            example: "true",
            card: "The benchmark runs once after each update too. Readings do not wait for it.",
        }
        /// `"quick"`, `"paper"` or `"full"`; see [the benchmark](../lab/benchmark.md).
        profile: Profile {
            check: values::keyword,
            default: Profile::default(),
            example: r#""paper""#,
            card: r#""quick", "paper" or "full". Each runs once for each image."#,
            site: "",
        }
        /// Up to 32 [runs](#a-list-of-runs), which take the place of the one run of `profile`.
        runs: Vec<RunOptions> {
            check: run_reader::runs,
            default: Vec::new(),
            example: r#"[{ profile = "quick" }, { name = "delay", algorithms = ["ML-KEM"], sweep.delay = ["10ms", "100ms"] }]"#,
            card: "Or several runs, one after another, each with the options of `pqiot bench`:",
            site: "",
        }
    }

    ssh: Ssh {
        /// Public keys for root, as a list or one on each line, with no options before a key. SSH
        /// is off while there is none.
        authorized_keys: Vec<String> {
            check: ssh_keys::check,
            default: Vec::new(),
            example: r#"["ssh-ed25519 AAAA... me@laptop"]"#,
            card: "SSH is off until a key is here. Log in as root.",
            site: "SSH is off until a key is here. Log in as root.",
        }
    }

    web: Web {
        /// Whether the gateway serves the pages with the results and the sensors.
        enabled: bool {
            check: values::boolean,
            default: true,
            example: "true",
            card: "",
        }
        /// Whether the sensors' page shows any readings. It has no login, so anyone on the network
        /// can then see them.
        readings: bool {
            check: values::boolean,
            default: false,
            example: "true",
            card: "The page has no login. This would show the readings to anyone on the network.",
        }
    }

    radio: Radio {
        /// 433, 868 or 915, in MHz. Check [what your country allows](../field/range.md#bands). Without one
        /// nothing is sent, but a gateway that has nodes from release 0.1.0 keeps 915.
        band: Option<Band> {
            check: values::band,
            unset: "none",
            example: "868",
            card: "Nothing is sent until you set the band. It is printed on your radios: 433, 868 (Europe) or 915 (the Americas).\n\
                   Check what your country allows. A node keeps the band, mode, channel and network that it was provisioned with.",
            site: "Set the band before you add nodes: 433, 868 (Europe) or 915 (the Americas). Each keeps the band and the mode.",
        }
        /// `"fast"`, or `"slow"` for [more range and fewer nodes](../field/range.md#modes).
        mode: Mode {
            check: values::mode,
            default: Mode::Fast,
            hide_default: true,
            example: "\"slow\"",
            card: "",
            site: "",
        }
        /// One of the band's channels, counted from 0.
        channel: u8 {
            check: values::channel(band),
            default: 0,
            example: "0",
            card: "",
        }
        /// The network's number. Give each gateway within radio range its own.
        network: u8 {
            range: NETWORKS,
            default: 1,
            example: "1",
            card: "",
            site_gateway: "Its nodes keep the one that was set when they were added.",
        }
        /// The transmit power in dBm, for the bridge and for each node that has [none of its own](../field/changing-nodes.md).
        /// It is held to [the band's limit](../field/range.md#bands).
        power: i8 {
            range: POWERS_DBM,
            default: 10,
            example: "10",
            card: "In dBm, from -2 to the band's limit.",
        }
        /// Seconds between readings, for each node that has no interval of its own.
        interval: u16 {
            range: INTERVALS_S,
            default: 60,
            example: "60",
            card: "Seconds between readings.",
            site: "",
        }
        /// The bridge's serial port, such as one in `/dev/serial/by-id/`.
        port: Option<PathBuf> {
            check: values::serial_port,
            unset: "looked for on USB",
        }
    }

    /// The settings of a site's M4 nodes.
    m4: M4 {
        /// Seconds between an [M4 node](../field/m4.md)'s readings. `pqiot site write` puts it into
        /// the node's identity.
        interval: u32 {
            range: 1..=86_400,
            default: 60,
            hide_default: true,
        }
    }

    home_assistant: HomeAssistant {
        /// Whether the gateway announces its nodes to Home Assistant.
        discovery: bool {
            check: values::boolean,
            default: false,
            example: "true",
            card: "",
        }
        /// Whether it announces them under `homeassistant/sensor/GATEWAY/`, which access rules can
        /// tell apart. A site sets this.
        topics_by_gateway: bool {
            check: values::boolean,
            default: false,
            needs: DISCOVERY,
        }
    }

    /// The settings of a site's broker.
    server: Server {
        /// Groups that a broker accepts beside the standard post-quantum ones, such as
        /// `["X25519"]`. A classical one is given only to a client that can do no other.
        extra_groups: Vec<&'static str> {
            check: values::groups,
            default: Vec::new(),
            example: r#"["X25519"]"#,
            site: "Groups that the broker accepts beside the standard post-quantum ones.",
        }
    }

    collector: Collector {
        /// How many days the collector keeps readings.
        retention_days: Option<u32> {
            range: 1..=36_500,
            unset: "forever",
            example: "365",
            site: "Without this, readings are kept forever.",
        }
        /// Where the fleet page listens.
        page: SocketAddr {
            check: values::socket,
            default: SocketAddr::from(([127, 0, 0, 1], 8080)),
            example: r#""0.0.0.0:8080""#,
            site: "The fleet page has no login. This would open it to all who can reach the broker.",
        }
    }
}

impl Default for Settings {
    /// Returns what an empty file means.
    fn default() -> Self {
        Self::read(&mut Reader::new("", &Table::new(), &[], false))
    }
}

impl Wifi {
    /// Returns the networks, the most preferred first.
    pub fn networks(&self) -> Vec<WifiNetwork> {
        let first = WifiNetwork { ssid: self.ssid.clone(), password: self.password.clone() };
        [first].into_iter().chain(self.fallback.iter().cloned()).collect()
    }
}

impl Settings {
    /// Returns the ports for MQTT on the broker image: 8883, and `[broker] port` unless SSH or the
    /// fleet page has that.
    pub fn broker_image_ports(&self) -> Vec<u16> {
        let taken = [pqiot_os::MQTT_TLS_PORT, 22, self.collector.page.port()];
        let second =
            self.broker.iter().map(|broker| broker.port).filter(|port| !taken.contains(port));
        [pqiot_os::MQTT_TLS_PORT].into_iter().chain(second).collect()
    }

    /// Returns the library that `[broker] implementation` names.
    pub fn library(&self) -> Library {
        self.broker.as_ref().map(|broker| broker.implementation).unwrap_or_default()
    }

    /// Returns the algorithms that `[broker] extra_signatures` names.
    pub fn signatures(&self) -> Vec<&'static Algorithm> {
        let names = self.broker.iter().flat_map(|broker| &broker.extra_signatures);
        names.filter_map(|name| pqiot_catalogue::find(name).ok()).collect()
    }
}
