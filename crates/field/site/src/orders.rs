//! What the site's signing key signs: update bundles, and orders for its devices.

use std::{fs, io::Write, path::Path};

use anyhow::{Context, Result};
use pqiot_device::keys::{Files, CA, ORDER_KEY, SIGNING};
use pqiot_mqtt::Endpoint;
use pqiot_os::{
    make_private_folder, read_if_exists, refuse_unless, replace_file, Address, BadInput,
};
use pqiot_pki::Credentials;
use pqiot_signing::{
    bundle,
    order::{Key, Order, Update},
};

use crate::{paths::BROKER, site::Site, time::now};

impl Site {
    /// Writes a copy of `bundle` that the site has signed.
    pub fn sign(&self, bundle: &bundle::Bundle, out: &mut dyn Write) -> Result<()> {
        bundle.write_signed(signer(&self.authority.signing_key()?), out)
    }

    /// Returns the part of an order that has a device install `bundle` from `url`.
    pub fn update(&self, url: &str, bundle: &Path) -> Result<Update> {
        refuse_unless!(
            url.starts_with("http://") || url.starts_with("https://"),
            "{url:?} is not an http or https URL"
        );
        let certificate = self.authority.signing_key()?.certificate;
        let digest = bundle::Bundle::open(bundle)
            .and_then(|opened| opened.check_signer(&certificate).map(|()| opened.digest));
        let digest = digest
            .with_context(|| BadInput(format!("no device would take {}", bundle.display())))?;
        Ok(Update { url: url.to_owned(), digest })
    }

    /// Returns the files that a device needs for updates and orders. Its key is made on first use.
    pub fn order_files(&self, name: &str) -> Result<Files> {
        let key = match self.order_key(name)? {
            Some(key) => key,
            None => self.save_order_key(name, Key::new()?)?,
        };
        let path = self.dir().join(SIGNING);
        let certificate =
            fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Files::from([(SIGNING.to_owned(), certificate), (ORDER_KEY.to_owned(), key.to_json()?)]))
    }

    pub fn order_key(&self, name: &str) -> Result<Option<Key>> {
        let path = self.member_dir(name)?.join(ORDER_KEY);
        let key = read_if_exists(&path)?.map(|json| Key::from_json(&json)).transpose();
        key.with_context(|| format!("cannot use {}", path.display()))
    }

    fn save_order_key(&self, name: &str, key: Key) -> Result<Key> {
        let path = self.member_dir(name)?.join(ORDER_KEY);
        replace_file(&path, &key.to_json()?, 0o600).map(|()| key)
    }

    /// Returns the devices that can be given orders. The broker is last, since an order restarts it.
    pub fn devices(&self) -> Vec<String> {
        let names = self.authority.index.gateways().into_iter().chain([BROKER]);
        names.filter(|name| !matches!(self.order_key(name), Ok(None))).map(str::to_owned).collect()
    }

    /// Seals an order with all that `pqiot site write` would give the device now. It uses up a
    /// sequence number.
    pub fn order(&self, name: &str, update: Option<Update>) -> Result<Vec<u8>> {
        let no_key = || {
            BadInput(format!("{name} has no key for orders; it gets one with `pqiot site write`"))
        };
        let mut key = self.order_key(name)?.with_context(no_key)?;
        let bundle = self.bundle(name)?;
        // The clock is a lower bound, so that a site restored from a backup does not repeat a number.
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
        self.save_order_key(name, key)?.seal_order(&order, signer(&self.authority.signing_key()?))
    }

    /// Returns the broker's endpoint for the admin's computer. A certificate that lasts a day is
    /// written into `dir`.
    pub fn admin_endpoint(&self, dir: &Path) -> Result<Endpoint> {
        let settings = self.broker_settings()?.settings;
        let broker = settings.broker.as_ref().context("the site's settings name no broker")?;
        make_private_folder(dir)?;
        self.authority.issue_for_admin()?.write(dir, "client")?;
        replace_file(&dir.join(CA), &self.authority.certificate().to_pem()?, 0o644)?;
        let address = Address { host: broker.host.clone(), port: broker.port };
        Ok(Endpoint { signatures: settings.signatures(), ..Endpoint::with_files_in(address, dir) })
    }
}

fn signer(credentials: &Credentials) -> pqiot_signing::Signer {
    pqiot_signing::Signer { certificate: &credentials.certificate, key: credentials.key() }
}
