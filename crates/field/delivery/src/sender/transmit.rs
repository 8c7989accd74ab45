//! Chooses the readings to load from the queue, and publishes them.

use std::{collections::BTreeSet, time::Duration};

use pqiot_protocol::{Batch, Pack, Reading};

use super::{
    collector::Presence,
    interface::{Action, Loaded, Outgoing, Selection, Ticket},
    link::{Content, Flight},
    state::Sender,
    window::{Entry, Key, Lane, State},
};
use crate::Position;

const LOOKAHEAD_STEP: usize = 500;

impl Sender {
    /// Returns true if the lane's readings go in batches.
    pub(super) fn is_batched(&self, lane: Lane) -> bool {
        let wants_batches = match lane {
            Lane::Main => self.batching.interval.is_some(),
            Lane::Backfill => true,
            Lane::Lookahead | Lane::Retry => false,
        };
        wants_batches && self.collector.takes_batches && !self.batching.is_paused()
    }

    fn is_open(&self, lane: Lane) -> bool {
        let is_wanted = match self.collector.presence {
            Presence::Online | Presence::NotExpected => true,
            Presence::Offline => {
                matches!(lane, Lane::Main | Lane::Lookahead) && self.serves_subscribers_only
            }
            Presence::Probing(_) => false,
        };
        is_wanted && !self.is_stopping && self.link.room() > 0
    }

    /// Returns when the lane may take more from the queue, if it has more and has room for it.
    fn takes_more_at(&self, lane: Lane) -> Option<Duration> {
        let due_at = match lane {
            Lane::Main if !self.queue_may_have_more => None,
            Lane::Main if self.is_batched(lane) => Some(self.batching.due_at),
            Lane::Main => Some(Duration::ZERO),
            Lane::Lookahead => (self.lookahead_may_find_more
                && self.window.is_full_of_refused(Lane::Main))
            .then_some(Duration::ZERO),
            Lane::Backfill => (self.window.cursor(lane) < self.ledger.backfill_through()?)
                .then_some(Duration::ZERO),
            Lane::Retry => self.retries.pass_at(),
        };
        // A batch waits for room, so that it is full. A pass ends only when its lane is empty.
        let needed = if self.is_batched(lane) { self.batching.size() } else { 1 };
        due_at.filter(|_| match lane {
            Lane::Retry => self.window.lane(lane).next().is_none(),
            _ => self.window.room(lane) >= needed,
        })
    }

    fn unsent(&self, lane: Lane) -> impl Iterator<Item = Position> + '_ {
        let unsent = self.window.lane(lane).filter(|(_, entry)| entry.state == State::Unsent);
        unsent.map(|(position, _)| position)
    }

    /// Returns when there is next something to load, unless an event comes first.
    pub(super) fn load_at(&self) -> Option<Duration> {
        let due = Lane::ALL.into_iter().filter(|&lane| self.is_open(lane)).filter_map(|lane| {
            self.unsent(lane).next().map(|_| Duration::ZERO).or_else(|| self.takes_more_at(lane))
        });
        Some(due.min()?.max(self.pace.next_at()))
    }

    pub(super) fn choose_load(&self, now: Duration) -> Option<(Lane, Selection)> {
        let messages = self.link.room().min(self.pace.allowance(now));
        Lane::ALL.into_iter().filter(|&lane| messages > 0 && self.is_open(lane)).find_map(|lane| {
            let limit = if self.is_batched(lane) { self.batching.size() } else { messages };
            let unsent = Vec::from_iter(self.unsent(lane).take(limit));
            if !unsent.is_empty() {
                return Some((lane, Selection::Positions(unsent)));
            }
            self.takes_more_at(lane).filter(|&due_at| due_at <= now)?;
            let (after, limit) = (self.window.cursor(lane), limit.min(self.window.room(lane)));
            Some((
                lane,
                match lane {
                    Lane::Main => Selection::Range { after, through: Position::MAX, limit },
                    Lane::Lookahead => {
                        Selection::Range { after, through: Position::MAX, limit: LOOKAHEAD_STEP }
                    }
                    Lane::Backfill => {
                        Selection::Range { after, through: self.ledger.backfill_through()?, limit }
                    }
                    Lane::Retry => {
                        Selection::SetAside { after, limit: limit.min(self.retries.step()) }
                    }
                },
            ))
        })
    }

    pub(super) fn loaded(&mut self, now: Duration, rows: Vec<Loaded>) {
        let (lane, selection) = self.load.take().expect("rows come only when they are asked for");
        self.window.advance(lane, rows.last().map_or(0, |row| row.position));
        let is_full = matches!(selection, Selection::Range { limit, .. } if rows.len() >= limit);
        match (lane, &selection) {
            (Lane::Lookahead, Selection::Range { .. }) => {
                self.lookahead_may_find_more = is_full;
                return self.admit_other_nodes(rows);
            }
            (Lane::Main, Selection::Range { .. }) => {
                self.window.restart(Lane::Lookahead, self.window.cursor(lane));
                self.lookahead_may_find_more = true;
            }
            _ => {}
        }
        let follows_full_load = std::mem::replace(&mut self.last_load_was_full, is_full);
        let is_backlog = rows.len() + usize::from(follows_full_load) > 1
            || !(rows.is_empty() || matches!(selection, Selection::Range { .. }));
        let is_first = !rows.is_empty() && std::mem::take(&mut self.awaits_first_reading);
        self.had_backlog |= (is_backlog || is_first) && !self.is_batched(lane);
        match selection {
            Selection::Positions(positions) => {
                // A full queue drops its oldest readings, whether or not they are being sent.
                for position in positions {
                    if rows.binary_search_by_key(&position, |row| row.position).is_err() {
                        self.window.entries.remove(&(lane, position));
                    }
                }
            }
            Selection::Range { .. } if is_full => {}
            Selection::Range { through, .. } if lane == Lane::Backfill => {
                self.window.advance(lane, through)
            }
            Selection::Range { .. } => {
                self.queue_may_have_more = false;
                self.batching.caught_up(now);
            }
            Selection::SetAside { .. } if rows.is_empty() => {
                self.window.restart(lane, 0);
                self.retries.end_pass(now);
            }
            Selection::SetAside { .. } => self.retries.set_aside(now),
        }

        let readings = self.admit(now, lane, rows);
        if self.is_batched(lane) {
            return self.publish_batch(now, lane, readings);
        }
        for (key, reading) in readings {
            let ticket = self.launch(now, Content::Reading(key));
            let outgoing = Outgoing::Reading { reading, is_backfill: lane == Lane::Backfill };
            self.actions.push_back(Action::Publish(ticket, outgoing));
        }
    }

    /// Enters the rows into the window, and returns those that are to be published now.
    fn admit(&mut self, now: Duration, lane: Lane, rows: Vec<Loaded>) -> Vec<(Key, Reading)> {
        let waiting_nodes = self.refusals.waiting_nodes(&self.window);
        let mut readings = Vec::with_capacity(rows.len());
        for Loaded { position, reading } in rows {
            let key = (lane, position);
            match reading {
                Err(reason) => self.set_aside(now, key, &reason),
                Ok(reading) if self.window.entries.contains_key(&key) => {
                    readings.push((key, reading))
                }
                Ok(reading)
                    if lane == Lane::Retry && self.retries.skips(&reading.node, position) => {}
                Ok(reading) => {
                    let entry = self.window.entries.entry(key).or_insert(Entry::new(&reading));
                    match lane != Lane::Retry && waiting_nodes.contains(&reading.node) {
                        true => self.refusals.defer(now, entry),
                        false => readings.push((key, reading)),
                    }
                }
            }
        }
        readings
    }

    fn admit_other_nodes(&mut self, rows: Vec<Loaded>) {
        let entries = self.window.lane(Lane::Main).chain(self.window.lane(Lane::Lookahead));
        let mut nodes = BTreeSet::from_iter(entries.map(|(_, entry)| entry.node.clone()));
        let others = rows.into_iter().filter_map(|Loaded { position, reading }| {
            let reading = reading.ok().filter(|reading| nodes.insert(reading.node.clone()))?;
            Some(((Lane::Lookahead, position), Entry::new(&reading)))
        });
        let room = self.window.room(Lane::Lookahead);
        self.window.entries.extend(others.take(room));
    }

    fn publish_batch(&mut self, now: Duration, lane: Lane, readings: Vec<(Key, Reading)>) {
        if readings.is_empty() {
            return;
        }
        let (keys, packs) =
            readings.iter().map(|(key, reading)| (*key, Pack::from(reading))).unzip();
        let ticket = self.launch(now, Content::Batch(keys));
        let batch = Batch { id: self.id_of(ticket), republish: lane == Lane::Main, packs };
        self.actions.push_back(Action::Publish(ticket, Outgoing::Batch(batch)));
    }

    /// Records a message as in flight, and returns its ticket.
    pub(super) fn launch(&mut self, now: Duration, content: Content) -> Ticket {
        let stamp = self.pace.stamp(now);
        for key in content.keys() {
            let entry = self.window.entries.get_mut(key).expect("it was admitted");
            entry.is_resent = entry.stamp.replace(stamp).is_some();
            entry.state = State::InFlight;
        }
        self.link.send(now, Flight { stamp, content });
        stamp.ticket
    }
}
