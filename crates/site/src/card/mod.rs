//! Puts a device's settings and keys onto its boot partition, wherever that is.

mod folder;
mod image;

use std::path::Path;

use anyhow::{Context, Result};
pub use folder::{remove_secret, replace_secret};

use self::folder::Folder;
use crate::{
    folder::{make_private_folder, Bundle, Site},
    keys::Device,
    nodes::{self, Nodes},
    refuse_unless,
    settings::{self, edit, Source},
    Refused,
};

/// Names have at most one folder in them. What is replaced or removed is overwritten with zeros.
trait Medium {
    fn has(&self, name: &str) -> bool;
    fn read(&self, name: &str) -> Result<Option<Vec<u8>>>;
    fn write(&self, name: &str, content: &[u8]) -> Result<()>;
    fn remove(&self, name: &str) -> Result<()>;
}

#[derive(Debug, PartialEq)]
pub enum Target {
    Image,
    BootPartition,
    Folder,
}

/// `target` is an image file, a mounted boot partition, or any other folder, which may be new.
pub fn write(site: &Site, name: &str, target: &Path) -> Result<Target> {
    let (bundle, shown) = (site.bundle(name)?, target.display());
    if target.is_file() {
        image::edit(target, |medium| put(site, &bundle, medium, target))?;
        return Ok(Target::Image);
    }
    let suffix = target.extension().and_then(|it| it.to_str());
    let sounds_like_a_file = matches!(suffix, Some("img" | "qcow2" | "raw" | "vhd" | "xz"));
    refuse_unless!(target.is_dir() || !sounds_like_a_file, "there is no image {shown}");
    refuse_unless!(
        target.is_dir() || !target.exists(),
        "{shown} is neither a file nor a folder; for a card, name the folder where its partition PQIOT is mounted"
    );
    refuse_unless!(
        !Site::is_at(target)
            && !target.join("client.key").exists()
            && !target.join("server.key").exists(),
        "{shown} is a site's folder, or holds a member's key; name another"
    );
    make_private_folder(target)?;
    let medium = Folder(target);
    put(site, &bundle, &medium, target)?;
    Ok(device_of(&medium).map_or(Target::Folder, |_| Target::BootPartition))
}

fn device_of(medium: &dyn Medium) -> Option<Device> {
    [("u-boot.bin", Device::Gateway), ("EFI/BOOT", Device::Broker)]
        .into_iter()
        .find_map(|(name, device)| medium.has(name).then_some(device))
}

/// Changes nothing until all has been checked.
fn put(site: &Site, bundle: &Bundle, medium: &dyn Medium, target: &Path) -> Result<()> {
    let shown = target.display();
    let other = bundle.device.other();
    // A gateway's card must never carry the broker's key along.
    let has_its_keys =
        other.file_names().iter().any(|name| medium.has(&format!("{}/{name}", other.folder())));
    refuse_unless!(
        device_of(medium) != Some(other) && !has_its_keys,
        "{shown} is a {other}'s, and these are a {}'s keys",
        bundle.device
    );
    refuse_unless!(
        !medium.has(settings::TWIN),
        "{shown} has a pqiot.toml.txt, which would disagree with the site's settings; rename it to pqiot.toml"
    );
    let settings = settings_for(bundle, medium, &target.join(settings::FILE))?;
    check_no_node_is_lost(site, bundle, medium, &target.join(nodes::FILE))?;

    let write = || -> Result<()> {
        for (name, content) in &bundle.keys {
            medium.write(&format!("{}/{name}", bundle.device.folder()), content)?;
        }
        match bundle.nodes.iter().next() {
            Some(_) => medium.write(nodes::FILE, bundle.nodes.to_toml().as_bytes())?,
            None => medium.remove(nodes::FILE)?,
        }
        medium.write(settings::FILE, settings.as_bytes())
    };
    write().with_context(|| format!("cannot write into {shown}"))
}

fn settings_for(bundle: &Bundle, medium: &dyn Medium, path: &Path) -> Result<String> {
    let there = medium.read(settings::FILE)?.unwrap_or_else(|| b"version = 1\n".to_vec());
    let text = edit::renew(&Source::from_bytes(path, &there)?.text, &bundle.settings.text)?;
    let together = Source::from_bytes(path, text.as_bytes());
    together.context(Refused("its own settings and the site's do not go together".to_owned()))?;
    Ok(text)
}

fn check_no_node_is_lost(
    site: &Site,
    bundle: &Bundle,
    medium: &dyn Medium,
    path: &Path,
) -> Result<()> {
    let there =
        medium.read(nodes::FILE)?.map(|bytes| Nodes::from_bytes(path, &bytes)).transpose()?;
    for (name, node) in there.unwrap_or_default().iter() {
        refuse_unless!(
            bundle.nodes.iter().any(|(ours, _)| ours == name) || site.has_key_of(node),
            "{} has the key of the node {name}, which the site lacks; take it in with `pqiot site \
             add-node --from`, or delete that file",
            path.display()
        );
    }
    Ok(())
}
