//! A sender's state, and the changes that several events make to it.

use std::{collections::VecDeque, time::Duration};

use super::{
    batching::Batching,
    collector::{Collector, Presence},
    interface::{Action, Options, Progress, Selection, Ticket},
    ledger::Ledger,
    link::Link,
    pace::Pace,
    refusals::Refusals,
    retries::Retries,
    window::{Key, Lane, State, Window},
};

/// A gateway's side of the protocol.
///
/// Call [`Sender::handle`] for each event, and then [`Sender::poll`] until it returns None. Call
/// that again at [`Sender::wake_at`].
pub struct Sender {
    pub(super) link: Link,
    pub(super) pace: Pace,
    pub(super) collector: Collector,
    pub(super) window: Window,
    pub(super) ledger: Ledger,
    pub(super) refusals: Refusals,
    pub(super) retries: Retries,
    pub(super) batching: Batching,
    pub(super) actions: VecDeque<Action>,
    /// The load that has been asked for.
    pub(super) load: Option<(Lane, Selection)>,
    /// True while a PUBACK settles a reading of the main lane, because no collector answers or is expected.
    pub(super) serves_subscribers_only: bool,
    pub(super) queue_may_have_more: bool,
    pub(super) lookahead_may_find_more: bool,
    pub(super) last_load_was_full: bool,
    /// True if several readings went at once, so that their last ack is worth asking for.
    pub(super) had_backlog: bool,
    /// True until the connection has carried a reading. That one's ack is asked for, too.
    pub(super) awaits_first_reading: bool,
    /// How many probes in a row have been answered with readings left out, and none confirmed.
    pub(super) empty_answers: u32,
    /// The newest ticket when the collector's present run was first heard.
    pub(super) before_run: Ticket,
    pub(super) is_stopping: bool,
    nonce: u32,
}

impl Sender {
    /// `nonce` must be random, so that no ack to an earlier sender is taken for one to this.
    pub fn new(options: Options, progress: Progress, nonce: u32) -> Self {
        let mut sender = Self {
            link: Link::new(),
            pace: Pace::default(),
            collector: Collector::new(options),
            window: Window::default(),
            ledger: Ledger::new(progress),
            refusals: Refusals::new(),
            retries: Retries::new(),
            batching: Batching::new(options.batch_interval),
            actions: VecDeque::new(),
            load: None,
            serves_subscribers_only: false,
            queue_may_have_more: true,
            lookahead_may_find_more: false,
            last_load_was_full: false,
            had_backlog: false,
            awaits_first_reading: false,
            empty_answers: 0,
            before_run: 0,
            is_stopping: false,
            nonce,
        };
        sender.restart_main_lane(!options.has_collector);
        sender
    }

    /// Returns the id of the probe or the batch in a message.
    pub(super) fn id_of(&self, ticket: Ticket) -> u32 {
        self.nonce.wrapping_add(ticket as u32)
    }

    /// Subscribers get each reading once. The collector gets all that it has not confirmed.
    pub(super) fn restart_main_lane(&mut self, serves_subscribers_only: bool) {
        let Progress { done, published, .. } = self.ledger.progress;
        self.window
            .restart(Lane::Main, if serves_subscribers_only { published.max(done) } else { done });
        self.serves_subscribers_only = serves_subscribers_only;
        self.queue_may_have_more = true;
    }

    pub(super) fn mark_collector_offline(&mut self, now: Duration) {
        self.collector.mark_offline(now);
        self.resend_unconfirmed();
        // On a metered link subscribers get the readings from the collector, so they all wait.
        if self.batching.interval.is_none() {
            self.update_progress();
            self.restart_main_lane(true);
        }
    }

    pub(super) fn resend_unconfirmed(&mut self) {
        for entry in self.window.entries.values_mut() {
            if matches!(entry.state, State::Accepted(_)) {
                entry.state = State::Unsent;
            }
        }
    }

    pub(super) fn update_progress(&mut self) {
        let Self { window, ledger, .. } = self;
        let progress = &mut ledger.progress;
        progress.published =
            progress.published.max(window.passed(Lane::Main, |entry| entry.is_published));
        if !self.serves_subscribers_only || self.collector.presence == Presence::NotExpected {
            progress.done = progress.done.max(window.settled(Lane::Main));
        }
        ledger.checkpoint(window.settled(Lane::Backfill));
    }

    pub(super) fn settle(&mut self, key @ (lane, position): Key) {
        self.window.entries.remove(&key);
        match lane {
            Lane::Main if !self.serves_subscribers_only => self.ledger.confirm(position),
            Lane::Main | Lane::Lookahead | Lane::Backfill => {}
            Lane::Retry => {
                self.ledger.recover(position);
                self.retries.recovered();
            }
        }
    }

    pub(super) fn set_aside(&mut self, now: Duration, key @ (lane, position): Key, reason: &str) {
        let entry = self.window.entries.remove(&key);
        match (lane, entry) {
            (Lane::Retry, Some(entry)) => self.retries.failed(&entry.node, position),
            (Lane::Retry, None) | (Lane::Lookahead, _) => {}
            _ => self.ledger.set_aside(position, reason.to_owned()),
        }
        self.retries.set_aside(now);
    }
}
