//! Seals orders and requests for a site's devices, and keeps track of which orders have no receipt.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result};
use pqiot_config::SettingsFile;
use pqiot_device::{
    keys::{Files, CA, CRL, ORDER_KEY, SIGNING},
    state_file,
};
use pqiot_fleet::{WaitingOrder, BROKER};
use pqiot_mqtt::{Account, Endpoint};
use pqiot_os::{
    make_private_folder, read_if_exists, refuse_unless, replace_file, time::now, Address, BadInput,
};
use pqiot_signing::{
    order::{Key, Order, Update},
    request::{Action, Request},
};
use serde::{Deserialize, Serialize};

use crate::{authority::signer, change::Change, paths::SitePaths, site::Site};

#[derive(Default)]
pub struct OrderOptions {
    pub update: Option<Update>,
    pub allow_radio_change: bool,
}

pub struct SealedRequest {
    pub key: Key,
    pub sequence: u64,
    pub sealed: Vec<u8>,
}

/// The content of orders.json.
#[derive(Default, Serialize, Deserialize)]
struct Ledger {
    waiting: BTreeMap<String, WaitingOrder>,
    last_request: u64,
}

/// The clock is a lower bound, so that a site restored from a backup does not repeat a number.
fn next_sequence(last: u64) -> u64 {
    (last + 1).max(now().unsigned_abs())
}

impl Site {
    /// Returns the files that a device needs for updates and orders. Its key is made on first use.
    pub fn order_files(&self, name: &str) -> Result<Files> {
        let key = match self.order_key(name)? {
            Some(key) => key.to_json()?,
            None => {
                let json = Key::new()?.to_json()?;
                replace_file(&self.member_dir(name)?.join(ORDER_KEY), &json, 0o600)
                    .map(|()| json)?
            }
        };
        let path = self.dir().join(SIGNING);
        let certificate =
            fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Files::from([(SIGNING.to_owned(), certificate), (ORDER_KEY.to_owned(), key)]))
    }

    pub fn order_key(&self, name: &str) -> Result<Option<Key>> {
        let path = self.member_dir(name)?.join(ORDER_KEY);
        let key = read_if_exists(&path)?.map(|json| Key::from_json(&json)).transpose();
        key.with_context(|| format!("cannot use {}", path.display()))
    }

    fn needed_order_key(&self, name: &str) -> Result<Key> {
        refuse_unless!(
            !self.is_m4_node(name)?,
            "{name} is an M4 node, which takes nothing through the broker. Flash the file that \
             `pqiot site write` makes; what the node says is in its gateway's log"
        );
        let no_key = || {
            BadInput(format!("{name} has no key for orders; it gets one with `pqiot site write`, after `renew` if it is revoked"))
        };
        self.order_key(name)?.with_context(no_key)
    }

    /// Returns the devices that can be given orders. The broker is last, since an order restarts it.
    pub fn devices(&self) -> Vec<String> {
        let gateways =
            self.roster().gateways.into_iter().filter(|(_, member)| member.revoked.is_none());
        let names = gateways.map(|(name, _)| name).chain([BROKER.to_owned()]);
        names.filter(|name| !matches!(self.order_key(name), Ok(None))).collect()
    }

    /// Seals an order for each device, with all that `pqiot site write` would give it now. Each uses
    /// up a sequence number, unless any of them is refused.
    pub fn orders(
        &self,
        names: &[String],
        options: &OrderOptions,
    ) -> Result<Vec<(String, Vec<u8>)>> {
        let (change, credentials) = (Change::begin(&self.paths)?, self.authority.signing_key()?);
        let (mut ledger, releases, mut orders) = (self.ledger(), self.releases(), Vec::new());
        for name in names {
            let (mut key, bundle, role) =
                (self.needed_order_key(name)?, self.bundle(name)?, self.role_of(name)?);
            if !options.allow_radio_change {
                self.check_tuning(name)?;
            }
            key.sequence = next_sequence(key.sequence);
            let keys =
                bundle.keys.into_iter().map(|(file, pem)| Ok((file, String::from_utf8(pem)?)));
            let order = Order {
                sequence: key.sequence,
                settings: bundle.settings.text,
                keys: keys.collect::<Result<_>>()?,
                nodes: bundle.nodes.to_toml(),
                update: options.update.clone(),
                allow_radio_change: options.allow_radio_change,
                releases: releases.clone(),
                provisioned_with: self.provisioned_with(name),
            };
            orders.push((name.clone(), key.seal_order(&order, signer(&credentials))?));
            change.write(|site| site.member(name, role).join(ORDER_KEY), &key.to_json()?)?;
            ledger
                .waiting
                .insert(name.clone(), WaitingOrder { sequence: key.sequence, sent: now() });
        }
        change.write(SitePaths::orders, &state_file::to_bytes(&ledger)?)?;
        change.commit().map(|()| orders)
    }

    /// Notes that each of those devices has dealt with its orders up to that number.
    pub fn settle_orders<'a>(&self, done: impl IntoIterator<Item = (&'a str, u64)>) -> Result<()> {
        let (mut ledger, done) = (self.ledger(), BTreeMap::from_iter(done));
        let before = ledger.waiting.len();
        ledger.waiting.retain(|name, order| done.get(&**name) < Some(&order.sequence));
        match ledger.waiting.len() == before {
            true => Ok(()),
            false => state_file::write(&self.paths.orders(), &ledger),
        }
    }

    pub(crate) fn waiting_orders(&self) -> BTreeMap<String, WaitingOrder> {
        self.ledger().waiting
    }

    /// Seals a request, which uses up a sequence number.
    pub fn request(&self, name: &str, action: Action) -> Result<SealedRequest> {
        let (key, mut ledger) = (self.needed_order_key(name)?, self.ledger());
        // A new card takes no request from before its key was written.
        let sequence = next_sequence(ledger.last_request.max(key.sequence));
        ledger.last_request = sequence;
        state_file::write(&self.paths.orders(), &ledger)?;
        let sealed = key
            .seal_request(&Request { sequence, action }, signer(&self.authority.signing_key()?))?;
        Ok(SealedRequest { key, sequence, sealed })
    }

    fn ledger(&self) -> Ledger {
        state_file::read(&self.paths.orders()).unwrap_or_default()
    }

    /// Returns the broker's endpoint for the admin's computer. A certificate that lasts a day is
    /// written into `dir`.
    pub fn admin_endpoint(&self, dir: &Path) -> Result<Endpoint> {
        let settings = self.broker_settings()?.settings;
        let broker = settings.broker.as_ref().context("the site's settings name no broker")?;
        make_private_folder(dir)?;
        self.authority.issue_for_admin()?.write(dir, "client")?;
        replace_file(&dir.join(CA), &self.authority.certificate().to_pem()?, 0o644)?;
        replace_file(&dir.join(CRL), &self.authority.revocation_list()?, 0o644)?;
        // A cluster wants the password, which the broker's own settings lack.
        let password = SettingsFile::read(&self.paths.settings())?
            .settings
            .broker
            .and_then(|broker| broker.password);
        let address = Address { host: broker.host.clone(), port: broker.port };
        Ok(Endpoint {
            signatures: settings.signatures(),
            account: Account::if_given(None, password.map(|secret| secret.reveal().to_owned())),
            ..Endpoint::with_files_in(address, dir)
        })
    }
}
