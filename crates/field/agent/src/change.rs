//! What an order changes in a device's settings and keys, and whether it may.

use anyhow::{ensure, Result};
use pqiot_config::{edit, stored, Settings, SettingsFile, FILE};
use pqiot_device::{
    keys::{self, Device, Files, CRL},
    Layout,
};
use pqiot_os::replace_file;
use pqiot_signing::order::{Order, Receipt};

use crate::{card_sync, file::store_settings, node_import::NodeChange, node_settings, undo};

/// The settings and keys before and after an order.
pub struct Change {
    old: Option<Settings>,
    pub new: SettingsFile,
    old_keys: Files,
    new_keys: Files,
}

impl Change {
    pub fn of(layout: &Layout, device: Device, order: &Order) -> Result<Self> {
        let path = layout.identity.join(FILE);
        let stored = stored::find(&path)?;
        let text = edit::renew(stored.as_ref().map_or("", |source| &source.text), &order.settings)?;
        let new = SettingsFile::from_bytes(&path, text.as_bytes())
            .map_err(|error| error.without_folder())?;
        let (old_keys, names) = (device.read(&layout.keys(device))?, device.file_names());
        let given = order.keys.iter().filter(|(name, _)| names.contains(name));
        let new_keys = old_keys
            .clone()
            .into_iter()
            .chain(given.map(|(name, pem)| (name.clone(), pem.clone().into())))
            .collect();
        Ok(Self { old: stored.map(|source| source.settings), new, old_keys, new_keys })
    }

    pub fn is_empty(&self) -> bool {
        self.new_keys == self.old_keys && self.old.as_ref() == Some(&self.new.settings)
    }

    pub fn affects_benchmark(&self) -> bool {
        let listener = |settings: &Settings| {
            settings
                .broker
                .as_ref()
                .and_then(|broker| Some((broker.host.clone(), broker.benchmark_port?)))
        };
        let new = &self.new.settings;
        self.old
            .as_ref()
            .is_none_or(|old| old.benchmark != new.benchmark || listener(old) != listener(new))
    }

    /// If the order would undo revocations, `receipt` gets the list with which the site can restore them.
    pub fn check(
        &self,
        layout: &Layout,
        device: Device,
        order: &Order,
        receipt: &mut Receipt,
    ) -> Result<()> {
        device.check(&self.new_keys)?;
        let undone = keys::count_undone_revocations(&self.old_keys, &self.new_keys)?;
        receipt.revocation_list = self
            .old_keys
            .get(CRL)
            .filter(|_| undone > 0)
            .map(|pem| String::from_utf8_lossy(pem).into_owned());
        ensure!(undone == 0, "it would undo {undone} revocations, so the site's folder is older than the site; push again");
        match &self.old {
            // It checks an order against itself, so it would never notice that it is cut off.
            Some(old) if device == Device::Broker => {
                let (old, new) = (&old.network, &self.new.settings.network);
                ensure!(
                    (old.interface, &old.address, &old.router) == (new.interface, &new.address, &new.router),
                    "a broker's address and router cannot be rolled back, so change them over SSH, with `pqiot site write`"
                );
                Ok(())
            }
            Some(old) if !order.allow_radio_change => {
                let nodes = NodeChange::of(layout, &order.nodes).ok();
                node_settings::check_tuning(
                    layout,
                    &old.radio,
                    &self.new.settings.radio,
                    nodes.as_ref().map(|nodes| &nodes.after),
                )
            }
            _ => Ok(()),
        }
    }

    /// Stores the new ones, and keeps the old ones for a rollback.
    pub fn store(&self, layout: &Layout, device: Device) -> Result<()> {
        if let Some(old) = self.old.as_ref().filter(|_| device == Device::Gateway) {
            node_settings::record_change(layout, &old.radio, &self.new.settings.radio)?;
        }
        undo::begin(layout, device)?;
        for (name, content) in
            self.new_keys.iter().filter(|&(name, content)| self.old_keys.get(name) != Some(content))
        {
            replace_file(&layout.keys(device).join(name), content, keys::mode_of(name))?;
        }
        store_settings(layout, &self.new.text)?;
        card_sync::mark_outdated(layout)
    }
}
