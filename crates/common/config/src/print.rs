//! Settings as TOML, with secrets masked.

use std::fmt;

use toml_edit::Value;

use super::{Broker, HomeAssistant, Radio, Settings, MASK};

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "[gateway]\nname = {}", Value::from(&self.gateway.name))?;
        writeln!(f, "queue = {}", self.gateway.queue)?;
        if let Some(broker) = &self.broker {
            write!(f, "\n[broker]\n{broker}")?;
        }
        if let Some(wifi) = &self.wifi {
            writeln!(f, "\n[wifi]\nssid = {}", Value::from(&wifi.ssid))?;
            if wifi.password.is_some() {
                writeln!(f, "password = \"{MASK}\"")?;
            }
            writeln!(f, "country = \"{}\"", wifi.country)?;
        }
        writeln!(f, "\n[benchmark]\nprofile = \"{}\"", self.benchmark.profile)?;
        writeln!(f, "enabled = {}", self.benchmark.enabled)?;
        writeln!(f, "\n[ssh]\nauthorized_keys = {}", Value::from_iter(&self.ssh.authorized_keys))?;
        writeln!(f, "\n[web]\nenabled = {}\nreadings = {}", self.web.enabled, self.web.readings)?;
        let Radio { band, channel, network, power, interval, port } = &self.radio;
        writeln!(f, "\n[radio]\nband = {}\nchannel = {channel}", u16::from(*band))?;
        writeln!(f, "network = {network}\npower = {power}\ninterval = {interval}")?;
        if let Some(port) = port {
            writeln!(f, "port = {}", Value::from(&*port.to_string_lossy()))?;
        }
        let HomeAssistant { discovery, topics_by_gateway } = self.home_assistant;
        writeln!(f, "\n[home_assistant]\ndiscovery = {discovery}")?;
        writeln!(f, "topics_by_gateway = {topics_by_gateway}")?;
        let groups = Value::from_iter(self.server.extra_groups.iter().copied());
        writeln!(f, "\n[server]\nextra_groups = {groups}")?;
        writeln!(f, "\n[collector]\npage = \"{}\"", self.collector.page)?;
        optional(f, "retention_days", self.collector.retention_days.map(i64::from))
    }
}

impl fmt::Display for Broker {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "host = {}\nport = {}", Value::from(&self.host), self.port)?;
        writeln!(f, "collector = {}", self.collector)?;
        optional(f, "group", self.group)?;
        let signatures = Value::from_iter(self.extra_signatures.iter().copied());
        optional(f, "extra_signatures", (!self.extra_signatures.is_empty()).then_some(signatures))?;
        let implementation = Some(self.implementation).filter(|&it| it != Default::default());
        optional(f, "implementation", implementation.map(|it| it.to_string()))?;
        optional(f, "username", self.username.as_ref())?;
        optional(f, "password", self.password.as_ref().map(|_| MASK))?;
        optional(f, "benchmark_port", self.benchmark_port.map(i64::from))
    }
}

fn optional(f: &mut fmt::Formatter, key: &str, value: Option<impl Into<Value>>) -> fmt::Result {
    value.map_or(Ok(()), |value| writeln!(f, "{key} = {}", value.into()))
}
