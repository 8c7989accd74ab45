//! Passes the admin's orders and requests from the broker to the mailbox, and their answers back.

use pqiot_mqtt::{Message, Session};
use pqiot_orders::Mailbox;
use pqiot_problems::Code;

use crate::problems::Problems;

pub struct Orders {
    /// None if this gateway accepts no orders.
    pub mailbox: Option<Mailbox>,
    pub problems: Problems,
}

impl Orders {
    pub fn subscribe(&self, session: &Session) {
        if let Some(mailbox) = &self.mailbox {
            self.problems.track(
                Code::BrokerRefuses,
                "cannot subscribe to orders",
                mailbox.subscribe(session),
            );
        }
    }

    /// Saves the message if it is an order or a request, and returns true if it was.
    pub fn accept(&self, message: &Message) -> bool {
        let saved = self.mailbox.as_ref().and_then(|mailbox| mailbox.accept(message));
        saved
            .map(|result| self.problems.track(Code::StorageError, "cannot save an order", result))
            .is_some()
    }

    /// Publishes a new response, and the receipt unless it equals `last_receipt`. Returns false on a failure.
    pub fn send_answers(&self, session: &Session, last_receipt: &mut Vec<u8>) -> bool {
        self.mailbox.as_ref().is_none_or(|mailbox| {
            let sent = mailbox.send_answers(session, last_receipt);
            self.problems.track(Code::BrokerRefuses, "cannot answer an order", sent).is_some()
        })
    }
}
