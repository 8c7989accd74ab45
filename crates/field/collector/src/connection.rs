//! One connection to the broker, which is one run of the delivery protocol. It connects the
//! `Acknowledger` to the inbox, the database and the publisher.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    sync::Arc,
    thread,
    time::Duration,
};

use anyhow::Result;
use log::warn;
use pqiot_delivery::{Acknowledger, Receipt};
use pqiot_mqtt::Session;
use pqiot_protocol::{topic, Ack};

use crate::{
    admin::Admin,
    inbox::{Inbox, Turn},
    ingest::Outcome,
    keeper::Keeper,
    publisher::{Pauses, Publisher},
    status,
    warnings::Warnings,
};

/// How long to wait for more messages, which then share the first one's commit.
const GATHERING_DELAY: Duration = Duration::from_millis(5);
/// The longest waits for a message: while other work awaits the broker's answers, and otherwise.
const BUSY_WAIT: Duration = Duration::from_millis(2);
const IDLE_WAIT: Duration = Duration::from_millis(250);
/// The least time between two acks that tell one gateway of a failure.
const FAILURE_SPACING: Duration = Duration::from_secs(2);

/// What one connection leaves for the next.
#[derive(Default)]
pub struct Memory {
    pub warnings: Warnings,
    pauses: Pauses,
    /// True if the last connection ended as it subscribed to batches, which is how some brokers refuse.
    skips_batches: bool,
}

pub struct Connection<'a> {
    admin: Admin<'a>,
    memory: &'a mut Memory,
    inbox: Arc<Inbox>,
    acknowledger: Acknowledger,
    publisher: Publisher<'a>,
    receives_batches: bool,
    /// When each gateway was last told that nothing can be stored.
    told_failure: HashMap<String, Duration>,
}

impl<'a> Connection<'a> {
    pub fn subscribe(
        session: &'a Session,
        admin: Admin<'a>,
        memory: &'a mut Memory,
    ) -> Result<Self> {
        let inbox = Arc::new(Inbox::default());
        let receiver = inbox.clone();
        session.deliver_to(move |message| receiver.push(message));

        session.subscribe_qos0(&topic::reading("+", "+"))?;
        let receives_batches = !std::mem::take(&mut memory.skips_batches)
            && session.subscribe_qos0(&topic::batch("+")).is_ok();
        if !receives_batches {
            session.check().inspect_err(|_| memory.skips_batches = true)?;
            warn!(
                "the broker refuses a subscription to {}, so gateways send their readings one by one; check its access rules",
                topic::batch("+")
            );
        }
        session.subscribe(&topic::benchmark("+"))?;
        admin.subscribe()?;
        // This is last, so that no probe is answered while its gateway's messages would be missed.
        session.subscribe(&topic::status("+"))?;
        Ok(Self {
            admin,
            memory,
            inbox,
            acknowledger: Acknowledger::new(RandomState::new().hash_one(()) as u32),
            publisher: Publisher::new(session),
            receives_batches,
            told_failure: HashMap::new(),
        })
    }

    /// Does a short piece of work, or waits for one. The keeper must be the same each time. Fails
    /// only if the connection has, or the database is damaged.
    pub fn step(&mut self, keeper: &mut Keeper) -> Result<()> {
        keeper.maintain(&mut self.memory.warnings)?;
        self.admin.send_answers(&mut self.memory.warnings);
        self.collect_answers(keeper.now())?;
        let turns =
            self.inbox.take_round(|gateway, message| self.publisher.is_ready_for(gateway, message));
        let had_turns = !turns.is_empty();
        if had_turns {
            self.store(turns, keeper)?;
        }
        let now = keeper.now();
        for (gateway, ack) in self.acknowledger.poll(now, keeper.clock.trusted_ms()) {
            self.publisher.acknowledge(gateway, ack);
        }
        self.publisher.send(&mut self.memory.warnings);

        if self.inbox.is_empty() && !self.publisher.is_backed_up() {
            let wake_at =
                self.acknowledger.wake_at().unwrap_or(Duration::MAX).min(keeper.wake_at());
            if self.inbox.wait(wake_at.saturating_sub(now).min(IDLE_WAIT)) {
                thread::sleep(GATHERING_DELAY);
            }
        } else if !had_turns {
            thread::sleep(BUSY_WAIT);
        }
        Ok(())
    }

    fn collect_answers(&mut self, now: Duration) -> Result<()> {
        let Memory { warnings, pauses, .. } = self.memory;
        let receipts = self.publisher.take_receipts(pauses, warnings).inspect_err(|_| {
            self.publisher
                .unanswered_gateways()
                .for_each(|gateway| pauses.suspect(gateway, warnings));
        })?;
        receipts.into_iter().for_each(|(gateway, receipt)| self.record(now, &gateway, receipt));
        Ok(())
    }

    fn store(&mut self, mut turns: Vec<Turn>, keeper: &mut Keeper) -> Result<()> {
        let warnings = &mut self.memory.warnings;
        for Turn { gateway, messages, dropped } in &mut turns {
            if *dropped > 0 {
                let sender = if gateway.is_empty() { "the fleet" } else { gateway.as_str() };
                warnings.warn("flood", gateway, format_args!(
                    "{sender} sends faster than the collector can store, so {dropped} or more of its messages were dropped, and not confirmed"
                ));
            }
            messages.retain(|message| !self.admin.accept(message, warnings));
        }
        turns.retain(|turn| !turn.messages.is_empty());
        if turns.is_empty() {
            return Ok(());
        }
        let senders = Vec::from_iter(
            turns.iter().map(|turn| (turn.gateway.clone(), status::last_in(&turn.messages))),
        );
        let outcomes = keeper.store(turns, self.acknowledger.run(), warnings)?;
        let now = keeper.now();
        if outcomes.is_none() {
            self.tell_failure(senders, keeper, now);
        }
        for Outcome { gateway, receipt, republication, first_error } in outcomes.unwrap_or_default()
        {
            if let Some(error) = first_error {
                let warnings = &mut self.memory.warnings;
                warnings.warn("skipped", &gateway, format_args!("skipped a message on {error}"));
            }
            let Some(receipt) = receipt else { continue };
            if republication.messages.is_empty() || self.memory.pauses.contains(&gateway) {
                self.record(now, &gateway, receipt);
            } else {
                self.publisher.republish(gateway, receipt, republication);
            }
        }
        Ok(())
    }

    /// Tells why nothing was stored to those `senders` that send probes. Each comes with any status of its turn.
    fn tell_failure(
        &mut self,
        senders: Vec<(String, Option<Vec<u8>>)>,
        keeper: &Keeper,
        now: Duration,
    ) {
        let Some(cause) = keeper.failure() else { return };
        self.told_failure.retain(|_, then| now - *then < FAILURE_SPACING);
        for (gateway, payload) in senders {
            let status = || match &payload {
                Some(payload) => serde_json::from_slice(payload).ok(),
                None => keeper.status(&gateway),
            };
            if !self.told_failure.contains_key(&gateway)
                && status().as_ref().and_then(status::probe).is_some()
            {
                self.told_failure.insert(gateway.clone(), now);
                self.publisher.acknowledge(gateway, Ack::of_failure(cause.to_owned()));
            }
        }
    }

    fn record(&mut self, now: Duration, gateway: &str, receipt: Receipt) {
        self.acknowledger.takes_batches =
            self.receives_batches && !self.memory.pauses.contains(gateway);
        self.acknowledger.record(now, gateway, receipt);
    }
}
