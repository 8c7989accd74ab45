//! The collector's messages from and to the admin's computer: the broker's orders, and the roster.

use anyhow::{Context, Result};
use log::warn;
use pqiot_fleet::{wire, Roster};
use pqiot_mqtt::{Message, OptionalSubscription, Session};
use pqiot_orders::Mailbox;
use pqiot_protocol::topic;

use crate::{fleet::Fleet, warnings::Warnings};

pub struct Admin<'a> {
    session: &'a Session,
    /// None unless this is the broker's image.
    mailbox: Option<&'a Mailbox>,
    fleet: &'a Fleet,
    roster: &'a OptionalSubscription,
    sent_receipt: Vec<u8>,
}

impl<'a> Admin<'a> {
    pub fn new(
        session: &'a Session,
        mailbox: Option<&'a Mailbox>,
        fleet: &'a Fleet,
        roster: &'a OptionalSubscription,
    ) -> Self {
        Self { session, mailbox, fleet, roster, sent_receipt: Vec::new() }
    }

    pub fn subscribe(&self) -> Result<()> {
        self.mailbox.iter().try_for_each(|mailbox| mailbox.subscribe(self.session))?;
        self.roster.start(self.session).unwrap_or_else(warn_of_no_roster);
        Ok(())
    }

    pub fn send_answers(&mut self, warnings: &mut Warnings) {
        self.roster.catch_up(self.session).unwrap_or_else(warn_of_no_roster);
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

fn warn_of_no_roster(error: anyhow::Error) {
    warn!("`pqiot fleet` gets no answer through the broker: {error:#}");
}
