//! How a sender reacts to what the broker and the collector do.

use std::{collections::HashMap, time::Duration};

use pqiot_protocol::{Ack, Id};

use super::{
    collector::{Presence, SentProbe},
    interface::{Action, Event, Outcome, Ticket},
    ledger::Gap,
    link::{Content, Flight},
    pace::Stamp,
    refusals,
    state::Sender,
    window::{Entry, Key, Lane, State},
};

/// Some brokers refuse a message by closing the connection.
const DISCONNECTS_UNTIL_REFUSED: u32 = 3;
/// A collector of release 0.1.0 refuses a reading by not confirming it.
const OMISSIONS_UNTIL_SET_ASIDE: u32 = 5;
const EMPTY_ANSWERS_UNTIL_OFFLINE: u32 = 2;
/// A slower answer says too little about the time.
const MAX_CLOCK_ROUND_TRIP: Duration = Duration::from_secs(10);

impl Sender {
    pub fn handle(&mut self, now: Duration, event: Event) {
        match event {
            Event::Connected => {
                self.link.connected(now);
                self.collector.connected(now);
                self.awaits_first_reading = true;
            }
            Event::Disconnected => self.disconnected(now),
            Event::Queued => {
                (self.queue_may_have_more, self.lookahead_may_find_more) = (true, true)
            }
            Event::StatusChanged => self.collector.status_changed(),
            Event::Stopping => (self.is_stopping, self.had_backlog) = (true, true),
            Event::Loaded(rows) => self.loaded(now, rows),
            Event::Published(ticket, outcome) => self.published(now, ticket, outcome),
            Event::Acknowledged(ack) => self.acknowledged(now, &ack),
        }
    }

    fn disconnected(&mut self, now: Duration) {
        self.actions.retain(|action| !matches!(action, Action::Publish(..)));
        let was_up = self.link.is_up();
        let mut flights = self.link.disconnected(now);
        if was_up {
            self.pace.connection_lost(now, flights.front().map(|flight| flight.stamp));
        }
        if let Some(first) = flights.pop_front() {
            self.suspect(now, &first);
            self.lose(&first);
        }
        flights.iter().for_each(|flight| self.lose(flight));
        // A collector that sends marks will say what it lacks, in its answer to the next probe.
        if !self.collector.sends_marks {
            self.resend_unconfirmed();
        }
    }

    /// The broker did not answer this message, which was the next in line.
    pub(super) fn suspect(&mut self, now: Duration, Flight { stamp, content }: &Flight) {
        match content {
            Content::Status => {}
            Content::Reading(key) => {
                let Some(entry) = self.carried_by(*key, *stamp) else { return };
                entry.disconnects += 1;
                if entry.disconnects >= DISCONNECTS_UNTIL_REFUSED || key.0 == Lane::Retry {
                    self.refused(now, *key, *stamp, refusals::BY_DISCONNECT);
                }
            }
            Content::Batch(keys) => {
                let Some(entry) = self.carried_by(keys[0], *stamp) else { return };
                entry.disconnects += 1;
                if keys.len() > 1 || entry.disconnects >= DISCONNECTS_UNTIL_REFUSED {
                    self.batching.failed(now, keys.len());
                }
            }
        }
    }

    /// Has the readings of a message sent again.
    pub(super) fn lose(&mut self, Flight { stamp, content }: &Flight) {
        if matches!(content, Content::Status) {
            self.collector.request_probe();
        }
        for key in content.keys() {
            self.carried_by(*key, *stamp).into_iter().for_each(|entry| entry.state = State::Unsent);
        }
    }

    /// Returns the entry, if it still awaits the PUBACK of that message.
    fn carried_by(&mut self, key: Key, stamp: Stamp) -> Option<&mut Entry> {
        let entry = self.window.entries.get_mut(&key)?;
        let is_awaited = entry.state == State::InFlight && entry.stamp?.ticket == stamp.ticket;
        is_awaited.then_some(entry)
    }

    fn published(&mut self, now: Duration, ticket: Ticket, outcome: Outcome) {
        let Some((flight, dropped)) = self.link.answered(now, ticket, outcome) else { return };
        for lost in dropped {
            self.pace.slow_down(now, lost.stamp);
            self.lose(&lost);
        }
        let stamp = flight.stamp;
        match (&flight.content, outcome) {
            (Content::Status, Outcome::Accepted) => self.collector.status_accepted(now),
            (Content::Status, _) => self.collector.status_refused(),
            (&Content::Reading(key), Outcome::Accepted) => self.accepted(now, key, stamp, true),
            (&Content::Reading(key), Outcome::Refused) => {
                self.refused(now, key, stamp, refusals::BY_PUBACK)
            }
            (&Content::Reading(key), Outcome::TooLarge) => {
                self.refused(now, key, stamp, refusals::BY_SIZE)
            }
            (Content::Batch(keys), Outcome::Accepted) => {
                keys.iter().for_each(|&key| self.accepted(now, key, stamp, false));
            }
            (Content::Batch(keys), _) => {
                self.batching.failed(now, keys.len());
                self.lose(&flight);
            }
        }
    }

    fn accepted(&mut self, now: Duration, key: Key, stamp: Stamp, reaches_subscribers: bool) {
        if self.carried_by(key, stamp).is_none() {
            return;
        }
        let entry = self.window.entries.get_mut(&key).expect("it was just found");
        self.refusals.accepted(now, key, stamp, entry);
        // What was refused and is now accepted unchanged had met a quota.
        if let Some((first, refusals::BY_PUBACK)) = entry.refusal.take() {
            self.pace.slow_down(now, first);
        }
        (entry.state, entry.refusals, entry.disconnects) = (State::Accepted(now), 0, 0);
        entry.is_published |= reaches_subscribers;
        let gets_no_ack = match self.collector.presence {
            Presence::NotExpected => true,
            _ if key.0 == Lane::Lookahead => true,
            _ if key.0 == Lane::Main && self.serves_subscribers_only => true,
            // No checkpoint covers it, so the first collector that sends marks gets it again.
            _ => !self.collector.sends_marks && !entry.suits_any_collector,
        };
        if gets_no_ack {
            self.settle(key);
        }
    }

    fn refused(&mut self, now: Duration, key: Key, stamp: Stamp, how: &'static str) {
        if self.carried_by(key, stamp).is_none() {
            return;
        }
        let entry = self.window.entries.get_mut(&key).expect("it was just found");
        if key.0 == Lane::Retry || self.refusals.refused(now, stamp, entry, how) {
            self.set_aside(now, key, how);
        }
    }

    fn acknowledged(&mut self, now: Duration, ack: &Ack) {
        if self.collector.presence == Presence::NotExpected {
            return;
        }
        // What the last run confirmed is recorded under its mark, before that is replaced.
        self.update_progress();
        if self.serves_subscribers_only {
            self.restart_main_lane(false);
        }
        let probe = self.collector.heard(now, ack);
        let is_new_run = self.ledger.see(ack.mark);
        if is_new_run {
            self.before_run = self.pace.newest();
            self.window.restart(Lane::Backfill, 0);
        }
        let history = ack.answer.as_ref().and_then(|answer| answer.history.as_deref());
        if let Some(Gap { after, through, is_same_database }) =
            history.and_then(|history| self.ledger.verify(history))
        {
            self.window.restart(Lane::Backfill, after);
            self.actions
                .extend((!is_same_database).then_some(Action::ReportGap { after, through }));
        }
        // The answer will have the history, and will show what the last run left unconfirmed.
        if is_new_run && ack.mark.is_some() && (probe.is_none() || history.is_none()) {
            self.collector.request_probe();
        }

        self.confirm(now, ack);
        if let Some(probe) = probe {
            self.answered(now, probe, ack);
        }
    }

    fn confirm(&mut self, now: Duration, ack: &Ack) {
        // Each id has None if it is confirmed, or else the reason for its refusal.
        let confirmed = ack.readings.iter().map(|id| (id, None));
        let refused = ack.refused.iter().map(|refusal| (&refusal.id, Some(&refusal.reason)));
        let verdicts: HashMap<Id, _> = confirmed
            .chain(refused)
            .filter_map(|(id, why)| Some((id.parse().ok()?, why)))
            .collect();
        let is_in_batch = |entry: &Entry| {
            entry.stamp.is_some_and(|stamp| ack.batches.contains(&self.id_of(stamp.ticket)))
        };
        let keys =
            self.window.keys_where(|entry| verdicts.contains_key(&entry.id) || is_in_batch(entry));

        ack.batches.iter().for_each(|_| self.batching.confirmed());
        let mut newest = 0;
        for key in keys {
            let entry = &self.window.entries[&key];
            // The ack of a resent reading may be for its earlier copy, and so shows no order.
            if let Some(stamp) = entry.stamp.filter(|_| !entry.is_resent) {
                newest = newest.max(stamp.ticket);
            }
            match verdicts.get(&entry.id).copied().flatten() {
                Some(why) => {
                    self.set_aside(now, key, &format!("the collector refuses it: {why:.200}"))
                }
                None => self.settle(key),
            }
            self.collector.confirmed_something();
            self.empty_answers = 0;
        }
        for key in self.unconfirmed_before(newest) {
            let entry = self.window.entries.get_mut(&key).expect("it was just found");
            entry.state = State::Unsent;
            entry.omissions += 1;
            match (entry.omissions, entry.stamp) {
                (OMISSIONS_UNTIL_SET_ASIDE.., _) => {
                    self.set_aside(now, key, "the collector confirms others, but not this one")
                }
                (1, Some(stamp)) if self.pace.is_of_this_connection(&stamp) => {
                    _ = self.pace.slow_down(now, stamp)
                }
                _ => {}
            }
        }
    }

    /// The collector has dealt with all that was sent before `probe`.
    fn answered(&mut self, now: Duration, probe: SentProbe, ack: &Ack) {
        let round_trip = now - probe.sent_at;
        let time_ms = ack.answer.as_ref().and_then(|answer| answer.time_ms);
        if let Some(time_ms) = time_ms.filter(|_| round_trip <= MAX_CLOCK_ROUND_TRIP) {
            let zero_unix_ms = time_ms.saturating_sub((now - round_trip / 2).as_millis() as i64);
            self.actions.push_back(Action::SetClock { zero_unix_ms });
        }
        let lost = self.unconfirmed_before(probe.ticket);
        for key in &lost {
            self.window.entries.entry(*key).and_modify(|entry| entry.state = State::Unsent);
        }
        // The end of a connection or of a run loses acks, and that shows no limit and no fault.
        let mut stamps = lost.iter().filter_map(|key| self.window.entries[key].stamp);
        let first = stamps
            .find(|stamp| self.pace.is_of_this_connection(stamp) && stamp.ticket > self.before_run);
        if let Some(stamp) = first {
            self.pace.slow_down(now, stamp);
            // Mosquitto accepts a batch that the collector may not read, and passes it on to no one.
            let is_in_it = |key: &&Key| {
                self.window.entries[key].stamp.is_some_and(|other| other.ticket == stamp.ticket)
            };
            if let [(lane, _), ref others @ ..] =
                Vec::from_iter(lost.iter().filter(is_in_it).copied())[..]
            {
                if self.is_batched(lane) {
                    self.batching.failed(now, 1 + others.len());
                }
            }
            self.empty_answers += 1;
            // A collector that answers and stores nothing is no better than none.
            if self.empty_answers > EMPTY_ANSWERS_UNTIL_OFFLINE {
                self.mark_collector_offline(now);
            }
        }
    }

    fn unconfirmed_before(&self, ticket: Ticket) -> Vec<Key> {
        self.window.keys_where(|entry| {
            entry.is_sent() && entry.stamp.is_some_and(|stamp| stamp.ticket < ticket)
        })
    }
}
