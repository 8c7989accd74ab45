//! Writes settings that an order has changed back to the card's boot partition.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use log::warn;
use openssl::sha::sha256;
use pqiot_config::{passwords, read_text, stored, SettingsFile, FILE, TXT_FILE};
use pqiot_device::Layout;
use pqiot_os::{remove_secret, replace_file, replace_secret};

use crate::file::set_file;

/// While this file is on the identity partition, the stored settings override the card's.
const OUTDATED: &str = "card-is-outdated";
/// The digests of the settings files that the device has last seen or left on the card.
const SEEN: &str = "card-digests";

/// Records that the stored settings have changed, so that `update` rewrites the card's.
pub fn mark_outdated(layout: &Layout) -> Result<()> {
    replace_file(&layout.identity.join(OUTDATED), b"", 0o644)
}

pub fn mark_current(layout: &Layout) -> Result<()> {
    set_file(&layout.identity.join(OUTDATED), None, 0)
}

pub fn is_outdated(layout: &Layout) -> bool {
    layout.identity.join(OUTDATED).exists()
}

fn digests(layout: &Layout) -> Vec<String> {
    let contents =
        [FILE, TXT_FILE].into_iter().filter_map(|name| fs::read(layout.card.join(name)).ok());
    contents.map(|content| hex::encode(sha256(&content))).collect()
}

/// Records what the card has now, and any `next` text that is about to be written.
pub fn mark_seen(layout: &Layout, next: Option<&str>) -> Result<()> {
    let mut all = digests(layout);
    all.extend(next.map(|text| hex::encode(sha256(text.as_bytes()))));
    // A card that cannot be mounted shows no file.
    match all.is_empty() {
        true => Ok(()),
        false => set_file(&layout.identity.join(SEEN), Some(&all.join("\n")), 0o600),
    }
}

pub fn was_edited(layout: &Layout) -> bool {
    let seen = fs::read_to_string(layout.identity.join(SEEN));
    seen.is_ok_and(|seen| digests(layout).iter().any(|digest| !seen.contains(digest)))
}

/// Returns the path and the text of the card's settings, to add to. If the card has none, the text
/// is the stored one.
pub fn editable(layout: &Layout) -> Result<(PathBuf, String)> {
    let path = layout.card.join(FILE);
    if let Some(own) = SettingsFile::find(&path).map_err(|error| error.without_folder())? {
        return Ok((own.path, own.text));
    }
    let stored = stored::find(&layout.identity.join(FILE)).ok().flatten();
    Ok((path, stored.map(|stored| stored.text).unwrap_or_default()))
}

/// Rewrites the card's settings if they are outdated.
pub fn update(layout: &Layout) -> Result<()> {
    if !is_outdated(layout) {
        return Ok(());
    }
    let stored = stored::find(&layout.identity.join(FILE))?.context("no settings are stored")?;
    let text = passwords::without(&stored.text)?;
    // The stored settings lack the owner's edits in a file that is invalid, or was never applied.
    let path = match SettingsFile::find(&layout.card.join(FILE)) {
        Ok(Some(source)) if was_edited(layout) => {
            let copy = format!("{}.edited", source.path.display());
            replace_secret(copy.as_ref(), passwords::without(&source.text)?.as_bytes())?;
            warn!(
                "an order replaces settings that were edited on the card; they are kept as {copy}"
            );
            source.path
        }
        Ok(found) => found.map_or(layout.card.join(FILE), |source| source.path),
        Err(_) => {
            for file in [FILE, TXT_FILE]
                .map(|name| layout.card.join(name))
                .iter()
                .filter(|file| file.exists())
            {
                set_aside(file)?;
            }
            layout.card.join(FILE)
        }
    };
    mark_seen(layout, Some(&text))?;
    replace_secret(&path, text.as_bytes())?;
    mark_current(layout)
}

/// Renames an invalid file, and leaves out each line that may have a password.
fn set_aside(file: &Path) -> Result<()> {
    let copy = format!("{}.bad", file.display());
    let Ok(text) = read_text(file) else { return Ok(fs::rename(file, copy)?) };
    let lines = text.split_inclusive(['\n', '\r']).map(|line| {
        match line.to_lowercase().contains("passw") {
            true => "# a line with a password was removed here\n",
            false => line,
        }
    });
    replace_secret(copy.as_ref(), String::from_iter(lines).as_bytes())?;
    remove_secret(file)
}

#[cfg(test)]
mod tests {
    use pqiot_device::layout::scratch;

    use super::*;

    #[test]
    fn an_invalid_file_that_an_order_replaces_is_kept_without_its_password() {
        let (_root, layout) = scratch();
        fs::write(layout.identity.join(FILE), "radio.power = 3").unwrap();
        fs::write(layout.card.join(FILE), "[wifi]\nssid = barn\nPassword = 'horse'\n").unwrap();
        mark_outdated(&layout).and_then(|()| update(&layout)).unwrap();
        let kept = fs::read_to_string(layout.card.join("pqiot.toml.bad")).unwrap();
        assert!(kept.contains("ssid = barn") && !kept.contains("horse"), "{kept}");
    }
}
