//! Keeps the passwords in pqiot.toml off the card's boot partition.

use anyhow::{ensure, Result};
use log::info;
use pqiot_config::{edit, Settings, SettingsFile, FILE, TXT_FILE};
use pqiot_device::Layout;
use pqiot_os::replace_secret;

/// Returns the network or the broker in that section, and its password.
fn account<'a>(settings: &'a Settings, section: &str) -> Option<(&'a str, &'a str)> {
    let (name, password) = match section {
        "wifi" => settings.wifi.as_ref().map(|wifi| (&wifi.ssid, &wifi.password))?,
        _ => settings.broker.as_ref().map(|broker| (&broker.host, &broker.password))?,
    };
    Some((name, password.as_ref()?.reveal()))
}

/// Returns the card's settings with each password that was moved. It is taken from the first of the
/// `known` settings with the same network or broker, or else from the first that has one.
pub fn restore(card: &SettingsFile, known: &[&Settings]) -> Result<SettingsFile> {
    let (file, mut missing) =
        (card.path.file_name().unwrap_or_default().to_string_lossy(), Vec::new());
    let text = edit::change_passwords(&card.text, |section, password| {
        if password != edit::MOVED {
            return Ok(None);
        }
        let wanted = account(&card.settings, section).map(|(name, _)| name);
        let kept = known
            .iter()
            .filter_map(|settings| account(settings, section))
            .min_by_key(|&(name, _)| Some(name) != wanted);
        if kept.is_none() {
            missing
                .push(format!("{file}: [{section}] password is not on this device; type it again"));
        }
        Ok(kept.map(|(_, password)| password.to_owned()))
    })?;
    ensure!(missing.is_empty(), missing.join("\n"));
    Ok(SettingsFile::from_bytes(&card.path, text.as_bytes())?)
}

/// Removes the passwords from the card's settings, under both of the names that they may have.
pub fn remove(layout: &Layout) -> Result<()> {
    for name in [FILE, TXT_FILE] {
        let Ok(SettingsFile { path, text, .. }) = SettingsFile::read(&layout.card.join(name))
        else {
            continue;
        };
        let bare = edit::without_passwords(&text)?;
        if bare != text {
            replace_secret(&path, bare.as_bytes())?;
            info!("took the passwords in {name} off the card");
        }
    }
    Ok(())
}
