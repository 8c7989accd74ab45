//! Turns a gateway's settings into the files that its other services start from.

use anyhow::{Context, Result};
use log::info;
use openssl::{hash::MessageDigest, pkcs5::pbkdf2_hmac};
use pqiot_config::{Settings, Wifi};
use pqiot_device::{
    keys::{Device, BENCHMARK_CA, CA},
    Layout,
};

use crate::{
    file::set_file,
    settings::{activate_keys, choose, for_services},
};

pub fn apply_settings(layout: &Layout) -> Result<()> {
    let (settings, saved) = choose(layout, Device::Gateway);
    publish(layout, &settings)?;
    let name = &settings.gateway.name;
    rustix::system::sethostname(name.as_bytes()).context("cannot set the host name")?;
    match settings.web.enabled {
        true => info!("this gateway is {name}, and shows its results at http://{name}.local/"),
        false => info!("this gateway is {name}"),
    }
    saved
        .and(write_broker_credentials(layout, &settings))
        .and(activate_keys(layout, Device::Gateway))
}

/// A service whose file is absent does not start.
fn publish(layout: &Layout, settings: &Settings) -> Result<()> {
    set_file(&layout.gateway.settings, Some(&for_services(settings)?), 0o644)?;
    let wifi = settings.wifi.as_ref().map(wpa_supplicant_conf).transpose()?;
    set_file(&layout.runtime.join("wpa_supplicant.conf"), wifi.as_deref(), 0o600)?;
    set_file(&layout.runtime.join("web-enabled"), settings.web.enabled.then_some(""), 0o644)
}

fn write_broker_credentials(layout: &Layout, settings: &Settings) -> Result<()> {
    let password = settings.broker.as_ref().and_then(|broker| broker.password.as_ref());
    set_file(&layout.gateway.password_file(), password.map(|secret| secret.reveal()), 0o640)?;
    let files = Device::Gateway.read(&layout.keys(Device::Gateway))?;
    let ca = files.get(BENCHMARK_CA).or(files.get(CA)).map(|pem| String::from_utf8_lossy(pem));
    set_file(&layout.gateway.benchmark_ca(), ca.as_deref(), 0o644)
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

#[cfg(test)]
mod tests {
    use std::fs;

    use pqiot_device::layout::scratch;

    use super::*;

    fn boot(layout: &Layout, text: &str) {
        fs::write(layout.card.join("pqiot.toml"), text).unwrap();
        let (settings, saved) = choose(layout, Device::Gateway);
        saved.and(publish(layout, &settings)).unwrap();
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
