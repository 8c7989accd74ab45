//! What the site's signing key signs: update bundles, and orders for its devices.

use std::{fs, io::Write, path::Path};

use anyhow::{Context, Result};
use pqiot_device::keys::{Files, ADMIN, CA, ORDER_KEY, SIGNING};
use pqiot_mqtt::Endpoint;
use pqiot_os::{
    make_private_folder, read_if_exists, refuse_unless, replace_file, Address, BadInput,
};
use pqiot_pki::{Credentials, Purpose, Request, Validity};
use pqiot_signing::{
    bundle,
    order::{Key, Order, Update},
};

use super::{ledger::now, Site, DAY};

impl Site {
    fn signing_key(&self) -> Result<Credentials> {
        Credentials::read(&self.dir, "signing")
    }

    pub fn sign(&self, bundle: &bundle::Bundle, out: &mut dyn Write) -> Result<()> {
        bundle.write_signed(signer(&self.signing_key()?), out)
    }

    /// The order to install that bundle from `url`.
    pub fn update(&self, url: &str, bundle: &Path) -> Result<Update> {
        refuse_unless!(
            url.starts_with("http://") || url.starts_with("https://"),
            "{url:?} is not an http or https URL"
        );
        let certificate = self.signing_key()?.certificate;
        let digest = bundle::Bundle::open(bundle)
            .and_then(|it| it.check_signer(&certificate).map(|()| it.digest));
        let digest = digest
            .with_context(|| BadInput(format!("no device would take {}", bundle.display())))?;
        Ok(Update { url: url.to_owned(), digest })
    }

    /// What lets a device take updates and orders. Its key is made when it is first needed.
    pub fn order_files(&self, name: &str) -> Result<Files> {
        let key = match self.order_key(name)? {
            Some(key) => key,
            None => self.save_order_key(name, Key::new()?)?,
        };
        let path = self.dir.join(SIGNING);
        let certificate =
            fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Files::from([(SIGNING.to_owned(), certificate), (ORDER_KEY.to_owned(), key.to_json()?)]))
    }

    pub fn order_key(&self, name: &str) -> Result<Option<Key>> {
        let path = self.member_dir(name, self.ledger.newest(name)?.role).join(ORDER_KEY);
        let key = read_if_exists(&path)?.map(|json| Key::from_json(&json)).transpose();
        key.with_context(|| format!("cannot use {}", path.display()))
    }

    fn save_order_key(&self, name: &str, key: Key) -> Result<Key> {
        let path = self.member_dir(name, self.ledger.newest(name)?.role).join(ORDER_KEY);
        replace_file(&path, &key.to_json()?, 0o600).map(|()| key)
    }

    /// Those of its devices that can be given orders, with the broker last, since it restarts.
    pub fn devices(&self) -> Vec<String> {
        let names = self.gateways().into_iter().chain([super::BROKER]);
        names.filter(|it| !matches!(self.order_key(it), Ok(None))).map(str::to_owned).collect()
    }

    /// All that `write` would give the device now, sealed. It uses up a sequence number.
    pub fn order(&self, name: &str, update: Option<Update>) -> Result<Vec<u8>> {
        let unwritten = || {
            BadInput(format!("{name} has no key for orders; it gets one with `pqiot site write`"))
        };
        let mut key = self.order_key(name)?.with_context(unwritten)?;
        let bundle = self.bundle(name)?;
        // By the clock too, so that a site restored from a backup does not repeat a number.
        key.sequence = (key.sequence + 1).max(now().unsigned_abs());
        let keys = bundle.keys.into_iter();
        let order = Order {
            sequence: key.sequence,
            settings: bundle.settings.text,
            keys: keys
                .map(|(file, pem)| Ok((file, String::from_utf8(pem)?)))
                .collect::<Result<_>>()?,
            nodes: bundle.nodes.to_toml(),
            update,
        };
        self.save_order_key(name, key)?.seal_order(&order, signer(&self.signing_key()?))
    }

    /// The way to the broker, with a certificate for a day whose files go into `dir`.
    pub fn desk(&self, dir: &Path) -> Result<Endpoint> {
        let (pki, settings) = (self.ledger.pki()?, self.broker_settings()?.settings);
        let broker = settings.broker.as_ref().context("the site's settings name no broker")?;
        let validity =
            Validity { from: Validity::of(&self.ca.certificate)?.from, until: now() + DAY };
        let algorithm = pki.client.unwrap_or(pki.server);
        make_private_folder(dir)?;
        self.ca
            .issue(Request {
                algorithm,
                name: ADMIN,
                member: None,
                purpose: Purpose::Client,
                validity,
            })?
            .write(dir, "client")?;
        replace_file(&dir.join(CA), &self.ca.certificate.to_pem()?, 0o644)?;
        let address = Address { host: broker.host.clone(), port: broker.port };
        Ok(Endpoint { signatures: settings.signatures(), ..Endpoint::with_files_in(address, dir) })
    }
}

fn signer(credentials: &Credentials) -> pqiot_signing::Signer {
    pqiot_signing::Signer { certificate: &credentials.certificate, key: credentials.key() }
}
