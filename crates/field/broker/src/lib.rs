//! A site's Mosquitto processes and its collector, on the broker image or on this computer (see
//! docs/field/broker.md). Both get the same `configuration`.

mod configuration;
mod serve;

use std::path::{Path, PathBuf};

pub use configuration::{Places, BENCHMARK, FILES, MAIN};
use pqiot_config::Settings;
use pqiot_device::keys::CA;
use pqiot_mqtt::{Endpoint, Identity};
use pqiot_os::Address;
pub use serve::serve;

/// `keys` is a folder with the broker's.
pub fn collector(
    settings: &Settings,
    broker: Address,
    keys: &Path,
    database: PathBuf,
) -> pqiot_collector::Config {
    let broker =
        Endpoint::new(broker, Some(keys.join(CA)), Some(Identity::in_folder(keys, "collector")));
    pqiot_collector::Config {
        database,
        // It comes by an address that the certificate does not name, and the site has one server.
        broker: Endpoint {
            any_name: true,
            signatures: settings.signatures(),
            library: settings.library(),
            ..broker
        },
        retention_days: settings.collector.retention_days,
        page: settings.collector.page,
        mailbox: None,
    }
}
