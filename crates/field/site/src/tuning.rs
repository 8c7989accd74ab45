//! Keeps a gateway on the band, channel and network that its nodes were given. A node keeps those
//! until it is provisioned again.

use std::collections::BTreeMap;

use anyhow::Result;
use pqiot_device::{state_file, Tuning};
use pqiot_os::BadInput;

use crate::{index::Role, site::Site};

/// Each node's tuning, by the id of its key. It is in the gateway's folder.
const FILE: &str = "tuning.json";

impl Site {
    /// Refuses settings with which the gateway would not hear some of its nodes.
    pub fn check_tuning(&self, name: &str) -> Result<()> {
        let Some(wanted) = self.tuning(name)? else { return Ok(()) };
        let (nodes, known) = (self.nodes(name)?, self.known_tunings(name));
        let stranded = nodes.iter().filter_map(|(node_name, node)| {
            Some((node_name, known.get(&node.key_id()).filter(|&&tuning| tuning != wanted)?))
        });
        let stranded = Vec::from_iter(stranded);
        let Some((_, theirs)) = stranded.first() else { return Ok(()) };
        let names = Vec::from_iter(stranded.iter().map(|&(node_name, _)| node_name));
        Err(BadInput(format!("{name}: {}", theirs.describe_stranding(wanted, &names))).into())
    }

    /// Notes that the nodes have the gateway's present tuning: all of them, or only those of which
    /// none is known.
    pub fn record_tuning(&self, name: &str, for_all: bool) -> Result<()> {
        let Some(present) = self.tuning(name)? else { return Ok(()) };
        let (nodes, known) = (self.nodes(name)?, self.known_tunings(name));
        let tuning = |id| (id, known.get(&id).filter(|_| !for_all).copied().unwrap_or(present));
        let all = BTreeMap::from_iter(nodes.iter().map(|(_, node)| tuning(node.key_id())));
        match all == known {
            true => Ok(()),
            false => state_file::write(&self.paths.member(name, Role::Gateway).join(FILE), &all),
        }
    }

    /// Returns None if the member is no gateway.
    fn tuning(&self, name: &str) -> Result<Option<Tuning>> {
        let settings = (self.role_of(name)? == Role::Gateway).then(|| self.gateway_settings(name));
        Ok(settings.transpose()?.map(|file| Tuning::of(&file.settings.radio)))
    }

    fn known_tunings(&self, name: &str) -> BTreeMap<u64, Tuning> {
        state_file::read(&self.paths.member(name, Role::Gateway).join(FILE)).unwrap_or_default()
    }
}
