//! Turns a gateway's settings into the files that its other services start from.

use anyhow::{Context, Result};
use log::info;
use pqiot_config::Settings;
use pqiot_device::{
    keys::{Device, BENCHMARK_CA, CA},
    Layout,
};

use crate::{
    file::set_file,
    settings::{activate_keys, choose, for_services},
    wifi::wpa_supplicant_conf,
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
    fn wifi_goes_when_unset() {
        let (_root, layout) = scratch();
        let conf = layout.runtime.join("wpa_supplicant.conf");
        boot(&layout, "[wifi]\nssid = 'IEEE'\npassword = 'password'\ncountry = 'us'");
        assert!(conf.exists());
        boot(&layout, "");
        assert!(!conf.exists() && !layout.runtime.join("authorized_keys").exists());
    }
}
