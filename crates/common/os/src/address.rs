//! A host name or IP address, with a port.

use std::{
    fmt, io,
    net::{IpAddr, Ipv6Addr, TcpStream, ToSocketAddrs, UdpSocket},
    str::FromStr,
    time::Duration,
};

use anyhow::{anyhow, Result};
use serde::{Deserialize, Serialize};

const MQTT_PORT: u16 = 1883;
pub const MQTT_TLS_PORT: u16 = 8883;

/// `HOST:PORT`, with an IPv6 address in brackets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

impl Address {
    /// Tries each of the host's addresses in turn, for `timeout` each.
    pub fn connect(&self, timeout: Duration) -> io::Result<TcpStream> {
        let mut outcome = Err(io::ErrorKind::NotFound.into());
        for peer in (&*self.host, self.port).to_socket_addrs()? {
            outcome = outcome.or_else(|_| TcpStream::connect_timeout(&peer, timeout));
        }
        outcome
    }

    /// Returns each of the host's addresses that there is a route to. It sends nothing but to DNS.
    pub fn routes(&self) -> io::Result<Vec<Route>> {
        let routes = (&*self.host, self.port).to_socket_addrs()?.filter_map(|peer| {
            let any: IpAddr = if peer.is_ipv4() { [0; 4].into() } else { [0_u8; 16].into() };
            let socket = UdpSocket::bind((any, 0)).ok()?;
            let own = socket.connect(peer).and_then(|()| socket.local_addr()).ok()?;
            Some(Route { own: own.ip(), peer: peer.ip() })
        });
        Ok(routes.collect())
    }

    pub fn is_host(host: &str) -> bool {
        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && !label.starts_with('-')
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        host.parse::<IpAddr>().is_ok() || (host.len() <= 253 && host.split('.').all(is_label))
    }

    /// Finds the host in a URL, or in an address with a login, a path or spaces around it, so that
    /// an error can say what to write. Returns None if it is unclear which part is the host.
    pub fn find_in(text: &str) -> Option<AddressParts> {
        let text = text.trim();
        let (scheme, rest) = text.split_once("://").unwrap_or(("", text));
        let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        let (username, password) = login.split_once(':').unwrap_or((login, ""));
        // An `@` in a path or a query may be inside a password, whose end would pass for the host.
        if login.contains('?') || username.contains(['/', '=', ';', ' ']) {
            return None;
        }
        let authority = rest.split(['/', '?']).next()?;
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) if !host.contains(':') || host.ends_with(']') => {
                (host, Some(parse_port(port.trim())?))
            }
            _ => (authority, None),
        };
        let host = host.trim().trim_matches(['[', ']']).trim_end_matches('.');
        let is_other_protocol = match &*scheme.to_ascii_lowercase() {
            "" | "mqtts" | "ssl" | "tls" | "tcps" | "mqtt+ssl" => false,
            // Many clients take these two schemes for TLS as well, so the port decides.
            "mqtt" | "tcp" => port.is_none_or(|port| port == MQTT_PORT),
            "ws" | "wss" | "http" | "https" => true,
            _ => return None,
        };
        Self::is_host(host).then(|| AddressParts {
            host: host.to_owned(),
            port: port.filter(|_| !is_other_protocol),
            username: (!username.is_empty()).then(|| username.to_owned()),
            has_password: !password.is_empty(),
            warning: is_other_protocol.then_some(
                "pqiot uses only MQTT over TLS, so it needs the broker's port for that, usually 8883",
            ),
        })
    }
}

pub struct Route {
    pub own: IpAddr,
    pub peer: IpAddr,
}

/// What [`Address::find_in`] found. It never holds the password.
pub struct AddressParts {
    pub host: String,
    /// None if the text has no port, or has the port of another protocol.
    pub port: Option<u16>,
    pub username: Option<String>,
    pub has_password: bool,
    /// Set if the URL is for plain MQTT, WebSockets or HTTP.
    pub warning: Option<&'static str>,
}

fn parse_port(text: &str) -> Option<u16> {
    text.parse().ok().filter(|&port| port > 0)
}

impl FromStr for Address {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (host, port) = text.rsplit_once(':').unwrap_or((text, ""));
        let host = host.trim_start_matches('[').trim_end_matches(']');
        match parse_port(port).filter(|_| Self::is_host(host)) {
            Some(port) => Ok(Self { host: host.to_owned(), port }),
            None => Err(anyhow!("expected HOST:PORT{}", advice(text))),
        }
    }
}

/// Completes the error for a text that is not `HOST:PORT`.
fn advice(text: &str) -> String {
    let Some(AddressParts { host, port, warning, .. }) = Address::find_in(text) else {
        return ", such as broker.example.org:8883, with a port from 1 to 65535".to_owned();
    };
    let rule = match text.contains(char::is_whitespace) {
        true => "with no space",
        false => "both of them and nothing else",
    };
    let warning = warning.map(|warning| format!("; {warning}")).unwrap_or_default();
    format!(", {rule}{warning}; write: {}", Address { host, port: port.unwrap_or(MQTT_TLS_PORT) })
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.host.parse::<Ipv6Addr>() {
            Ok(_) => write!(f, "[{}]:{}", self.host, self.port),
            Err(_) => write!(f, "{}:{}", self.host, self.port),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_survives_printing() {
        for text in ["example.org:8884", "10.0.0.1:1", "[fd00::1]:65535"] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn an_error_says_what_to_write_and_shows_no_password() {
        for (text, ending) in [
            ("mqtts://example.org:8884/", "nothing else; write: example.org:8884"),
            ("mqtts://ann:hunter@2@example.org", "write: example.org:8883"),
            ("tcp://example.org:1883", "usually 8883; write: example.org:8883"),
            ("wss://example.org:8084/mqtt", "usually 8883; write: example.org:8883"),
            (" example.org: 8884 ", "no space; write: example.org:8884"),
            ("example.org.:8884", "write: example.org:8884"),
            ("example.org", "write: example.org:8883"),
            ("[fd00::1]", "write: [fd00::1]:8883"),
            ("example.org:0", "from 1 to 65535"),
            ("example.org:8883?password=a@hunter2", "from 1 to 65535"),
        ] {
            let error = text.parse::<Address>().unwrap_err().to_string();
            assert!(error.ends_with(ending) && !error.contains("hunter"), "{text}: {error}");
        }
    }
}
