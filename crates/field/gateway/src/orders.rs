//! Passes signed orders from the broker to the mailbox, and receipts back.

use pqiot_mqtt::{Message, Session};
use pqiot_orders::Mailbox;

use crate::problems::Problems;

pub struct Orders {
    /// None if this gateway accepts no orders.
    pub mailbox: Option<Mailbox>,
    pub problems: Problems,
}

impl Orders {
    pub fn subscribe(&self, session: &Session) {
        if let Some(mailbox) = &self.mailbox {
            self.problems.track("cannot subscribe to orders", mailbox.subscribe(session));
        }
    }

    /// Saves the message if it is an order, and returns true if it was.
    pub fn accept(&self, message: &Message) -> bool {
        let saved = self.mailbox.as_ref().and_then(|mailbox| mailbox.store_if_order(message));
        saved.map(|result| self.problems.track("cannot save an order", result)).is_some()
    }

    /// Publishes the receipt unless it equals `last_sent`. Returns false on a failure.
    pub fn send_receipt(&self, session: &Session, last_sent: &mut Vec<u8>) -> bool {
        self.mailbox.as_ref().is_none_or(|mailbox| {
            let sent = mailbox.send_receipt(session, last_sent);
            self.problems.track("cannot send a receipt", sent).is_some()
        })
    }
}
