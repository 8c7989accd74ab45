//! site.json: every certificate that the site's CA has issued, and which are revoked.

use std::{
    path::Path,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use anyhow::{Context, Result};
use pqiot_os::{refuse_unless, replace_file, BadInput};
use pqiot_pki::Pki;
use serde::{Deserialize, Serialize};

pub const FILE: &str = "site.json";
pub const VERSION: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    pub version: u32,
    /// The algorithm of the CA, and of all that it issues unless there is a `pki`.
    pub signature: String,
    /// `CA/SERVER/CLIENT`, where they differ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pki: Option<String>,
    /// The names in the broker's certificate.
    pub hosts: Vec<String>,
    /// Oldest first.
    pub certificates: Vec<Entry>,
}

/// Times are in seconds since 1970.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub role: Role,
    pub serial: String,
    pub expires: i64,
    pub revoked: Option<i64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    Broker,
    Collector,
    Gateway,
    Subscriber,
}

impl Ledger {
    pub fn read(dir: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let path = dir.join(FILE);
        let shown = path.display();
        let json = std::fs::read(&path).with_context(|| format!("cannot read {shown}"))?;
        let damaged = || BadInput(format!("{shown} is damaged; restore it from a backup"));
        let Versioned { version } = serde_json::from_slice(&json).with_context(damaged)?;
        refuse_unless!(
            version == VERSION,
            "{shown} has version {version}, and this pqiot reads {VERSION}; use a newer pqiot"
        );
        serde_json::from_slice(&json).with_context(damaged)
    }

    pub fn pki(&self) -> Result<Pki> {
        self.pki.clone().unwrap_or_else(|| [&*self.signature; 3].join("/")).parse()
    }

    pub fn write(&self, dir: &Path) -> Result<()> {
        replace_file(
            &dir.join(FILE),
            (serde_json::to_string_pretty(self)? + "\n").as_bytes(),
            0o600,
        )
    }

    /// The newest of that member's. The broker's is its collector's.
    pub fn newest(&self, name: &str) -> Result<&Entry> {
        let found = self.certificates.iter().rfind(|it| it.name == name);
        found.ok_or_else(|| {
            let names = self.certificates.iter().map(|it| &it.name);
            let nearest = names.min_by_key(|known| strsim::damerau_levenshtein(name, known));
            let nearest = nearest.map_or("", |it| it);
            BadInput(format!("the site has no member {name:?}; the nearest name is {nearest}"))
                .into()
        })
    }

    /// Whether a later one of the same member and role has replaced the one at that place.
    pub fn is_replaced(&self, place: usize) -> bool {
        let Entry { name, role, .. } = &self.certificates[place];
        self.certificates[place + 1..].iter().any(|it| (&it.name, it.role) == (name, *role))
    }
}

pub fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64
}

/// RFC 3339, in UTC.
pub fn moment(seconds: i64) -> String {
    let seconds = seconds.clamp(0, pqiot_pki::Validity::ALWAYS.until).unsigned_abs();
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(seconds)).to_string()
}
