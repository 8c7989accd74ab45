//! What the queue needs to know about its gateway.

use std::path::PathBuf;

use pqiot_config::Settings;
use pqiot_device::{GatewayPaths, Trial};

/// The queue's name in its folder.
pub const QUEUE: &str = "queue.sqlite";
/// Room for the largest update's download, and for benchmark results.
const HEADROOM_BYTES: u64 = 1 << 30;

#[derive(Clone)]
pub struct Config {
    pub path: PathBuf,
    pub gateway: String,
    pub capacity: u32,
    pub destination: Destination,
    /// Readings beyond the capacity leave this much of the disk free.
    pub headroom_bytes: u64,
    pub trial: Option<Trial>,
    pub boot_id: String,
}

/// Who confirms a reading.
#[derive(Clone, Copy, PartialEq)]
pub enum Destination {
    /// There is no `[broker] host`, so the queue has the only lasting copy.
    LocalBroker,
    /// `[broker] collector` is false.
    Broker,
    Collector,
}

impl Config {
    pub fn new(home: &GatewayPaths, settings: &Settings, boot_id: String) -> Self {
        Self {
            path: home.data.join(QUEUE),
            gateway: settings.gateway.name.clone(),
            capacity: settings.gateway.queue,
            destination: match &settings.broker {
                None => Destination::LocalBroker,
                Some(broker) if broker.collector => Destination::Collector,
                Some(_) => Destination::Broker,
            },
            headroom_bytes: HEADROOM_BYTES,
            trial: home.trial.clone(),
            boot_id,
        }
    }
}
