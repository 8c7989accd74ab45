//! Moves secrets off the card's boot partition, which any computer can read and undelete from.
//!
//! Each is stored before it is wiped, so after a power cut the next boot imports what is left.

use std::{
    cmp::Ordering,
    fs::{self, DirBuilder},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{anyhow, bail, ensure, Context, Result};
use log::info;
use openssl::x509::X509;
use pqiot_config as settings;
use pqiot_config::{edit, SettingsFile};
use pqiot_device::{
    keys::{self, Device, CA, CRL},
    Layout,
};
use pqiot_os::{remove_secret, replace_file, replace_secret};
use pqiot_pki::{describe, pem};

use crate::{card_sync, node_import::import_nodes};

/// Imports keys and nodes from the top of the card, or from a folder on it. Returns the errors.
pub fn import_keys(layout: &Layout, device: Device) -> Vec<anyhow::Error> {
    let import_from = |dir: &Path| {
        let nodes = if device == Device::Gateway { import_nodes(layout, dir) } else { Ok(()) };
        [nodes, import_certificates(layout, device, dir)]
    };
    let mut outcomes = Vec::from(import_from(&layout.card));
    match open_folder(layout, device) {
        Ok(Some(folder)) => {
            outcomes.extend(import_from(&folder));
            remove_if_empty(&folder);
        }
        other => outcomes.push(other.map(drop)),
    }
    outcomes.into_iter().filter_map(Result::err).collect()
}

/// Finds a folder from `pqiot site write` that was copied onto the card whole, and merges its
/// settings into the card's.
fn open_folder(layout: &Layout, device: Device) -> Result<Option<PathBuf>> {
    let entries =
        fs::read_dir(&layout.card).into_iter().flatten().flatten().map(|entry| entry.path());
    let has_keys = |dir: &PathBuf| {
        [Device::Gateway, Device::Broker].iter().any(|&device| has_keys_of(device, dir))
    };
    let is_hidden = |dir: &PathBuf| name_of(dir).starts_with(['.', '$']);
    let folder = match &Vec::from_iter(entries.filter(|dir| !is_hidden(dir)).filter(has_keys))[..] {
        [] => return Ok(None),
        [folder] => folder.clone(),
        [one, other, ..] => {
            bail!(
                "the folders {} and {} both have keys; move one off the card",
                name_of(one),
                name_of(other)
            )
        }
    };
    reject_other_devices_keys(device, &folder)?;
    let given = SettingsFile::find(&folder.join(settings::FILE));
    if let Some(given) =
        given.map_err(|error| error.without_folder()).with_context(|| name_of(&folder))?
    {
        let (path, text) = card_sync::editable(layout)?;
        replace_secret(&path, edit::renew(&text, &given.text)?.as_bytes())?;
        remove_secret(&given.path)?;
    }
    Ok(Some(folder))
}

fn reject_other_devices_keys(device: Device, dir: &Path) -> Result<()> {
    let other = device.other();
    ensure!(
        !has_keys_of(other, dir),
        "the folder {} has a {other}'s keys, and this is a {device}",
        other.folder()
    );
    Ok(())
}

fn has_keys_of(device: Device, dir: &Path) -> bool {
    device.file_names().iter().any(|name| dir.join(device.folder()).join(name).exists())
}

/// Each file replaces the one of its name, if all of them then go together.
fn import_certificates(layout: &Layout, device: Device, dir: &Path) -> Result<()> {
    reject_other_devices_keys(device, dir)?;
    let (from, to) = (dir.join(device.folder()), layout.keys(device));
    let imported = import_files(device, &from, &to);
    let is_complete = [CA, "client.crt", "client.key"].iter().all(|name| to.join(name).exists());
    let misnamed = (device == Device::Gateway && !is_complete)
        .then(|| pqiot_mqtt::misnamed_files(&from))
        .flatten();
    misnamed.map_or(imported, |why| Err(anyhow!(why)))
}

fn import_files(device: Device, from: &Path, to: &Path) -> Result<()> {
    let (mut given, stored) = (device.read(from)?, device.read(to)?);
    if given.is_empty() {
        return Ok(());
    }
    let mut all = stored.clone();
    all.extend(given.clone());
    // Another broker's CA ends the use of the earlier one's list.
    let list_is_obsolete = !given.contains_key(CRL) && keys::has_foreign_list(&all);
    if list_is_obsolete {
        all.remove(CRL);
    }
    let checked =
        device.check(&all).and_then(|()| given.get(CA).map_or(Ok(()), |pem| check_has_root(pem)));
    checked.with_context(|| format!("in the folder {}", device.folder()))?;
    // An older list must not let revoked members in again.
    let (undone, added) = (
        keys::count_undone_revocations(&stored, &given)?,
        keys::count_undone_revocations(&given, &stored).unwrap_or(0),
    );
    if undone > 0 {
        given.remove(CRL);
    }

    let made = DirBuilder::new().recursive(true).mode(0o750).create(to);
    made.with_context(|| format!("cannot make {}", to.display()))?;
    if list_is_obsolete {
        remove_secret(&to.join(CRL))?;
    }
    given.iter().try_for_each(|(name, content)| {
        replace_file(&to.join(name), content, keys::mode_of(name))
    })?;
    given.keys().try_for_each(|name| remove_secret(&from.join(name)))?;
    if undone > 0 {
        ensure!(added == 0, "{CRL} lacks {undone} revocations that this device knows of; `pqiot site push` restores them in the site");
        remove_secret(&from.join(CRL))?;
    }
    remove_if_empty(from);
    info!("took the {device}'s certificates and keys off the card");
    Ok(())
}

/// TLS trusts no chain that ends in any other certificate.
fn check_has_root(pem: &[u8]) -> Result<()> {
    let all = pem::certificates(pem)?;
    let is_root = |certificate: &X509| {
        certificate.subject_name().try_cmp(certificate.issuer_name()).is_ok_and(Ordering::is_eq)
    };
    let Some(last) = all.last().filter(|_| !all.iter().any(is_root)) else { return Ok(()) };
    bail!(
        "{CA} has {}, and not the root CA; it needs the certificate of {}",
        describe(last.subject_name()),
        describe(last.issuer_name())
    )
}

/// A folder that still has files is left alone, since they are the owner's.
fn remove_if_empty(dir: &Path) {
    let _ = fs::remove_dir(dir);
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use pqiot_device::layout::scratch;

    use super::*;

    #[test]
    fn a_folder_dragged_whole_is_taken_in_and_damaged_keys_stay_where_they_are() {
        let (root, layout) = scratch();
        let (hosts, ssh_keys) = (vec!["broker.example.org".to_owned()], Vec::new());
        let pki = "ML-DSA-65/ML-DSA-65".parse().unwrap();
        let options = pqiot_site::InitOptions { hosts, port: 8883, pki, band: None, ssh_keys };
        let mut site = pqiot_site::Site::init(&root.path().join("site"), &options).unwrap();
        site.add_gateways(&["roof".to_owned()], None).unwrap();
        let drag =
            |name, folder| pqiot_card::write(&site, name, &layout.card.join(folder)).unwrap();
        let take = || {
            Vec::from_iter(
                import_keys(&layout, Device::Gateway).iter().map(|error| format!("{error:#}")),
            )
        };
        let kept = || Device::Gateway.read(&layout.keys(Device::Gateway)).unwrap();

        fs::write(layout.card.join(settings::FILE), "radio.power = 3").unwrap();
        drag("roof", "For the roof");
        assert!(take().is_empty());
        assert_eq!(fs::read_dir(&layout.card).unwrap().count(), 1);
        let settings = SettingsFile::read(&layout.card.join(settings::FILE)).unwrap().settings;
        assert_eq!((&*settings.gateway.name, settings.radio.power), ("roof", 3));
        let mut given = site.bundle("roof").unwrap().keys;
        given.extend(site.order_files("roof").unwrap());
        assert!(kept() == given);

        let before = kept();
        fs::create_dir(layout.card.join("broker")).unwrap();
        fs::copy(root.path().join("site/broker/server.key"), layout.card.join("broker/client.key"))
            .unwrap();
        assert!(take()[0].ends_with("the key is not the certificate's"));
        assert!(kept() == before && layout.card.join("broker/client.key").exists());

        fs::remove_dir_all(layout.card.join("broker")).unwrap();
        drag("broker", "wrong");
        assert!(take()[0].contains("has a broker's keys, and this is a gateway"));
        assert_eq!(
            SettingsFile::read(&layout.card.join(settings::FILE)).unwrap().settings,
            settings
        );
    }
}
