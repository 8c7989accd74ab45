//! Adds, renews and revokes. Each call does so for all of its names, or for none.

use anyhow::Result;
use pqiot_config as settings;
use pqiot_config::{
    radio::NETWORKS,
    values::{is_host_name, HOST_NAME_RULE},
};
use pqiot_device::keys;
use pqiot_os::{make_private_folder, refuse_unless, remove_secret, replace_file};
use pqiot_pki::{Pki, Purpose, Request, Validity};

use super::{
    check_hosts,
    ledger::{now, Entry, Role},
    Site, BROKER, DAY,
};

impl Role {
    /// Long for what is out of reach, since an expired certificate would end its link.
    fn days(self) -> u32 {
        match self {
            Self::Broker | Self::Collector | Self::Gateway => 10 * 365,
            Self::Subscriber => 2 * 365,
        }
    }

    pub(super) fn file_stem(self) -> &'static str {
        match self {
            Self::Broker => "server",
            Self::Collector => "collector",
            Self::Gateway | Self::Subscriber => "client",
        }
    }
}

impl Site {
    /// Each gets a radio network that no other has, or once all are taken, the least used.
    pub fn add_gateways(&mut self, names: &[String], days: Option<u32>) -> Result<()> {
        self.check_new(names)?;
        let mut users = [0; 256];
        for name in self.gateways() {
            users[usize::from(self.gateway_settings(name)?.settings.radio.network)] += 1;
        }
        for name in names {
            let network =
                NETWORKS.min_by_key(|&it| users[usize::from(it)]).expect("there are some");
            users[usize::from(network)] += 1;
            let text = format!(
                "# This gateway's own settings. They go before the site's.\nversion = 1\n\n\
                 [gateway]\nname = \"{name}\"\n\n[radio]\n# Its nodes keep the one that was set when \
                 they were added.\nnetwork = {network}\n"
            );
            let dir = self.member_dir(name, Role::Gateway);
            make_private_folder(&dir)?;
            replace_file(&dir.join(settings::FILE), text.as_bytes(), 0o600)?;
        }
        self.issue(&Vec::from_iter(names.iter().map(|name| (&**name, Role::Gateway))), days)
    }

    pub fn add_subscribers(&mut self, names: &[String], days: Option<u32>) -> Result<()> {
        self.check_new(names)?;
        self.issue(&Vec::from_iter(names.iter().map(|name| (&**name, Role::Subscriber))), days)
    }

    /// New keys and certificates. The earlier ones stay valid, for devices that still have them.
    /// `hosts` are added to the broker's.
    pub fn renew(&mut self, names: &[String], hosts: &[String], days: Option<u32>) -> Result<()> {
        let mut members = Vec::new();
        for name in names {
            members.extend((name == BROKER).then_some((BROKER, Role::Broker)));
            members.push((&**name, self.ledger.newest(name)?.role));
        }
        if !hosts.is_empty() {
            refuse_unless!(names.iter().any(|it| it == BROKER), "only the broker has host names");
            check_hosts(hosts)?;
            let new =
                Vec::from_iter(hosts.iter().filter(|it| !self.ledger.hosts.contains(it)).cloned());
            if !new.is_empty() {
                self.ledger.hosts.extend(new);
                self.make_benchmark_keys()?;
            }
        }
        self.issue(&members, days)
    }

    /// All of each member's certificates, or only those that were renewed. Returns how many.
    pub fn revoke(&mut self, names: &[String], only_replaced: bool) -> Result<usize> {
        for name in names {
            self.ledger.newest(name)?;
            refuse_unless!(
                name != BROKER || only_replaced,
                "gateways do not read the revocation list, so revoking the broker would change \
                 nothing for them; if its key is lost to others, make a new site"
            );
        }
        let is_meant = |(place, it): &(usize, &Entry)| {
            names.contains(&it.name)
                && it.revoked.is_none()
                && (!only_replaced || self.ledger.is_replaced(*place))
        };
        let all = self.ledger.certificates.iter().enumerate();
        let places = Vec::from_iter(all.filter(is_meant).map(|(place, _)| place));
        places.iter().for_each(|&place| self.ledger.certificates[place].revoked = Some(now()));
        self.save()?;
        // Whoever has the device has that key too. Its replacement gets a new one.
        for name in names.iter().filter(|_| !only_replaced) {
            remove_secret(
                &self.member_dir(name, self.ledger.newest(name)?.role).join(keys::ORDER_KEY),
            )?;
        }
        Ok(places.len())
    }

    pub(super) fn gateways(&self) -> Vec<&str> {
        let all = self.ledger.certificates.iter().filter(|it| it.role == Role::Gateway);
        let mut names = Vec::from_iter(all.map(|it| &*it.name));
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Whatever the case, as host names and some file systems ignore it.
    fn check_new(&self, names: &[String]) -> Result<()> {
        for (place, name) in names.iter().enumerate() {
            refuse_unless!(is_host_name(name), "the name {name:?} {HOST_NAME_RULE}");
            let is_it = |other: &String| other.eq_ignore_ascii_case(name);
            refuse_unless!(!names[..place].iter().any(is_it), "{name} is named twice");
            refuse_unless!(
                !self.ledger.certificates.iter().any(|it| is_it(&it.name)),
                "the site has a member {name} already; `pqiot site write` sets up a replacement for \
                 it, and `pqiot site renew` gives it a new key"
            );
        }
        Ok(())
    }

    /// The ledger is written after the files. `credentials` hands out none that it lacks, so no
    /// certificate can leave that could not be revoked.
    pub(super) fn issue(&mut self, members: &[(&str, Role)], days: Option<u32>) -> Result<()> {
        let (pki, ca) = (self.ledger.pki()?, Validity::of(&self.ca.certificate)?);
        refuse_unless!(
            (ca.from..ca.until).contains(&now()),
            "by this computer's clock, the site's CA is not valid; check the clock"
        );
        for &(name, role) in members {
            let (common_name, member, purpose) = match role {
                Role::Broker => ("pqiot broker", None, Purpose::Server(&self.ledger.hosts)),
                Role::Collector => (keys::COLLECTOR, None, Purpose::Client),
                Role::Gateway => (name, None, Purpose::Client),
                Role::Subscriber => (keys::SUBSCRIBER, Some(name), Purpose::Client),
            };
            // From the CA's own start, which is all that a gateway with no clock knows of the time.
            let until = ca.until.min(now() + i64::from(days.unwrap_or(role.days())) * DAY);
            let validity = Validity { from: ca.from, until };
            let made = self.ca.issue(Request {
                algorithm: pki.client.filter(|_| role != Role::Broker).unwrap_or(pki.server),
                name: common_name,
                member,
                purpose,
                validity,
            })?;

            let dir = self.member_dir(name, role);
            make_private_folder(&dir)?;
            made.write(&dir, role.file_stem())?;
            let (name, serial) = (name.to_owned(), super::bundle::serial(&made.certificate)?);
            self.ledger.certificates.push(Entry {
                name,
                role,
                serial,
                expires: until,
                revoked: None,
            });
        }
        self.save()
    }

    /// Only when the hosts change, since each gateway must then be given their CA again.
    pub(super) fn make_benchmark_keys(&self) -> Result<()> {
        let dir = self.benchmark_dir();
        make_private_folder(&dir)?;
        Pki::for_benchmarks().write_throwaway(&dir, "pqiot benchmark", &self.ledger.hosts)
    }
}
