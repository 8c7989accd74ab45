//! What `pqiot fleet --json` prints. Times are in RFC 3339.

use pqiot_problems::Problem;
use serde::{Deserialize, Serialize};

/// The broker's name as a device, which no gateway of a site can have.
pub const BROKER: &str = "broker";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub broker: Broker,
    /// In the order of their names.
    pub gateways: Vec<Gateway>,
}

/// The broker with its collector.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Broker {
    /// None while no collector runs.
    pub release: Option<String>,
    /// It has dealt with every order up to this number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order: Option<u64>,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gateway {
    pub name: String,
    #[serde(default)]
    pub kind: Kind,
    pub state: State,
    /// None if it has never said, as release 0.1.0 does not.
    pub release: Option<String>,
    pub last_contact: Option<String>,
    /// These are from its last status. A last will leaves only `dropped`.
    pub nodes: Option<u64>,
    pub waiting: Option<u64>,
    pub dropped: Option<u64>,
    pub problems: Vec<Problem>,
}

/// An M4 node has its own certificate, topics and queue, so it is listed with the gateways.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    M4Node,
    #[default]
    #[serde(other)]
    Gateway,
}

/// States sort by how much attention they need.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum State {
    /// It has left, or the broker has published its last will.
    Offline,
    /// Its status is late.
    Silent,
    NeverSeen,
    Online,
    Revoked,
    /// The collector is not listening. It also stands for a state of a later release.
    #[serde(other)]
    Unknown,
}

impl Report {
    /// Returns each problem with its device, the broker's first.
    pub fn problems(&self) -> impl Iterator<Item = (&str, &Problem)> {
        self.devices()
            .flat_map(|(name, _, problems)| problems.iter().map(move |problem| (name, problem)))
    }

    /// Returns each device's name, release and problems.
    pub fn devices(&self) -> impl Iterator<Item = (&str, Option<&str>, &[Problem])> {
        let gateways = self.gateways.iter();
        let gateways = gateways
            .map(|gateway| (&*gateway.name, gateway.release.as_deref(), &*gateway.problems));
        [(BROKER, self.broker.release.as_deref(), &*self.broker.problems)]
            .into_iter()
            .chain(gateways)
    }
}
