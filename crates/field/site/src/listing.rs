//! Lists a site's certificates, with their states and expiry dates.

use anyhow::Result;
use pqiot_fleet::{Member, Roster};
use pqiot_os::time::{now, rfc3339};
use pqiot_pki::Validity;
use pqiot_problems::expiry::NOTICE_SECONDS;
use serde::Serialize;

use crate::{authority::serial, index::Role, site::Site};

#[derive(Serialize)]
pub struct Row {
    pub name: String,
    pub role: String,
    pub state: &'static str,
    /// The expiry time, in RFC 3339.
    pub expires: String,
    pub serial: Option<String>,
    /// A gateway's radio network.
    pub network: Option<u8>,
    pub nodes: Vec<String>,
}

impl Site {
    pub fn list(&self) -> Result<Vec<Row>> {
        let signing = self.authority.signing_key()?.certificate;
        let mut rows = Vec::new();
        for (name, role, certificate) in [
            ("ca", "authority", self.authority.certificate()),
            ("crl", "revocations", self.authority.certificate()),
            ("signing", "signing", &*signing),
        ] {
            let row = Row::new(name, role.to_owned(), Validity::of(certificate)?.until);
            rows.push(Row { serial: Some(serial(certificate)?).filter(|_| name != "crl"), ..row });
        }
        rows.extend(self.list_of(|_| true)?);
        Ok(rows)
    }

    /// Returns what the fleet's report needs to know of the site. Mistakes in its settings do not hinder that.
    pub fn roster(&self) -> Roster {
        let mut roster = Roster { orders: self.waiting_orders(), ..Roster::default() };
        for entry in &self.authority.index.certificates {
            let members = match entry.role {
                Role::Gateway | Role::M4Node => &mut roster.gateways,
                Role::Subscriber => &mut roster.subscribers,
                Role::Broker | Role::Collector => continue,
            };
            let added = members.get(&entry.name).map_or(entry.issued, |earlier| earlier.added);
            // A subscriber does not say which certificate it has, so any that is still valid counts.
            let earlier = members.get(&entry.name).filter(|earlier| {
                entry.role == Role::Subscriber
                    && earlier.revoked.is_none()
                    && now() < earlier.expires
            });
            let expires =
                earlier.map_or(entry.expires, |earlier| earlier.expires.min(entry.expires));
            let (revoked, is_m4_node) = (entry.revoked, entry.role == Role::M4Node);
            members.insert(entry.name.clone(), Member { added, expires, revoked, is_m4_node });
        }
        roster
    }

    /// Lists the wanted members' certificates. A renewed one is listed for as long as it is valid.
    pub fn list_of(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for (position, entry) in self
            .authority
            .index
            .certificates
            .iter()
            .enumerate()
            .filter(|(_, entry)| is_wanted(&entry.name))
        {
            let mut row = Row::new(&entry.name, entry.role.to_string(), entry.expires);
            row.serial = Some(entry.serial.clone());
            match (self.authority.index.is_replaced(position), entry.revoked) {
                (true, None) if now() < entry.expires => row.state = "renewed, still valid",
                (true, _) => continue,
                (false, revoked) => {
                    row.state = revoked.map_or(row.state, |_| "revoked");
                    if entry.role == Role::Gateway {
                        row.network =
                            Some(self.gateway_settings(&entry.name)?.settings.radio.network);
                        row.nodes = self
                            .nodes(&entry.name)?
                            .iter()
                            .map(|(name, _)| name.to_owned())
                            .collect();
                    }
                }
            }
            rows.push(row);
        }
        Ok(rows)
    }
}

impl Row {
    fn new(name: &str, role: String, expires: i64) -> Self {
        let state = match expires - now() {
            ..=0 => "expired",
            left if left < NOTICE_SECONDS => "expires soon",
            _ => "valid",
        };
        let (name, expires) = (name.to_owned(), rfc3339(expires));
        Self { name, role, state, expires, serial: None, network: None, nodes: Vec::new() }
    }
}
