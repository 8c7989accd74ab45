//! The layout of a site's folder.

use std::path::PathBuf;

use pqiot_fleet::BROKER;

use crate::index::Role;

#[derive(Clone)]
pub struct SitePaths {
    pub root: PathBuf,
}

impl SitePaths {
    /// Returns the folder with a member's keys and its own settings.
    pub fn member(&self, name: &str, role: Role) -> PathBuf {
        match role {
            Role::Broker | Role::Collector => self.root.join(BROKER),
            Role::Gateway => self.root.join("gateways").join(name),
            Role::M4Node => self.root.join("m4-nodes").join(name),
            Role::Subscriber => self.root.join("subscribers").join(name),
        }
    }

    /// Returns the folder with the benchmark listener's keys.
    pub fn benchmark(&self) -> PathBuf {
        self.root.join("benchmark")
    }

    /// Returns the file that says which orders have no receipt yet.
    pub fn orders(&self) -> PathBuf {
        self.root.join("orders.json")
    }

    /// Returns the folder in which `pqiot site serve` keeps its data.
    pub fn data(&self) -> PathBuf {
        self.root.join("data")
    }

    /// Returns the pqiot.toml that all members share.
    pub fn settings(&self) -> PathBuf {
        self.root.join(pqiot_config::FILE)
    }
}
