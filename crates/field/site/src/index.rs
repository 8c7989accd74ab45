//! site.json: every certificate that the site's CA has issued, and which are revoked.

use std::{collections::HashSet, path::Path};

use anyhow::{Context, Result};
use pqiot_os::{refuse_unless, replace_file, BadInput};
use pqiot_pki::{Pki, Revocations};
use serde::{Deserialize, Serialize};

pub const FILE: &str = "site.json";
const VERSION: u32 = 1;
/// The same, with the role of M4 nodes. Only a site that has one gets it, so release 0.1.0 can
/// still open any other, and says that this one needs a newer pqiot.
const VERSION_WITH_M4_NODES: u32 = 2;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Index {
    pub version: u32,
    /// The algorithm of the CA, and of all that it issues unless there is a `pki`.
    pub signature: String,
    /// The algorithms as `CA/SERVER/CLIENT`, if they differ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pki: Option<String>,
    /// The names in the broker's certificate.
    pub hosts: Vec<String>,
    /// Every certificate issued, oldest first.
    pub certificates: Vec<Entry>,
    /// Revoked certificates that were issued after the backup that this file came from.
    #[serde(default, skip_serializing_if = "Revocations::is_empty")]
    pub other_revocations: Revocations,
}

/// One certificate. Times are in seconds since 1970.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub role: Role,
    pub serial: String,
    /// None if release 0.1.0 has issued it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub issued: Option<i64>,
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
    #[serde(rename = "m4-node")]
    #[strum(serialize = "m4-node")]
    M4Node,
    Subscriber,
}

impl Role {
    /// Returns a certificate's default lifetime. A device's is long, since the device may be out of
    /// reach and an expired certificate would end its link.
    pub(crate) fn default_days(self) -> u32 {
        match self {
            Self::Broker | Self::Collector | Self::Gateway | Self::M4Node => 10 * 365,
            Self::Subscriber => 2 * 365,
        }
    }

    pub(crate) fn file_stem(self) -> &'static str {
        match self {
            Self::Broker => "server",
            Self::Collector => "collector",
            Self::Gateway | Self::M4Node | Self::Subscriber => "client",
        }
    }
}

impl Index {
    pub fn new(pki: &Pki, hosts: &[String]) -> Self {
        Self {
            version: VERSION,
            signature: pki.ca.name.to_owned(),
            pki: (pki.algorithms().len() > 1).then(|| pki.to_string()),
            hosts: hosts.to_vec(),
            certificates: Vec::new(),
            other_revocations: Revocations::new(),
        }
    }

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
            [VERSION, VERSION_WITH_M4_NODES].contains(&version),
            "{shown} has version {version}, and this pqiot reads up to {VERSION_WITH_M4_NODES}; use a newer pqiot"
        );
        serde_json::from_slice(&json).with_context(damaged)
    }

    /// Adds a certificate at `position`.
    pub fn insert(&mut self, position: usize, entry: Entry) {
        if entry.role == Role::M4Node {
            self.version = VERSION_WITH_M4_NODES;
        }
        self.certificates.insert(position, entry);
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

    /// Returns a member's newest certificate. For the broker, that is its collector's.
    pub fn newest(&self, name: &str) -> Result<&Entry> {
        let found = self.certificates.iter().rfind(|entry| entry.name == name);
        found.ok_or_else(|| {
            let names = self.certificates.iter().map(|entry| &entry.name);
            let nearest = names.min_by_key(|known| strsim::damerau_levenshtein(name, known));
            let nearest = nearest.map_or("", String::as_str);
            BadInput(format!("the site has no member {name:?}; the nearest name is {nearest}"))
                .into()
        })
    }

    pub fn find(&self, name: &str, serial: &str) -> Option<&Entry> {
        self.certificates.iter().find(|entry| entry.name == name && entry.serial == serial)
    }

    pub fn revocations(&self) -> Revocations {
        let entries = self.certificates.iter();
        let own = entries.filter_map(|entry| Some((entry.serial.clone(), entry.revoked?)));
        own.chain(self.other_revocations.clone()).collect()
    }

    /// Adds the certificates that only `other` has, as not revoked. Returns their members' names.
    pub fn adopt_certificates(&mut self, other: &Self) -> Vec<String> {
        let known =
            HashSet::<_>::from_iter(self.certificates.iter().map(|entry| entry.serial.clone()));
        let mut names = Vec::new();
        for entry in other.certificates.iter().filter(|entry| !known.contains(&entry.serial)) {
            let is_earlier = |own: &Entry| entry.issued.is_none() || own.issued <= entry.issued;
            let position =
                self.certificates.iter().rposition(is_earlier).map_or(0, |last| last + 1);
            let revoked = self.other_revocations.remove(&entry.serial);
            self.insert(position, Entry { revoked, ..entry.clone() });
            names.push(entry.name.clone());
        }
        names.dedup();
        names
    }

    /// Adds those of the revocations that are new, and describes whose they are.
    pub fn adopt_revocations(&mut self, mut new: Revocations) -> Vec<String> {
        let (known, mut names) = (self.revocations(), Vec::new());
        new.retain(|serial, _| !known.contains_key(serial));
        for entry in &mut self.certificates {
            if let Some(time) = new.remove(&entry.serial) {
                entry.revoked = Some(time);
                names.push(entry.name.clone());
            }
        }
        names.dedup();
        names.extend((!new.is_empty()).then(|| format!("{} that it never had", new.len())));
        self.other_revocations.extend(new);
        names
    }

    /// Returns the gateways' names, sorted, each once.
    pub fn gateways(&self) -> Vec<&str> {
        let entries = self.certificates.iter().filter(|entry| entry.role == Role::Gateway);
        let mut names = Vec::from_iter(entries.map(|entry| &*entry.name));
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Returns true if a later certificate has the same member and role as the one at `position`.
    pub fn is_replaced(&self, position: usize) -> bool {
        let Entry { name, role, .. } = &self.certificates[position];
        self.certificates[position + 1..]
            .iter()
            .any(|later| (&later.name, later.role) == (name, *role))
    }
}
