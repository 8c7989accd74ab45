//! Puts a device's settings and keys onto its boot partition, wherever that is.

mod checks;
mod folder;
mod image;

use std::path::Path;

use anyhow::{Context, Result};
use pqiot_config as settings;
use pqiot_config::{edit, SettingsFile};
use pqiot_device::{keys::Device, nodes};
use pqiot_os::{make_private_folder, BadInput};
use pqiot_site::{Bundle, Site};

use self::folder::Folder;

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
/// Returns which, and any warnings.
pub fn write(site: &Site, name: &str, target: &Path) -> Result<(Target, Vec<String>)> {
    let (bundle, shown) = (site.bundle(name)?, target.display());
    let mut warnings = Vec::from_iter(checks::broker_address(site, &bundle));
    let mut put = |medium: &dyn Medium| put(site, name, &bundle, medium, target, &mut warnings);
    if target.is_file() {
        image::edit(target, put)?;
        return Ok((Target::Image, warnings));
    }
    checks::folder(site, target)?;
    make_private_folder(target).with_context(|| BadInput(format!("cannot write into {shown}")))?;
    put(&Folder(target))?;
    Ok((device_of(&Folder(target)).map_or(Target::Folder, |_| Target::BootPartition), warnings))
}

fn device_of(medium: &dyn Medium) -> Option<Device> {
    [("u-boot.bin", Device::Gateway), ("EFI/BOOT", Device::Broker)]
        .into_iter()
        .find_map(|(name, device)| medium.has(name).then_some(device))
}

/// Changes nothing until all has been checked.
fn put(
    site: &Site,
    member: &str,
    bundle: &Bundle,
    medium: &dyn Medium,
    target: &Path,
    warnings: &mut Vec<String>,
) -> Result<()> {
    checks::kind(bundle, medium, target)?;
    let path = target.join(settings::FILE);
    let there = medium.read(settings::FILE)?.unwrap_or_else(|| b"version = 1\n".to_vec());
    let there = SettingsFile::from_bytes(&path, &there)?;
    let settings = edit::renew(&there.text, &bundle.settings.text)?;
    let together = SettingsFile::from_bytes(&path, settings.as_bytes())
        .context(BadInput("its own settings and the site's do not go together".to_owned()))?;
    if bundle.device == Device::Gateway {
        checks::same_gateway(&there, &together, medium)?;
        warnings.extend(checks::nodes(site, bundle, medium, &target.join(nodes::FILE))?);
    }

    let for_orders = site.order_files(member)?;
    let write = || -> Result<()> {
        for (name, content) in bundle.keys.iter().chain(&for_orders) {
            medium.write(&format!("{}/{name}", bundle.device.folder()), content)?;
        }
        match bundle.nodes.iter().next() {
            Some(_) => medium.write(nodes::FILE, bundle.nodes.to_toml().as_bytes())?,
            None => medium.remove(nodes::FILE)?,
        }
        medium.write(settings::FILE, settings.as_bytes())
    };
    write().with_context(|| format!("cannot write into {}", target.display()))
}
