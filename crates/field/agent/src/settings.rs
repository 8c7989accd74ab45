//! Takes pqiot.toml from the card, or the last good one, and reports errors to the owner.

use std::path::Path;

use anyhow::Result;
use log::{info, warn};
use pqiot_config::{stored, Settings, SettingsFile, FILE};
use pqiot_device::{
    keys::{Device, SIGNING},
    layout::ERRORS_FILE,
    Layout,
};

use crate::{
    card_sync, clock,
    file::{set_file, store_settings},
    imager, import, network, passwords, receipt, time_zone, undo,
};

/// Returns the settings, and whether the card and the identity partition could be updated.
/// A failure there must not keep the device off the network. SSH, the network and the time zone are
/// set up for either kind.
pub fn choose(layout: &Layout, device: Device) -> (Settings, Result<()>) {
    // After a power cut these are an order's, which the owner may have kept in editing the card.
    let before = stored::find(&layout.identity.join(FILE)).ok().flatten();
    let recovered = undo::recover(layout, device).and_then(|()| card_sync::update(layout));
    let mut errors = String::new();
    for error in import::import_keys(layout, device) {
        errors += &format!("{error:#}\nThat stays on the card until it can be imported.\n");
    }
    for note in imager::import(layout) {
        errors += &format!("{note}\n");
    }
    let (stored, in_use) = match stored::find(&layout.identity.join(FILE)) {
        Ok(Some(source)) => (Some(source), "the last good settings stay in use"),
        Ok(None) => (None, "the default settings stay in use"),
        Err(error) => {
            warn!("{error}");
            (None, "the stored settings are damaged, so the defaults are in use")
        }
    };
    let (source, stored_result) = match read_card(
        layout,
        &Vec::from_iter(stored.iter().chain(&before).map(|source| &source.settings)),
    ) {
        Ok(Some(source)) => {
            let stored_result = store(layout, &source);
            (Some(source), stored_result)
        }
        Ok(None) => {
            info!("the card has no current {FILE}; {in_use}");
            (stored, Ok(()))
        }
        Err(error) => {
            errors += &format!("{error}\nNothing in that file was applied: {in_use}.\n");
            (stored, Ok(()))
        }
    };
    let settings = source.map(|source| source.settings).unwrap_or_default();
    let system = network::configure(layout, &settings.network)
        .and(time_zone::apply(layout, settings.gateway.timezone));
    let keys = &settings.ssh.authorized_keys;
    let keys = (!keys.is_empty()).then(|| keys.join("\n") + "\n");
    let ssh = set_file(&layout.runtime.join("authorized_keys"), keys.as_deref(), 0o600);
    let seen =
        if card_sync::is_outdated(layout) { Ok(()) } else { card_sync::mark_seen(layout, None) };
    (
        settings,
        recovered
            .and(stored_result)
            .and(seen)
            .and(ssh)
            .and(system)
            .and(report_errors(layout, &errors)),
    )
}

/// Raises the clock to the date of the keys, and enables updates and orders.
pub fn activate_keys(layout: &Layout, device: Device) -> Result<()> {
    let keys = device.read(&layout.keys(device))?;
    let certificate = keys.get(SIGNING).map(|pem| String::from_utf8_lossy(pem));
    let raised = clock::raise(layout, &keys);
    raised
        .and(set_file(&layout.keyring(), certificate.as_deref(), 0o644))
        .and(receipt::publish(layout))
}

fn read_card(layout: &Layout, known: &[&Settings]) -> Result<Option<SettingsFile>> {
    if card_sync::is_outdated(layout) {
        return Ok(None);
    }
    let found =
        SettingsFile::find(&layout.card.join(FILE)).map_err(|error| error.without_folder())?;
    found.map(|source| passwords::restore(&source, known)).transpose()
}

fn store(layout: &Layout, source: &SettingsFile) -> Result<()> {
    store_settings(layout, &source.text)?;
    passwords::remove(layout)
}

fn report_errors(layout: &Layout, errors: &str) -> Result<()> {
    errors.lines().for_each(|line| warn!("{line}"));
    let for_any_editor = format!("\u{feff}{}", errors.replace('\n', "\r\n"));
    let text = (!errors.is_empty()).then_some(&*for_any_editor);
    let set = |dir: &Path| set_file(&dir.join(ERRORS_FILE), text, 0o644);
    set(&layout.runtime).and(set(&layout.card))
}

/// Returns the settings as TOML without secrets, which anyone on the device may read.
pub fn for_services(settings: &Settings) -> Result<String> {
    let network = Settings::default().network;
    pqiot_config::passwords::without(
        &Settings { wifi: None, network, ..settings.clone() }.to_string(),
    )
}

#[cfg(test)]
mod tests {
    use std::fs;

    use pqiot_device::layout::scratch;

    use super::*;

    fn boot(layout: &Layout, text: &str) -> Settings {
        fs::write(layout.card.join(FILE), text).unwrap();
        let (settings, saved) = choose(layout, Device::Gateway);
        saved.unwrap();
        settings
    }

    #[test]
    fn an_error_is_reported_beside_the_file_until_it_is_corrected() {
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
    fn a_list_of_runs_is_among_the_last_good_settings_and_reaches_the_services() {
        let (_root, layout) = scratch();
        let good = boot(&layout, "gateway.name = 'one'\n[[benchmark.runs]]\nrepeats = 2");
        assert_eq!(good.benchmark.runs[0].repeats, Some(2));
        assert_eq!(boot(&layout, "[[benchmark.runs]]\nrepeats = 0"), good);
        assert_eq!(pqiot_config::parse::parse(&for_services(&good).unwrap()), Ok(good));

        let for_a_rollback = fs::read_to_string(layout.identity.join(FILE)).unwrap();
        assert!(!pqiot_config::edit::is_set(&for_a_rollback, "benchmark", "runs"));
    }

    #[test]
    fn the_cards_settings_apply_even_if_they_cannot_be_stored() {
        let (_root, layout) = scratch();
        fs::remove_dir(&layout.identity).unwrap();
        fs::write(layout.card.join(FILE), "gateway.name = 'one'").unwrap();
        let (settings, saved) = choose(&layout, Device::Gateway);
        assert_eq!((&*settings.gateway.name, saved.is_err()), ("one", true));
    }

    #[test]
    fn the_time_zone_goes_when_unset() {
        let (_root, layout) = scratch();
        boot(&layout, "gateway.timezone = 'Europe/Oslo'");
        assert!(fs::read(layout.runtime.join("localtime")).unwrap().starts_with(b"TZif"));
        boot(&layout, "");
        assert!(!layout.runtime.join("localtime").exists());
    }

    #[test]
    fn each_fallback_keeps_its_password_when_the_networks_change_places() {
        for fallback in [
            "fallback = [{ ssid = 'open' }, { ssid = 'two', password = 'hunter2 b' }]",
            "[[wifi.fallback]]\nssid = 'open'\n[[wifi.fallback]]\nssid = 'two'\npassword = 'hunter2 b'",
        ] {
            let (_root, layout) = scratch();
            let text = format!("[wifi]\nssid = 'one'\npassword = 'hunter2 a'\ncountry = 'DE'\n{fallback}");
            let mut networks = boot(&layout, &text).wifi.unwrap().networks();
            let bare = fs::read_to_string(layout.card.join(FILE)).unwrap();
            assert!(!bare.contains("hunter2"), "{bare}");
            let swapped = bare.replace("'one'", "'x'").replace("'two'", "'one'").replace("'x'", "'two'");
            networks.reverse();
            assert_eq!(boot(&layout, &swapped).wifi.unwrap().networks(), networks);
        }
    }

    #[test]
    fn passwords_leave_the_card_and_go_on_working() {
        let (_root, layout) = scratch();
        let on_card = || fs::read_to_string(layout.card.join(FILE)).unwrap();
        let wifi = "[wifi]\r\nssid = 'x' # ours\r\npassword = 'hunter2 \"a'\r\ncountry = 'DE'\r\n";
        let alone = boot(&layout, wifi);
        assert!(!on_card().contains("hunter2"));
        assert_eq!(boot(&layout, &on_card()), alone);

        let first = boot(&layout, &format!("{wifi}[broker]\nhost = 'b'\npassword = 'hunter2'"));
        let bare = on_card();
        assert!(!bare.contains("hunter2") && bare.contains("# ours"), "{bare}");
        assert!(!for_services(&first).unwrap().contains("hunter2"));
        assert_eq!(boot(&layout, &bare), first);

        let (_root, other) = scratch();
        assert_eq!(boot(&other, &bare), Settings::default());
        let note = fs::read_to_string(other.card.join(ERRORS_FILE)).unwrap();
        for section in ["wifi", "broker"] {
            assert!(
                note.contains(&format!("[{section}] password is not on this device")),
                "{note}"
            );
        }
    }
}
