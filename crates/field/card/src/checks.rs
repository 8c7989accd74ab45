//! Checks that a device's files can be written to a target without harm.

use std::{fs, path::Path};

use anyhow::Result;
use pqiot_config as settings;
use pqiot_config::{edit, SettingsFile};
use pqiot_device::{
    keys::Device,
    nodes::{self, Nodes},
};
use pqiot_os::refuse_unless;
use pqiot_site::{Bundle, Site};

use crate::volume::Volume;

/// Refuses a folder that holds other keys, since all that is in it will be copied to a card.
pub fn folder(site: &Site, target: &Path) -> Result<()> {
    let shown = target.display();
    if !target.exists() {
        let suffix = target.extension().and_then(|suffix| suffix.to_str());
        let has_image_suffix = matches!(suffix, Some("img" | "qcow2" | "raw" | "vhd" | "xz"));
        refuse_unless!(!has_image_suffix, "there is no image {shown}");
        return Ok(());
    }
    refuse_unless!(
        target.is_dir(),
        "{shown} is neither a file nor a folder; for a card, name the folder where its partition PQIOT is mounted"
    );
    let has_a_key = |dir: &Path| {
        ["ca.key", "client.key", "server.key"].iter().any(|name| dir.join(name).exists())
    };
    let device_folders = [Device::Gateway, Device::Broker].map(Device::folder);
    let mut inner = fs::read_dir(target)?
        .flatten()
        .filter(|entry| !device_folders.iter().any(|own| entry.file_name() == *own));
    refuse_unless!(
        !fs::canonicalize(site.dir())?.starts_with(fs::canonicalize(target)?)
            && !has_a_key(target)
            && !inner.any(|entry| has_a_key(&entry.path()) || device_folders.iter().any(|own| has_a_key(&entry.path().join(own)))),
        "{shown} holds a site's folder or other keys, which would go along with it; name a new folder"
    );
    Ok(())
}

/// Refuses a target that belongs to the other kind of device, or that has a pqiot.toml.txt.
pub fn device_kind(bundle: &Bundle, volume: &dyn Volume, target: &Path) -> Result<()> {
    let (shown, other) = (target.display(), bundle.device.other());
    let has_other_keys =
        other.file_names().iter().any(|name| volume.exists(&format!("{}/{name}", other.folder())));
    refuse_unless!(
        volume.device() != Some(other) && !has_other_keys,
        "{shown} is a {other}'s, and these are a {}'s keys",
        bundle.device
    );
    refuse_unless!(
        !volume.exists(settings::TXT_FILE),
        "{shown} has a pqiot.toml.txt, which would disagree with the site's settings; rename it to pqiot.toml"
    );
    Ok(())
}

/// Refuses to change the name or the radio of a card in use, whose nodes and queue are on
/// partitions that are not read here.
pub fn same_gateway(
    before: &SettingsFile,
    after: &SettingsFile,
    volume: &dyn Volume,
) -> Result<()> {
    let (unmarked, shown) = (edit::without_marked(&before.text)?, before.path.display());
    let (old_name, new_name) = (&before.settings.gateway.name, &after.settings.gateway.name);
    let was_named_by_site = edit::is_set(&before.text, "gateway", "name")
        && !edit::is_set(&unmarked, "gateway", "name");
    // An image takes its keys off the card, and a gateway in a folder makes its queue there.
    let is_unused = volume.exists(Device::Gateway.folder()) && !volume.exists("queue.sqlite");
    refuse_unless!(
        old_name == new_name || !was_named_by_site || is_unused,
        "{shown} has been booted as {old_name}, whose nodes and readings it keeps; use another card or folder for {new_name}, or save those with `pqiot export` and \
         `pqiot site add-node --from` before you flash this one again"
    );
    let radio = |file: &SettingsFile| {
        let radio = &file.settings.radio;
        [
            ("band", radio.band.map_or("none".to_owned(), |band| u16::from(band).to_string())),
            ("mode", format!("\"{}\"", radio.mode)),
            ("channel", radio.channel.to_string()),
            ("network", radio.network.to_string()),
        ]
    };
    for ((key, old), (_, new)) in radio(before).into_iter().zip(radio(after)) {
        refuse_unless!(
            old == new || !edit::is_set(&unmarked, "radio", key),
            "{shown} has `{key} = {old}`, and nodes that were given that would not be heard with the site's \
             {new}; copy the line to gateways/{new_name}/pqiot.toml, or delete it"
        );
    }
    Ok(())
}

/// Refuses to lose a node, and warns of each whose key would be replaced.
pub fn nodes(
    site: &Site,
    bundle: &Bundle,
    volume: &dyn Volume,
    path: &Path,
) -> Result<Vec<String>> {
    let existing =
        volume.read(nodes::FILE)?.map(|bytes| Nodes::from_bytes(path, &bytes)).transpose()?;
    let mut warnings = Vec::new();
    for (name, _) in existing
        .unwrap_or_default()
        .iter()
        .filter(|(_, node)| !site.has_key_of(node) && !bundle.nodes.was_removed(node.key_id()))
    {
        refuse_unless!(
            bundle.nodes.iter().any(|(ours, _)| ours == name),
            "{} has the key of the node {name}, which the site lacks; import it with `pqiot site \
             add-node --from`, or move that file elsewhere",
            path.display()
        );
        warnings
            .push(format!("it had another key for the node {name}, which the site's has replaced"));
    }
    Ok(warnings)
}

/// Returns a warning if the settings' host or port would not reach the site's broker.
pub fn broker_address(site: &Site, bundle: &Bundle) -> Option<String> {
    let broker = bundle.settings.settings.broker.as_ref();
    match bundle.device {
        Device::Gateway => (!broker.is_some_and(|broker| site.hosts().contains(&broker.host)))
            .then(|| {
                format!(
                    "its [broker] host is none of the broker's names ({})",
                    site.hosts().join(", ")
                )
            }),
        Device::Broker => {
            let ports = bundle.settings.settings.broker_image_ports();
            broker.filter(|broker| !ports.contains(&broker.port)).map(|broker| {
                format!(
                    "the broker image has another use for port {}, so it must be forwarded to 8883",
                    broker.port
                )
            })
        }
    }
}
