//! What a device can reach. An update or an order that takes one of these away is rolled back.

use std::{
    fmt, thread,
    time::{Duration, Instant},
};

use anyhow::{bail, Result};
use pqiot_device::{keys::Device, Layout};
use pqiot_gateway::status::Status;
use pqiot_orders::Mailbox;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Links {
    /// A gateway is connected to its broker, or the broker's collector to Mosquitto.
    pub uplink: bool,
    /// Orders can come over that connection too, if the device takes any.
    pub orders: bool,
    pub bridge: bool,
}

impl Links {
    pub const NONE: Self = Self { uplink: false, orders: false, bridge: false };
    /// What a device had if an order has reached it.
    pub const OF_AN_ORDER: Self = Self { uplink: true, orders: true, bridge: false };

    /// Returns what the device has at this moment.
    pub fn present(layout: &Layout) -> Self {
        match layout.device() {
            Ok(Device::Broker) if has_subscribed(layout) => Self::OF_AN_ORDER,
            Ok(Device::Broker) => Self::NONE,
            _ => Status::read(&layout.gateway).map_or(Self::NONE, |status| Self {
                uplink: status.has_uplink(),
                orders: status.has_uplink() && (has_subscribed(layout) || !takes_orders(layout)),
                bridge: status.has_bridge(),
            }),
        }
    }

    /// Returns what the device has, when it is known that an order has just reached it.
    pub fn present_at_an_order(layout: &Layout) -> Self {
        Self { bridge: Self::present(layout).bridge, ..Self::OF_AN_ORDER }
    }

    /// Returns those of these that `other` lacks.
    pub fn without(self, other: Self) -> Self {
        Self {
            uplink: self.uplink && !other.uplink,
            orders: self.orders && !other.orders,
            bridge: self.bridge && !other.bridge,
        }
    }

    /// Waits until the device has had each of these since its service started. Fails with what it lacks.
    pub fn wait_for(self, layout: &Layout, timeout: Duration) -> Result<()> {
        let (began, mut lacking) = (Instant::now(), self);
        loop {
            lacking = lacking.without(Self::present(layout));
            // This needs no status, which a damaged queue may prevent.
            if takes_orders(layout) && has_subscribed(layout) {
                lacking = lacking.without(Self::OF_AN_ORDER);
            }
            if lacking == Self::NONE {
                return Ok(());
            }
            if began.elapsed() > timeout {
                let causes = Status::read(&layout.gateway).map(|status| {
                    let broker =
                        (lacking.uplink || lacking.orders).then(|| format!(" ({})", status.broker));
                    String::from_iter(
                        broker
                            .into_iter()
                            .chain(lacking.bridge.then(|| format!(" ({})", status.bridge))),
                    )
                });
                bail!(
                    "it did not reach {lacking} in {} s{}",
                    timeout.as_secs(),
                    causes.unwrap_or_default()
                );
            }
            thread::sleep(Duration::from_secs(1));
        }
    }
}

/// A gateway with no broker but its own takes none, even if it has the keys.
fn takes_orders(layout: &Layout) -> bool {
    let has_own_broker =
        layout.gateway.read_settings().is_ok_and(|settings| settings.broker.is_none());
    layout.runtime.join(Mailbox::RECEIPT).exists() && !has_own_broker
}

fn has_subscribed(layout: &Layout) -> bool {
    layout.device().is_ok_and(|device| layout.mailbox(device).join(Mailbox::CONNECTED).exists())
}

impl fmt::Display for Links {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match (self.uplink || self.orders, self.bridge) {
            (true, true) => "the broker and the bridge",
            (true, false) => "the broker",
            (false, true) => "the bridge",
            (false, false) => "nothing",
        })
    }
}
