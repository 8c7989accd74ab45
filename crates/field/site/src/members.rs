//! Adds, renews and revokes members. Each call acts on all of its names, or on none.

use anyhow::Result;
use pqiot_config::{
    radio::NETWORKS,
    values::{is_host_name, HOST_NAME_RULE},
};
use pqiot_device::keys::ORDER_KEY;
use pqiot_fleet::BROKER;
use pqiot_os::refuse_unless;

use crate::{
    change::Change,
    index::{Index, Role},
    settings,
    site::{check_hosts, Site},
};

impl Site {
    /// Adds gateways. Each gets an unused radio network or, once all are taken, the least used.
    pub fn add_gateways(&mut self, names: &[String], days: Option<u32>) -> Result<()> {
        check_new(&self.authority.index, names)?;
        let mut users = [0; 256];
        for name in self.authority.index.gateways() {
            users[usize::from(self.gateway_settings(name)?.settings.radio.network)] += 1;
        }
        let change = Change::begin(&self.paths)?;
        for name in names {
            let network = NETWORKS.min_by_key(|&network| users[usize::from(network)]);
            let network = network.expect("the range is not empty");
            users[usize::from(network)] += 1;
            let text = settings::for_new_gateway(name, network);
            change.write(
                |site| site.member(name, Role::Gateway).join(pqiot_config::FILE),
                text.as_bytes(),
            )?;
        }
        self.authority.issue(&change, &with_role(names, Role::Gateway), days)?;
        self.commit(change)
    }

    pub fn add_m4_nodes(&mut self, names: &[String], days: Option<u32>) -> Result<()> {
        check_new(&self.authority.index, names)?;
        self.check_takes_m4_nodes()?;
        let change = Change::begin(&self.paths)?;
        self.authority.issue(&change, &with_role(names, Role::M4Node), days)?;
        self.commit(change)
    }

    pub fn add_subscribers(&mut self, names: &[String], days: Option<u32>) -> Result<()> {
        check_new(&self.authority.index, names)?;
        let change = Change::begin(&self.paths)?;
        self.authority.issue(&change, &with_role(names, Role::Subscriber), days)?;
        self.commit(change)
    }

    /// Issues new keys and certificates. The earlier ones stay valid, for devices that still have
    /// them. `hosts` are added to the broker's names.
    pub fn renew(&mut self, names: &[String], hosts: &[String], days: Option<u32>) -> Result<()> {
        let mut members = Vec::new();
        for name in names {
            members.extend((name == BROKER).then_some((BROKER, Role::Broker)));
            members.push((&**name, self.role_of(name)?));
        }
        let change = Change::begin(&self.paths)?;
        if !hosts.is_empty() {
            refuse_unless!(
                names.iter().any(|name| name == BROKER),
                "only the broker has host names"
            );
            check_hosts(hosts)?;
            self.authority.add_hosts(&change, hosts)?;
        }
        self.authority.issue(&change, &members, days)?;
        self.commit(change)
    }

    /// Revokes those members' certificates, or only the ones that were renewed. Returns how many.
    pub fn revoke(&mut self, names: &[String], only_replaced: bool) -> Result<usize> {
        for name in names {
            self.role_of(name)?;
            refuse_unless!(
                name != BROKER || only_replaced,
                "that would leave the site with no broker; run `pqiot site renew DIR broker`, give the \
                 broker its new keys, and then revoke the earlier ones with --old. If a thief has them, use --stolen"
            );
        }
        let count = self.authority.revoke(names, only_replaced);
        self.commit_revocations(Change::begin(&self.paths)?, names, only_replaced).map(|()| count)
    }

    /// Revokes all of those members' certificates, the broker's among them, and gives the broker new ones.
    pub fn revoke_with_broker(&mut self, names: &[String]) -> Result<usize> {
        names.iter().try_for_each(|name| self.role_of(name).map(drop))?;
        let (change, count) = (Change::begin(&self.paths)?, self.authority.revoke(names, false));
        self.authority.issue(
            &change,
            &[(BROKER, Role::Broker), (BROKER, Role::Collector)],
            None,
        )?;
        self.commit_revocations(change, names, false).map(|()| count)
    }

    fn commit_revocations(
        &mut self,
        change: Change,
        names: &[String],
        only_replaced: bool,
    ) -> Result<()> {
        // Whoever has a revoked device has its order key too, so its replacement gets a new one.
        for name in names.iter().filter(|_| !only_replaced) {
            let role = self.role_of(name)?;
            change.remove(|site| site.member(name, role).join(ORDER_KEY))?;
        }
        self.commit(change)
    }
}

fn with_role(names: &[String], role: Role) -> Vec<(&str, Role)> {
    names.iter().map(|name| (&**name, role)).collect()
}

/// Refuses a name that is invalid or taken. Case is ignored, as host names and some file systems do.
fn check_new(index: &Index, names: &[String]) -> Result<()> {
    for (position, name) in names.iter().enumerate() {
        refuse_unless!(is_host_name(name), "the name {name:?} {HOST_NAME_RULE}");
        let is_same = |other: &String| other.eq_ignore_ascii_case(name);
        refuse_unless!(!names[..position].iter().any(is_same), "{name} is named twice");
        refuse_unless!(
            !index.certificates.iter().any(|entry| is_same(&entry.name)),
            "the site has a member {name} already; `pqiot site write` sets up a replacement for \
             it, and `pqiot site renew` gives it a new key"
        );
    }
    Ok(())
}
