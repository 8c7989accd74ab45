//! A host name or IP address, with a port.

use std::{
    fmt,
    net::{IpAddr, Ipv6Addr},
    str::FromStr,
};

use anyhow::{ensure, Context, Result};
use serde::{Deserialize, Serialize};

/// `HOST:PORT`, with an IPv6 address in brackets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

impl Address {
    pub fn is_host(host: &str) -> bool {
        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && !label.starts_with('-')
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        host.parse::<IpAddr>().is_ok() || (host.len() <= 253 && host.split('.').all(is_label))
    }
}

impl FromStr for Address {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let expected = "expected HOST:PORT, such as broker.example.org:8883";
        let (host, port) = text.rsplit_once(':').context(expected)?;
        let host = host.trim_start_matches('[').trim_end_matches(']');
        ensure!(Self::is_host(host), expected);
        let port = port.parse().ok().filter(|&port| port > 0);
        Ok(Self {
            host: host.to_owned(),
            port: port.context("the port must be a number from 1 to 65535")?,
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.host.parse::<Ipv6Addr>() {
            Ok(_) => write!(f, "[{}]:{}", self.host, self.port),
            Err(_) => write!(f, "{}:{}", self.host, self.port),
        }
    }
}
