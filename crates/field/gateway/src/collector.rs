//! The collector, as a gateway knows it: by its answers on the ack topic.
//!
//! It answers each status too. So a gateway can call it, and need not send readings twice to learn
//! whether it is there.

use std::{
    collections::HashSet,
    fs,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{anyhow, Context, Result};
use pqiot_mqtt::{Message, Session};
use pqiot_protocol::{topic, Ack};
use pqiot_runs::BenchmarkUpload;

use crate::{service::Shared, store::Store};

const ABSENT: &str = "no collector answers";
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// For the answer to a call, and for the confirmation of what the broker has accepted.
const CALL_PATIENCE: Duration = Duration::from_secs(3);
const PATIENCE: Duration = Duration::from_secs(15);

pub struct Collector<'a> {
    shared: &'a Shared,
    session: &'a Session,
    /// The broker's.
    address: &'a str,
    is_subscribed: bool,
    is_there: bool,
    is_first_call: bool,
    call_at: Instant,
    pause: Duration,
    look_for_runs_at: Instant,
    /// The ids of what it has been sent, and has not confirmed.
    owed: HashSet<String>,
}

impl<'a> Collector<'a> {
    pub fn new(shared: &'a Shared, session: &'a Session, address: &'a str) -> Self {
        let now = Instant::now();
        Self {
            shared,
            session,
            address,
            is_subscribed: false,
            is_there: false,
            is_first_call: true,
            call_at: now,
            pause: FIRST_PAUSE,
            look_for_runs_at: now,
            owed: HashSet::new(),
        }
    }

    pub fn is_there(&mut self) -> bool {
        for message in self.session.drain_received() {
            self.hear(&message);
        }
        self.is_there
    }

    pub fn should_be_called(&self) -> bool {
        !self.is_there && Instant::now() >= self.call_at
    }

    /// `call` publishes the status. The first time, readings wait a moment for the answer.
    pub fn call(&mut self, call: impl FnOnce()) -> Result<()> {
        if !self.is_subscribed {
            let subscribed =
                self.session.subscribe(&topic::ack(&self.shared.settings.gateway.name));
            self.is_subscribed =
                self.shared.note("cannot listen to the collector", subscribed).is_some();
        }
        call();
        if std::mem::take(&mut self.is_first_call) {
            self.listen(CALL_PATIENCE, |it| it.is_there)?;
        }
        if !self.is_there {
            self.miss();
        }
        Ok(())
    }

    /// For what has just been published, before anything more is heard.
    pub fn expect<'i>(&mut self, ids: impl IntoIterator<Item = &'i String>) {
        self.owed.extend(ids.into_iter().cloned());
    }

    /// How many of `ids`, from the first, it confirms in time. They must be expected.
    pub fn confirms(&mut self, ids: &[String]) -> Result<usize> {
        let mut count = 0;
        self.listen(PATIENCE, |it| {
            count += ids[count..].iter().take_while(|id| !it.owed.contains(*id)).count();
            count == ids.len()
        })?;
        match count == ids.len() {
            true => self.pause = FIRST_PAUSE,
            false if self.shared.is_stopping() => {}
            false => self.miss(),
        }
        Ok(count)
    }

    /// Each finished run, until it is confirmed. One that cannot go holds nothing else up.
    pub fn deliver_benchmarks(&mut self, store: &Store) -> Result<()> {
        if !self.is_there || Instant::now() < self.look_for_runs_at {
            return Ok(());
        }
        self.look_for_runs_at = Instant::now() + LONGEST_PAUSE;
        let mut outcome = Ok(());
        for entry in fs::read_dir(&self.shared.home.results).into_iter().flatten().flatten() {
            if self.is_there {
                let dir = entry.path();
                outcome = outcome
                    .and(self.deliver(&dir, store).with_context(|| dir.display().to_string()));
            }
        }
        self.shared.note("cannot send a benchmark run", outcome);
        self.session.check()
    }

    fn deliver(&mut self, dir: &Path, store: &Store) -> Result<()> {
        let Some(parcel) = BenchmarkUpload::pack(dir)? else { return Ok(()) };
        if !store.is_delivered(self.address, &parcel.id)? {
            let topic = topic::benchmark(&self.shared.settings.gateway.name);
            self.session.publish(&[Message {
                topic,
                payload: parcel.to_json()?,
                retained: false,
            }])?;
            self.expect([&parcel.id]);
            if self.confirms(&[parcel.id.clone()])? == 1 {
                store.set_delivered(self.address, &parcel.id)?;
            }
        }
        Ok(())
    }

    fn listen(&mut self, patience: Duration, mut is_done: impl FnMut(&Self) -> bool) -> Result<()> {
        let deadline = Instant::now() + patience;
        while !is_done(self) && Instant::now() < deadline && !self.shared.is_stopping() {
            if let Some(message) = self.session.receive(Duration::from_millis(250))? {
                self.hear(&message);
            }
        }
        Ok(())
    }

    fn hear(&mut self, message: &Message) {
        if self.shared.take_order(message) {
            return;
        }
        let ack = Ack::from_json(&message.payload);
        if let Some(ack) = self.shared.note("cannot understand the collector", ack) {
            self.shared.note(ABSENT, Ok(()));
            self.is_there = true;
            ack.readings.iter().chain(&ack.benchmarks).for_each(|id| _ = self.owed.remove(id));
        }
    }

    fn miss(&mut self) {
        let why = anyhow!(
            "readings stay in the queue until one does; for a broker that has none, set \
             `collector = false` under [broker]"
        );
        self.shared.note::<()>(ABSENT, Err(why));
        self.is_there = false;
        // All that waits is sent again, and so expected again, before anything is confirmed.
        self.owed.clear();
        self.call_at = Instant::now() + self.pause;
        self.pause = LONGEST_PAUSE.min(2 * self.pause);
    }
}
