//! What would go wrong if a device's files were written there.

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

use super::{device_of, Medium};

/// All that is in the folder goes onto a card, so it may hold no other key.
pub fn folder(site: &Site, target: &Path) -> Result<()> {
    let shown = target.display();
    if !target.exists() {
        let suffix = target.extension().and_then(|it| it.to_str());
        let sounds_like_a_file = matches!(suffix, Some("img" | "qcow2" | "raw" | "vhd" | "xz"));
        refuse_unless!(!sounds_like_a_file, "there is no image {shown}");
        return Ok(());
    }
    refuse_unless!(
        target.is_dir(),
        "{shown} is neither a file nor a folder; for a card, name the folder where its partition PQIOT is mounted"
    );
    let has_a_key =
        |dir: &Path| ["ca.key", "client.key", "server.key"].iter().any(|it| dir.join(it).exists());
    let device_folders = [Device::Gateway, Device::Broker].map(Device::folder);
    let mut inner = fs::read_dir(target)?
        .flatten()
        .filter(|it| !device_folders.iter().any(|own| it.file_name() == *own));
    refuse_unless!(
        !fs::canonicalize(site.dir())?.starts_with(fs::canonicalize(target)?)
            && !has_a_key(target)
            && !inner.any(|it| has_a_key(&it.path()) || device_folders.iter().any(|own| has_a_key(&it.path().join(own)))),
        "{shown} holds a site's folder or other keys, which would go along with it; name a new folder"
    );
    Ok(())
}

pub fn kind(bundle: &Bundle, medium: &dyn Medium, target: &Path) -> Result<()> {
    let (shown, other) = (target.display(), bundle.device.other());
    let has_its_keys =
        other.file_names().iter().any(|name| medium.has(&format!("{}/{name}", other.folder())));
    refuse_unless!(
        device_of(medium) != Some(other) && !has_its_keys,
        "{shown} is a {other}'s, and these are a {}'s keys",
        bundle.device
    );
    refuse_unless!(
        !medium.has(settings::TXT_FILE),
        "{shown} has a pqiot.toml.txt, which would disagree with the site's settings; rename it to pqiot.toml"
    );
    Ok(())
}

/// A card in use has nodes and a queue that cannot be seen from here.
pub fn same_gateway(
    before: &SettingsFile,
    after: &SettingsFile,
    medium: &dyn Medium,
) -> Result<()> {
    let (owners, shown) = (edit::without_marked(&before.text)?, before.path.display());
    let (was, is) = (&before.settings.gateway.name, &after.settings.gateway.name);
    let is_a_members =
        edit::is_set(&before.text, "gateway", "name") && !edit::is_set(&owners, "gateway", "name");
    refuse_unless!(
        was == is || !is_a_members || medium.has(Device::Gateway.folder()),
        "{shown} has been booted as {was}, whose nodes and readings it keeps; flash the card anew for {is}"
    );
    let radio = |it: &SettingsFile| {
        let radio = &it.settings.radio;
        [
            ("band", radio.band.into()),
            ("channel", radio.channel.into()),
            ("network", u16::from(radio.network)),
        ]
    };
    for ((key, old), (_, new)) in radio(before).into_iter().zip(radio(after)) {
        refuse_unless!(
            old == new || !edit::is_set(&owners, "radio", key),
            "{shown} has `{key} = {old}`, and nodes that were given that would not be heard with the site's \
             {new}; copy the line to gateways/{is}/pqiot.toml, or delete it"
        );
    }
    Ok(())
}

/// Refuses to lose a node, and warns of each whose key would be replaced.
pub fn nodes(
    site: &Site,
    bundle: &Bundle,
    medium: &dyn Medium,
    path: &Path,
) -> Result<Vec<String>> {
    let there =
        medium.read(nodes::FILE)?.map(|bytes| Nodes::from_bytes(path, &bytes)).transpose()?;
    let mut warnings = Vec::new();
    for (name, _) in there.unwrap_or_default().iter().filter(|(_, node)| !site.has_key_of(node)) {
        refuse_unless!(
            bundle.nodes.iter().any(|(ours, _)| ours == name),
            "{} has the key of the node {name}, which the site lacks; take it in with `pqiot site \
             add-node --from`, or delete that file",
            path.display()
        );
        warnings
            .push(format!("it had another key for the node {name}, which the site's has replaced"));
    }
    Ok(warnings)
}

pub fn broker_address(site: &Site, bundle: &Bundle) -> Option<String> {
    let broker = bundle.settings.settings.broker.as_ref();
    match bundle.device {
        Device::Gateway => (!broker.is_some_and(|it| site.hosts().contains(&it.host)))
            .then(|| format!("its [broker] host is none of the broker's names ({})", site.hosts().join(", "))),
        Device::Broker => broker.filter(|it| it.port != 8883).map(|it| {
            format!("the broker image listens on port 8883, so the gateways' port {} must be forwarded to that", it.port)
        }),
    }
}
