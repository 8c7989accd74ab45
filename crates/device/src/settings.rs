//! Takes pqiot.toml from the card, or the last good one, and turns it into the files that the
//! other services start from.

use std::{fs, io::ErrorKind, path::Path};

use anyhow::{Context, Result};
use openssl::{hash::MessageDigest, pkcs5::pbkdf2_hmac};
use pqiot_results::{replace_file, Profile};
use pqiot_site::settings::{Settings, Source, Wifi};

use crate::{nodes, Layout};

const FILE: &str = "pqiot.toml";
const MISTAKES: &str = "pqiot-errors.txt";
const PROFILE: &str = "benchmark-profile";

pub fn apply_settings(layout: &Layout) -> Result<()> {
    let (settings, noted) = choose(layout);
    publish(layout, &settings)?;
    let name = &settings.gateway.name;
    rustix::system::sethostname(name.as_bytes()).context("cannot set the host name")?;
    match settings.web.enabled {
        true => println!("this gateway is {name}, and shows its results at http://{name}.local/"),
        false => println!("this gateway is {name}"),
    }
    noted
}

/// The settings, and whether the card and the identity partition could be brought up to date.
/// A failure there must not keep the gateway off the network.
fn choose(layout: &Layout) -> (Settings, Result<()>) {
    let stored = layout.identity.join(FILE);
    let last_good = || match Source::find(&stored) {
        Ok(Some(source)) => (source.settings, "the last good settings stay in use"),
        Ok(None) => (Settings::default(), "the default settings stay in use"),
        Err(error) => {
            println!("{error}");
            (Settings::default(), "the stored settings are damaged, so the defaults are in use")
        }
    };
    let (settings, kept, mut mistakes) = match Source::find(&layout.card.join(FILE)) {
        Ok(Some(source)) => {
            (source.settings, set_file(&stored, Some(&source.text), 0o600), String::new())
        }
        Ok(None) => {
            let (settings, in_use) = last_good();
            println!("the card has no {FILE}; {in_use}");
            (settings, Ok(()), String::new())
        }
        Err(error) => {
            let (settings, in_use) = last_good();
            let error = error.without_folder();
            (settings, Ok(()), format!("{error}\nNothing in that file was applied: {in_use}.\n"))
        }
    };
    if let Err(error) = nodes::take_from_card(layout) {
        mistakes += &format!("{error:#}\nThat file stays on the card until it can be taken in.\n");
    }
    (settings, kept.and(tell(layout, &mistakes)))
}

fn tell(layout: &Layout, mistakes: &str) -> Result<()> {
    print!("{mistakes}");
    let for_any_editor = format!("\u{feff}{}", mistakes.replace('\n', "\r\n"));
    let text = (!mistakes.is_empty()).then_some(&*for_any_editor);
    let set = |dir: &Path| set_file(&dir.join(MISTAKES), text, 0o644);
    set(&layout.runtime).and(set(&layout.card))
}

/// A service whose file is absent does not start.
fn publish(layout: &Layout, settings: &Settings) -> Result<()> {
    let no_secrets = Settings { wifi: None, ..settings.clone() };
    set_file(&layout.gateway.settings, Some(&no_secrets.to_string()), 0o644)?;
    let keys = &settings.ssh.authorized_keys;
    let files = [
        (
            "wpa_supplicant.conf",
            settings.wifi.as_ref().map(wpa_supplicant_conf).transpose()?,
            0o600,
        ),
        ("authorized_keys", (!keys.is_empty()).then(|| keys.join("\n") + "\n"), 0o600),
        ("web-enabled", settings.web.enabled.then(String::new), 0o644),
        (PROFILE, Some(settings.benchmark.profile.to_string()), 0o644),
    ];
    files.into_iter().try_for_each(|(name, text, mode)| {
        set_file(&layout.runtime.join(name), text.as_deref(), mode)
    })
}

pub(crate) fn benchmark_profile(layout: &Layout) -> Result<Profile> {
    let path = layout.runtime.join(PROFILE);
    let text =
        fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.parse()?)
}

/// Name and key go in as hexadecimal, so that no character in them can mean anything.
fn wpa_supplicant_conf(wifi: &Wifi) -> Result<String> {
    let security = match wifi.password.as_ref().map(|secret| secret.reveal()) {
        None => "key_mgmt=NONE".to_owned(),
        Some(raw_key) if raw_key.len() == 64 => format!("psk={raw_key}"),
        Some(password) => {
            let mut key = [0; 32];
            pbkdf2_hmac(
                password.as_bytes(),
                wifi.ssid.as_bytes(),
                4096,
                MessageDigest::sha1(),
                &mut key,
            )?;
            format!("psk={}", hex::encode(key))
        }
    };
    let (country, ssid) = (&wifi.country, hex::encode(&wifi.ssid));
    Ok(format!("country={country}\nnetwork={{\n\tssid={ssid}\n\tscan_ssid=1\n\t{security}\n}}\n"))
}

/// Writes or removes it, but spares the card a write that would change nothing.
fn set_file(path: &Path, text: Option<&str>, mode: u32) -> Result<()> {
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
    use super::*;
    use crate::layout::scratch;

    fn boot(layout: &Layout, text: &str) -> Settings {
        fs::write(layout.card.join(FILE), text).unwrap();
        let (settings, noted) = choose(layout);
        noted.and(publish(layout, &settings)).unwrap();
        settings
    }

    #[test]
    fn a_mistake_is_named_beside_the_file_until_it_is_mended() {
        let (_root, layout) = scratch();
        let bad = "gateway.name = 'two'\n[wifi]\nssid = 'x'";
        assert_eq!(boot(&layout, bad), Settings::default());
        assert_eq!(boot(&layout, "gateway.name = 'one'").gateway.name, "one");
        assert!(!layout.card.join(MISTAKES).exists());

        assert_eq!(boot(&layout, bad).gateway.name, "one");
        let note = fs::read_to_string(layout.card.join(MISTAKES)).unwrap();
        assert!(note.contains("pqiot.toml, line 3: [wifi] ssid needs `country`"), "{note}");
        assert_eq!(fs::read_to_string(layout.card.join(FILE)).unwrap(), bad);

        fs::remove_file(layout.card.join(FILE)).unwrap();
        assert_eq!(choose(&layout).0.gateway.name, "one");
    }

    #[test]
    fn the_cards_settings_apply_even_if_they_cannot_be_stored() {
        let (_root, layout) = scratch();
        fs::remove_dir(&layout.identity).unwrap();
        fs::write(layout.card.join(FILE), "gateway.name = 'one'").unwrap();
        let (settings, noted) = choose(&layout);
        assert_eq!((&*settings.gateway.name, noted.is_err()), ("one", true));
    }

    #[test]
    fn wifi_gets_the_standards_key_and_goes_when_unset() {
        let (_root, layout) = scratch();
        let conf = layout.runtime.join("wpa_supplicant.conf");
        // The test vector of IEEE 802.11i, annex H.4.
        boot(&layout, "[wifi]\nssid = 'IEEE'\npassword = 'password'\ncountry = 'us'");
        assert_eq!(
            fs::read_to_string(&conf).unwrap(),
            "country=US\nnetwork={\n\tssid=49454545\n\tscan_ssid=1\n\t\
             psk=f42c6fc52df0ebef9ebb4b90b38a5f902e83fe1b135a70e23aed762e9710a12e\n}\n"
        );
        boot(&layout, "");
        assert!(!conf.exists() && !layout.runtime.join("authorized_keys").exists());
    }
}
