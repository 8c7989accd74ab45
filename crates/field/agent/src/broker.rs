//! The broker image's own services.

use std::{env, path::PathBuf, sync::atomic::AtomicBool};

use anyhow::{Context, Result};
use log::{info, warn};
use pqiot_broker::{Environment, BENCHMARK, FILES, MAIN};
use pqiot_config::SettingsFile;
use pqiot_device::{keys::Device, Layout};
use pqiot_orders::Mailbox;
use pqiot_os::{Address, MQTT_TLS_PORT};
use pqiot_problems::SystemReport;
use pqiot_site::BROKER;

use crate::{
    file::set_file,
    settings::{activate_keys, choose, for_services},
};

fn environment(ports: &[u16]) -> Environment {
    Environment {
        address: None,
        ports,
        configuration: "/run/pqiot",
        keys: "/run/credentials/pqiot-broker.service",
        benchmark_keys: "/run/credentials/pqiot-benchmark-listener.service",
        data: "/data/broker",
        heartbeat: Some("/usr/lib/pqiot/heartbeat.so"),
    }
}

/// Writes Mosquitto's configuration. A server whose configuration is absent does not start.
pub fn apply_broker_settings(layout: &Layout) -> Result<()> {
    let (settings, saved) = choose(layout, Device::Broker);
    set_file(&layout.broker_settings(), Some(&for_services(&settings)?), 0o644)?;
    let keys = Device::Broker.read(&layout.keys(Device::Broker));
    let ports = &settings.broker_image_ports();
    let mut files = environment(ports).configure(&settings);
    match keys.and_then(|keys| Device::Broker.check(&keys)) {
        Ok(()) => {
            let ports = Vec::from_iter(ports.iter().map(u16::to_string)).join(" and ");
            info!("this broker lets its site's certificates in, on port {ports}")
        }
        Err(error) => {
            files.clear();
            warn!("this broker lets nobody in, because it has no site's keys ({error:#})");
            info!("run `pqiot site write DIR broker IMAGE` on its image, and start it from that");
        }
    }
    for name in
        [MAIN, BENCHMARK].iter().flat_map(|name| FILES.map(|suffix| format!("{name}.{suffix}")))
    {
        set_file(&layout.runtime.join(&name), files.get(&name).map(String::as_str), 0o644)?;
    }
    saved.and(activate_keys(layout, Device::Broker))
}

pub fn collect(layout: &Layout, stop: &AtomicBool) -> Result<()> {
    let settings = SettingsFile::read(&layout.broker_settings())?.settings;
    let keys = env::var_os("CREDENTIALS_DIRECTORY").map(PathBuf::from);
    let keys = keys.context("the collector gets its keys from pqiot-collector.service")?;
    let address = Address { host: "127.0.0.1".to_owned(), port: MQTT_TLS_PORT };
    let mut config = pqiot_broker::collector_config(
        &settings,
        address,
        &keys,
        layout.collector.join(pqiot_collector::FILE),
        &layout.broker,
    );
    config.mailbox =
        Mailbox::new(BROKER, &layout.mailbox(Device::Broker), &layout.broker_settings());
    config.system_report = Some(layout.runtime.join(SystemReport::FILE));
    pqiot_collector::run(&config, stop)
}
