//! The collector's messages from and to the admin's computer: the broker's orders, and the roster.

use anyhow::{Context, Result};
use log::warn;
use pqiot_fleet::{wire, Roster};
use pqiot_mqtt::{Message, Session};
use pqiot_orders::Mailbox;
use pqiot_protocol::topic;

use crate::{fleet::Fleet, warnings::Warnings};

pub struct Admin<'a> {
    session: &'a Session,
    /// None unless this is the broker's image.
    mailbox: Option<&'a Mailbox>,
    fleet: &'a Fleet,
    sent_receipt: Vec<u8>,
}

impl<'a> Admin<'a> {
    pub fn new(session: &'a Session, mailbox: Option<&'a Mailbox>, fleet: &'a Fleet) -> Self {
        Self { session, mailbox, fleet, sent_receipt: Vec::new() }
    }

    /// Returns false if the broker has refused the roster's topic, which readings do not need.
    pub fn subscribe(&self, to_roster: bool) -> Result<bool> {
        self.mailbox.iter().try_for_each(|mailbox| mailbox.subscribe(self.session))?;
        let has_roster = to_roster && self.session.subscribe(topic::ROSTER).is_ok();
        if !has_roster {
            warn!("the broker refuses a subscription to {}, so `pqiot fleet` gets no answer through it", topic::ROSTER);
        }
        Ok(has_roster)
    }

    pub fn send_answers(&mut self, warnings: &mut Warnings) {
        let sent =
            self.mailbox.map(|mailbox| mailbox.send_answers(self.session, &mut self.sent_receipt));
        if let Some(Err(error)) = sent {
            warnings.warn("receipt", "", format_args!("cannot answer an order: {error:#}"));
        }
    }

    /// Handles the message if it is the admin's, and returns true if it was.
    pub fn accept(&self, message: &Message, warnings: &mut Warnings) -> bool {
        let handled = match message.topic == topic::ROSTER {
            true => Some(self.answer_roster(&message.payload).context("cannot answer a roster")),
            false => self
                .mailbox
                .and_then(|mailbox| Some(mailbox.accept(message)?.context("cannot save an order"))),
        };
        if let Some(Err(error)) = &handled {
            warnings.warn("order", "", format_args!("{error:#}"));
        }
        handled.is_some()
    }

    fn answer_roster(&self, payload: &[u8]) -> Result<()> {
        let roster: Roster = wire::decode(payload)?;
        // On a full disk, the report is needed most.
        let saved = self.fleet.set_roster(&roster);
        let payload = wire::encode(&self.fleet.report(self.fleet.broker(), &roster)?)?;
        self.session
            .publish(&[Message { topic: topic::FLEET.to_owned(), payload, retained: false }])
            .and(saved)
    }
}
