//! Carries signed orders from a service's MQTT session into a file, and the receipts back.
//!
//! The service can neither read an order nor act on it. That is left to root, which never talks
//! to the broker.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{ensure, Result};
use pqiot_mqtt::{Message, Session};

#[derive(Debug, Clone)]
pub struct Mailbox {
    order_topic: String,
    receipt_topic: String,
    /// The service's own runtime folder.
    folder: PathBuf,
    receipt: PathBuf,
}

impl Mailbox {
    /// The file in the service's folder that holds the newest order.
    pub const ORDER: &str = "order";
    /// The file in the service's folder that shows that the service has reached the broker.
    pub const CONNECTED: &str = "connected";
    /// The file beside the settings that holds the newest receipt. A device that takes orders always
    /// has it, even if it is empty.
    pub const RECEIPT: &str = "receipt";

    /// Returns None if the device takes no orders.
    pub fn new(
        [order_topic, receipt_topic]: [String; 2],
        folder: &Path,
        settings: &Path,
    ) -> Option<Self> {
        let receipt = settings.with_file_name(Self::RECEIPT);
        receipt.exists().then(|| Self {
            order_topic,
            receipt_topic,
            folder: folder.to_owned(),
            receipt,
        })
    }

    /// Subscribes to the device's orders, and records that the broker was reached.
    pub fn subscribe(&self, session: &Session) -> Result<()> {
        session.subscribe(&self.order_topic)?;
        Ok(fs::write(self.folder.join(Self::CONNECTED), "")?)
    }

    /// Stores the message in the order file. Returns None if it is not an order.
    pub fn store_if_order(&self, message: &Message) -> Option<Result<()>> {
        let store = || {
            ensure!(message.payload.len() <= Session::MAX_PACKET_BYTES, "it is too large");
            let partial = self.folder.join("order.partial");
            fs::write(&partial, &message.payload)?;
            Ok(fs::rename(partial, self.folder.join(Self::ORDER))?)
        };
        (message.topic == self.order_topic).then(store)
    }

    /// Publishes the receipt, unless it equals `sent`, which is then updated. Each is tried once.
    pub fn send_receipt(&self, session: &Session, sent: &mut Vec<u8>) -> Result<()> {
        let payload = fs::read(&self.receipt)?;
        if payload.is_empty() || std::mem::replace(sent, payload.clone()) == payload {
            return Ok(());
        }
        session.publish(&[Message { topic: self.receipt_topic.clone(), payload, retained: true }])
    }
}
