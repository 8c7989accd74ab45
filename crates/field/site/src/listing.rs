//! All that a site holds, and until when.

use anyhow::Result;
use pqiot_pki::{Credentials, Validity};
use serde::Serialize;

use super::{
    bundle::serial,
    ledger::{moment, now, Role},
    Site, DAY,
};

const SOON_DAYS: i64 = 90;

#[derive(Serialize)]
pub struct Line {
    pub name: String,
    pub role: String,
    pub state: &'static str,
    /// RFC 3339.
    pub expires: String,
    pub serial: Option<String>,
    /// A gateway's, on the air.
    pub network: Option<u8>,
    pub nodes: Vec<String>,
}

impl Site {
    pub fn list(&self) -> Result<Vec<Line>> {
        let signing = Credentials::read(&self.dir, "signing")?.certificate;
        let mut lines = Vec::new();
        for (name, role, certificate) in [
            ("ca", "authority", &self.ca.certificate),
            ("crl", "revocations", &self.ca.certificate),
            ("signing", "signing", &signing),
        ] {
            let line = Line::new(name, role.to_owned(), Validity::of(certificate)?.until);
            lines.push(Line {
                serial: Some(serial(certificate)?).filter(|_| name != "crl"),
                ..line
            });
        }
        lines.extend(self.list_of(|_| true)?);
        Ok(lines)
    }

    /// A certificate that was renewed is in it for as long as it would still get in.
    pub fn list_of(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Line>> {
        let mut lines = Vec::new();
        for (place, entry) in
            self.ledger.certificates.iter().enumerate().filter(|it| is_wanted(&it.1.name))
        {
            let mut line = Line::new(&entry.name, entry.role.to_string(), entry.expires);
            line.serial = Some(entry.serial.clone());
            match (self.ledger.is_replaced(place), entry.revoked) {
                (true, None) if now() < entry.expires => line.state = "renewed, still valid",
                (true, _) => continue,
                (false, revoked) => {
                    line.state = revoked.map_or(line.state, |_| "revoked");
                    if entry.role == Role::Gateway {
                        line.network =
                            Some(self.gateway_settings(&entry.name)?.settings.radio.network);
                        line.nodes =
                            self.nodes(&entry.name)?.iter().map(|it| it.0.to_owned()).collect();
                    }
                }
            }
            lines.push(line);
        }
        Ok(lines)
    }
}

impl Line {
    fn new(name: &str, role: String, expires: i64) -> Self {
        let state = match expires - now() {
            ..=0 => "expired",
            left if left < SOON_DAYS * DAY => "expires soon",
            _ => "valid",
        };
        let (name, expires) = (name.to_owned(), moment(expires));
        Self { name, role, state, expires, serial: None, network: None, nodes: Vec::new() }
    }
}
