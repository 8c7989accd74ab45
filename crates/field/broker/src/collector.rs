//! The configuration of the collector that runs beside the broker.

use std::path::{Path, PathBuf};

use pqiot_config::Settings;
use pqiot_device::keys::{Device, CA};
use pqiot_mqtt::{Endpoint, Identity};
use pqiot_os::Address;

/// `keys` is the folder with the broker's certificates and keys.
pub fn collector_config(
    settings: &Settings,
    broker: Address,
    keys: &Path,
    database: PathBuf,
    broker_data: &Path,
) -> pqiot_collector::Config {
    let broker =
        Endpoint::new(broker, Some(keys.join(CA)), Some(Identity::in_folder(keys, "collector")));
    pqiot_collector::Config {
        database,
        // The certificate does not name the local address, and the site has only one server.
        broker: Endpoint {
            any_name: true,
            signatures: settings.signatures(),
            library: settings.library(),
            ..broker
        },
        certificates: Device::Broker.dated_files(keys),
        broker_data: Some(broker_data.to_owned()),
        system_report: None,
        retention_days: settings.collector.retention_days,
        page: settings.collector.page,
        mailbox: None,
    }
}
