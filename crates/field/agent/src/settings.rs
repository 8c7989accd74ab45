//! Takes pqiot.toml from the card, or the last good one, and tells the owner of mistakes.

use std::{fs, io::ErrorKind, path::Path};

use anyhow::{Context, Result};
use pqiot_config::{edit, Settings, SettingsFile, FILE, TXT_FILE};
use pqiot_device::{
    keys::{Device, SIGNING},
    layout::ERRORS_FILE,
    Layout,
};
use pqiot_os::{replace_file, replace_secret};

use crate::{clock, intake, orders, undo};

/// While it is on the identity partition, the stored settings go before the card's.
const OUTDATED: &str = "card-is-outdated";

/// The settings, and whether the card and the identity partition could be brought up to date.
/// A failure there must not keep the device off the network. SSH is set up for either kind.
pub fn choose(layout: &Layout, device: Device) -> (Settings, Result<()>) {
    let followed = undo::after_a_power_cut(layout, device).and(update_the_card(layout));
    let mut mistakes = String::new();
    for error in intake::take_keys(layout, device) {
        mistakes += &format!("{error:#}\nThat stays on the card until it can be taken in.\n");
    }
    let (stored, in_use) = match SettingsFile::find(&layout.identity.join(FILE)) {
        Ok(Some(source)) => (Some(source), "the last good settings stay in use"),
        Ok(None) => (None, "the default settings stay in use"),
        Err(error) => {
            println!("{error}");
            (None, "the stored settings are damaged, so the defaults are in use")
        }
    };
    let (source, kept) = match read_card(layout, stored.as_ref()) {
        Ok(Some(source)) => {
            let kept = keep(layout, &source);
            (Some(source), kept)
        }
        Ok(None) => {
            println!("the card has no current {FILE}; {in_use}");
            (stored, Ok(()))
        }
        Err(error) => {
            mistakes += &format!("{error}\nNothing in that file was applied: {in_use}.\n");
            (stored, Ok(()))
        }
    };
    let settings = source.map(|it| it.settings).unwrap_or_default();
    let keys = &settings.ssh.authorized_keys;
    let keys = (!keys.is_empty()).then(|| keys.join("\n") + "\n");
    let ssh = set_file(&layout.runtime.join("authorized_keys"), keys.as_deref(), 0o600);
    (settings, followed.and(kept).and(ssh).and(tell(layout, &mistakes)))
}

/// What either kind of device makes of its keys: a floor for the time, and a way in for updates
/// and orders.
pub fn put_keys_to_use(layout: &Layout, device: Device) -> Result<()> {
    let keys = device.read(&layout.keys(device))?;
    let certificate = keys.get(SIGNING).map(|pem| String::from_utf8_lossy(pem));
    let raised = clock::raise(layout, &keys);
    raised
        .and(set_file(&layout.keyring(), certificate.as_deref(), 0o644))
        .and(orders::publish(layout))
}

/// An order has changed the stored settings, and the card's are to follow.
pub fn outdate_the_card(layout: &Layout) -> Result<()> {
    replace_file(&layout.identity.join(OUTDATED), b"", 0o644)
}

fn update_the_card(layout: &Layout) -> Result<()> {
    let flag = layout.identity.join(OUTDATED);
    if !flag.exists() {
        return Ok(());
    }
    let text = edit::without_passwords(&SettingsFile::read(&layout.identity.join(FILE))?.text)?;
    let path = match SettingsFile::find(&layout.card.join(FILE)) {
        Ok(found) => found.map_or(layout.card.join(FILE), |it| it.path),
        // Its owner's text was never in effect, and is not in the stored settings.
        Err(_) => {
            for file in
                [FILE, TXT_FILE].map(|it| layout.card.join(it)).iter().filter(|it| it.exists())
            {
                fs::rename(file, format!("{}.bad", file.display()))?;
            }
            layout.card.join(FILE)
        }
    };
    replace_secret(&path, text.as_bytes())?;
    set_file(&flag, None, 0)
}

fn read_card(layout: &Layout, stored: Option<&SettingsFile>) -> Result<Option<SettingsFile>> {
    if layout.identity.join(OUTDATED).exists() {
        return Ok(None);
    }
    let found =
        SettingsFile::find(&layout.card.join(FILE)).map_err(|error| error.without_folder())?;
    found.map(|source| intake::restore_passwords(&source, stored)).transpose()
}

/// A testbed's card keeps its Wi-Fi password, so that it can be copied as it is.
fn keep(layout: &Layout, source: &SettingsFile) -> Result<()> {
    set_file(&layout.identity.join(FILE), Some(&source.text), 0o600)?;
    source.settings.broker.as_ref().map_or(Ok(()), |_| intake::remove_passwords(layout))
}

fn tell(layout: &Layout, mistakes: &str) -> Result<()> {
    print!("{mistakes}");
    let for_any_editor = format!("\u{feff}{}", mistakes.replace('\n', "\r\n"));
    let text = (!mistakes.is_empty()).then_some(&*for_any_editor);
    let set = |dir: &Path| set_file(&dir.join(ERRORS_FILE), text, 0o644);
    set(&layout.runtime).and(set(&layout.card))
}

/// As TOML that anyone on the device may read.
pub fn for_services(settings: &Settings) -> Result<String> {
    edit::without_passwords(&Settings { wifi: None, ..settings.clone() }.to_string())
}

/// Writes or removes it, but spares the card a write that would change nothing.
pub fn set_file(path: &Path, text: Option<&str>, mode: u32) -> Result<()> {
    match (text, fs::read(path)) {
        (Some(text), Ok(present)) if present == text.as_bytes() => Ok(()),
        (Some(text), _) => replace_file(path, text.as_bytes(), mode),
        (None, Err(error)) if error.kind() == ErrorKind::NotFound => Ok(()),
        (None, _) => {
            fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))
        }
    }
}

#[cfg(test)]
mod tests {
    use pqiot_device::layout::scratch;

    use super::*;

    fn boot(layout: &Layout, text: &str) -> Settings {
        fs::write(layout.card.join(FILE), text).unwrap();
        let (settings, noted) = choose(layout, Device::Gateway);
        noted.unwrap();
        settings
    }

    #[test]
    fn a_mistake_is_named_beside_the_file_until_it_is_mended() {
        let (_root, layout) = scratch();
        let bad = "gateway.name = 'two'\n[wifi]\nssid = 'x'";
        assert_eq!(boot(&layout, bad), Settings::default());
        assert_eq!(boot(&layout, "gateway.name = 'one'").gateway.name, "one");
        assert!(!layout.card.join(ERRORS_FILE).exists());

        assert_eq!(boot(&layout, bad).gateway.name, "one");
        let note = fs::read_to_string(layout.card.join(ERRORS_FILE)).unwrap();
        assert!(note.contains("pqiot.toml, line 3: [wifi] ssid needs `country`"), "{note}");
        assert_eq!(fs::read_to_string(layout.card.join(FILE)).unwrap(), bad);

        fs::remove_file(layout.card.join(FILE)).unwrap();
        assert_eq!(choose(&layout, Device::Gateway).0.gateway.name, "one");
    }

    #[test]
    fn the_cards_settings_apply_even_if_they_cannot_be_stored() {
        let (_root, layout) = scratch();
        fs::remove_dir(&layout.identity).unwrap();
        fs::write(layout.card.join(FILE), "gateway.name = 'one'").unwrap();
        let (settings, noted) = choose(&layout, Device::Gateway);
        assert_eq!((&*settings.gateway.name, noted.is_err()), ("one", true));
    }

    #[test]
    fn passwords_leave_the_card_once_a_broker_is_set_and_go_on_working() {
        let (_root, layout) = scratch();
        let on_card = || fs::read_to_string(layout.card.join(FILE)).unwrap();
        let wifi = "[wifi]\r\nssid = 'x' # ours\r\npassword = 'hunter2 \"a'\r\ncountry = 'DE'\r\n";
        boot(&layout, wifi);
        assert_eq!(on_card(), wifi);

        let first = boot(&layout, &format!("{wifi}[broker]\nhost = 'b'\npassword = 'hunter2'"));
        let bare = on_card();
        assert!(!bare.contains("hunter2") && bare.contains("# ours"), "{bare}");
        assert!(!for_services(&first).unwrap().contains("hunter2"));
        assert_eq!(boot(&layout, &bare), first);

        let (_root, other) = scratch();
        assert_eq!(boot(&other, &bare), Settings::default());
        let note = fs::read_to_string(other.card.join(ERRORS_FILE)).unwrap();
        assert!(note.contains("[wifi] password is not on this device"), "{note}");
    }
}
