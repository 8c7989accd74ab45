//! Moves Raspberry Pi Imager's OS customisation into the card's pqiot.toml.
//!
//! Its files are meant for cloud-init or a shell. Here they are only read, line by line.

mod cloud_init;
mod customisation;
mod script;
#[cfg(test)]
mod tests;

use anyhow::Result;
use log::info;
use pqiot_config::{edit, parse::parse, read_text};
use pqiot_device::Layout;
use pqiot_os::{remove_secret, replace_secret};
use pqiot_update::History;
use toml_edit::Value;

use self::customisation::Customisation;
use crate::card_sync;

/// The files that hold settings. They also hold the Wi-Fi's key, and a hash of the user's password.
const SOURCES: [&str; 3] = ["user-data", WIFI_FILE, "firstrun.sh"];
const WIFI_FILE: &str = "network-config";
/// The other files that Imager makes. The boot script takes no notice of them.
const COMPANIONS: [&str; 2] = ["cmdline.txt", "meta-data"];

/// Returns what the owner must be told. The files are wiped, but for the Wi-Fi's while pqiot.toml
/// cannot take that: Imager 2 may leave the country out, and the owner then need only add it.
pub fn import(layout: &Layout) -> Vec<String> {
    let is_customised = SOURCES.iter().any(|name| layout.card.join(name).exists());
    // Release 0.1.0 ignored the files, and its update must not rename a gateway or open its SSH.
    if !is_customised || History::exists(layout) || card_sync::is_outdated(layout) {
        return Vec::new();
    }
    try_import(layout).unwrap_or_else(|error| {
        vec![format!(
            "Raspberry Pi Imager's settings were not applied, and stay on the card: {error:#}"
        )]
    })
}

fn try_import(layout: &Layout) -> Result<Vec<String>> {
    let given = read(layout)?;
    let (path, original) = card_sync::editable(layout)?;
    let (mut text, mut notes) = (original.clone(), Vec::new());
    let mut kept = None;
    for (section, values) in settings_of(&given) {
        let is_set = |key: &str| edit::is_set(&text, section, key);
        let key = values[0].0;
        if is_set(key) {
            info!("pqiot.toml sets [{section}] {key}, so Raspberry Pi Imager's is not used");
            continue;
        }
        let values = Vec::from_iter(values.into_iter().filter(|(key, _)| !is_set(key)));
        let edited = edit::with(&text, section, &values)?;
        match parse(&edited) {
            Ok(_) => {
                info!("took [{section}] {key} from Raspberry Pi Imager");
                text = edited;
            }
            Err(errors) => {
                notes.push(format!(
                    "Raspberry Pi Imager's {}. Set that in pqiot.toml.",
                    errors[0].message
                ));
                kept = kept.or((section == "wifi").then_some(WIFI_FILE));
            }
        }
    }
    if text != original {
        replace_secret(&path, text.as_bytes())?;
    }
    for name in SOURCES.into_iter().chain(COMPANIONS).filter(|&name| Some(name) != kept) {
        remove_secret(&layout.card.join(name))?;
    }
    if given.wants_ssh_password && !edit::is_set(&text, "ssh", "authorized_keys") {
        notes.push(
            "Raspberry Pi Imager asked for SSH with a password, and pqiot takes only keys. Put yours \
             under [ssh] in pqiot.toml, and log in as root."
                .to_owned(),
        );
    }
    Ok(notes)
}

fn read(layout: &Layout) -> Result<Customisation> {
    let text = |name: &str| match layout.card.join(name) {
        path if path.exists() => read_text(&path).map_err(|error| error.without_folder()),
        _ => Ok(String::new()),
    };
    let mut given = Customisation::default();
    given.find_country(&text("cmdline.txt")?, "cfg80211.ieee80211_regdom=");
    script::read(&text("firstrun.sh")?, &mut given)?;
    cloud_init::read_user_data(&text("user-data")?, &mut given);
    cloud_init::read_network_config(&text("network-config")?, &mut given)?;
    Ok(given)
}

/// Returns groups of settings that stand or fall together. The first of each must be there.
fn settings_of(given: &Customisation) -> Vec<(&'static str, Vec<(&'static str, Value)>)> {
    let text = |key, value: &Option<String>| {
        value.as_deref().filter(|value| !value.is_empty()).map(|value| (key, Value::from(value)))
    };
    let keys = &given.ssh_keys;
    let groups = [
        ("gateway", vec![text("name", &given.host_name)]),
        ("gateway", vec![text("timezone", &given.time_zone)]),
        ("ssh", vec![(!keys.is_empty()).then(|| ("authorized_keys", Value::from_iter(keys)))]),
        (
            "wifi",
            vec![
                text("ssid", &given.ssid),
                text("password", &given.wifi_password()),
                text("country", &given.country),
            ],
        ),
    ];
    let given = groups.into_iter().filter(|(_, values)| values[0].is_some());
    given.map(|(section, values)| (section, values.into_iter().flatten().collect())).collect()
}
