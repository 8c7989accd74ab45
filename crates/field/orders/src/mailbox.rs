//! Carries signed orders and requests from a service's MQTT session into files, and the answers back.
//!
//! The service can neither read them nor act on them. That is left to root, which never talks to
//! the broker.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::SystemTime,
};

use anyhow::{ensure, Result};
use pqiot_mqtt::{Message, OptionalSubscription, Session};
use pqiot_protocol::topic;

#[derive(Debug, Clone)]
pub struct Mailbox {
    order_topics: [String; 2],
    request_topics: [String; 2],
    requests: Arc<OptionalSubscription>,
    /// The service's own runtime folder.
    folder: PathBuf,
    receipt: PathBuf,
    response: PathBuf,
    /// When the last response that needs no more sending was written.
    responded: Arc<Mutex<Option<SystemTime>>>,
}

impl Mailbox {
    /// The files in the service's folder that hold the newest order and the newest request.
    pub const ORDER: &str = "order";
    pub const REQUEST: &str = "request";
    /// The file in the service's folder that shows that the service has reached the broker.
    pub const CONNECTED: &str = "connected";
    /// The file beside the settings that holds the newest receipt. A device that takes orders always
    /// has it, even if it is empty.
    pub const RECEIPT: &str = "receipt";
    /// The file beside the settings that holds the newest response.
    pub const RESPONSE: &str = "response";

    /// Returns None if the device takes no orders.
    pub fn new(device: &str, folder: &Path, settings: &Path) -> Option<Self> {
        let [receipt, response] =
            [Self::RECEIPT, Self::RESPONSE].map(|name| settings.with_file_name(name));
        receipt.exists().then(|| Self {
            order_topics: topic::orders(device),
            request_topics: topic::requests(device),
            requests: Arc::new(OptionalSubscription::new(topic::requests(device)[0].clone())),
            folder: folder.to_owned(),
            receipt,
            responded: Arc::new(Mutex::new(modified(&response))),
            response,
        })
    }

    /// Subscribes to the device's orders and requests, and records that the broker was reached.
    pub fn subscribe(&self, session: &Session) -> Result<()> {
        let requests = self.requests.start(session);
        session.subscribe(&self.order_topics[0])?;
        fs::write(self.folder.join(Self::CONNECTED), "")?;
        requests
    }

    /// Stores the message in its file. Returns None if it is no order or request.
    pub fn accept(&self, message: &Message) -> Option<Result<()>> {
        let files =
            [(&self.order_topics[0], Self::ORDER), (&self.request_topics[0], Self::REQUEST)];
        let (_, name) = files.into_iter().find(|(topic, _)| **topic == message.topic)?;
        let store = || {
            ensure!(message.payload.len() <= Session::MAX_PACKET_BYTES, "it is too large");
            let partial = self.folder.join("order.partial");
            fs::write(&partial, &message.payload)?;
            Ok(fs::rename(partial, self.folder.join(name))?)
        };
        Some(store())
    }

    /// Publishes a new response, and the receipt unless it equals `sent_receipt`, which is then
    /// updated. Each is tried once.
    pub fn send_answers(&self, session: &Session, sent_receipt: &mut Vec<u8>) -> Result<()> {
        let (mut messages, receipt) = (Vec::new(), fs::read(&self.receipt)?);
        if !receipt.is_empty() && std::mem::replace(sent_receipt, receipt.clone()) != receipt {
            messages.push(Message {
                topic: self.order_topics[1].clone(),
                payload: receipt,
                retained: true,
            });
        }
        let written = modified(&self.response);
        let responded = std::mem::replace(
            &mut *self.responded.lock().unwrap_or_else(PoisonError::into_inner),
            written,
        );
        if written.is_some() && written != responded {
            let payload = fs::read(&self.response)?;
            messages.push(Message {
                topic: self.request_topics[1].clone(),
                payload,
                retained: false,
            });
        }
        session.publish(&messages).and(self.requests.catch_up(session))
    }
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}
