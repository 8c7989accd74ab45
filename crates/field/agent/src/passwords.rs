//! Keeps the passwords in pqiot.toml off the card's boot partition.

use std::mem::discriminant;

use anyhow::{ensure, Result};
use log::info;
use pqiot_config::{
    passwords::{self, accounts, Account},
    Settings, SettingsFile, FILE, TXT_FILE,
};
use pqiot_device::Layout;
use pqiot_os::replace_secret;

/// Returns the card's settings with each password that was moved. It is taken from the first of the
/// `known` settings with the same network or broker. Failing that, the owner may have corrected a
/// name, so it is the one that stood in the same place.
pub fn restore(card: &SettingsFile, known: &[&Settings]) -> Result<SettingsFile> {
    let (file, mut missing) =
        (card.path.file_name().unwrap_or_default().to_string_lossy(), Vec::new());
    let wanted = accounts(&card.settings);
    let known = Vec::from_iter(known.iter().flat_map(|settings| accounts(settings)));
    let text = passwords::change(&card.text, |place, _| {
        let wanted =
            wanted.iter().find(|account| account.place == place && account.password.is_moved())?;
        let has_same_name = |kept: &&Account| {
            kept.name == wanted.name && discriminant(&kept.place) == discriminant(&place)
        };
        let has_same_place = |kept: &&Account| kept.place == place;
        // Two networks may have one name.
        let kept = (known.iter().filter(has_same_name).min_by_key(|kept| !has_same_place(kept)))
            .or_else(|| known.iter().find(has_same_place));
        if kept.is_none() {
            missing.push(format!("{file}: {place} password is not on this device; type it again"));
        }
        Some(kept?.password.reveal().to_owned())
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
        let bare = passwords::without(&text)?;
        if bare != text {
            replace_secret(&path, bare.as_bytes())?;
            info!("took the passwords in {name} off the card");
        }
    }
    Ok(())
}
