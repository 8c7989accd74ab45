//! The readings that have been taken from the queue, and are not yet delivered or set aside.

use std::{collections::BTreeMap, ops::RangeInclusive, time::Duration};

use pqiot_protocol::{Compact, Id, Reading};

use super::pace::Stamp;
use crate::Position;

/// Each lane walks through the queue by itself. They are in order of priority.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    /// The readings that wait.
    Main,
    /// One of each other node, from beyond a main lane that is full of refused readings. If the
    /// broker takes one, it does not refuse all, and those can be set aside. This lane settles nothing.
    Lookahead,
    /// Those that were released, and that the collector's database lacks.
    Backfill,
    /// Those that are set aside.
    Retry,
}

impl Lane {
    pub const ALL: [Self; 4] = [Self::Main, Self::Lookahead, Self::Backfill, Self::Retry];

    /// The most entries. Two full batches keep both the gateway and the collector busy.
    fn capacity(self) -> usize {
        match self {
            Self::Main | Self::Backfill => 1000,
            Self::Lookahead => 254,
            Self::Retry => 500,
        }
    }

    fn keys(self) -> RangeInclusive<Key> {
        (self, Position::MIN)..=(self, Position::MAX)
    }
}

pub type Key = (Lane, Position);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum State {
    Unsent,
    /// It awaits its PUBACK.
    InFlight,
    /// It has awaited the collector's ack since then.
    Accepted(Duration),
    /// The broker has refused it, or others of its node. It awaits the next round of retries.
    Refused,
}

pub struct Entry {
    pub id: Id,
    pub node: String,
    /// False if a collector of release 0.1.0 would never confirm it.
    pub suits_any_collector: bool,
    pub state: State,
    /// The message that last carried it.
    pub stamp: Option<Stamp>,
    pub is_resent: bool,
    pub is_published: bool,
    /// The message in which the broker first refused it, and how it last did.
    pub refusal: Option<(Stamp, &'static str)>,
    pub refusals: u32,
    /// How often the connection ended when it was the next to be answered.
    pub disconnects: u32,
    /// How often the collector confirmed a later reading in its stead.
    pub omissions: u32,
}

impl Entry {
    pub fn new(reading: &Reading) -> Self {
        Self {
            id: reading.id,
            node: reading.node.clone(),
            suits_any_collector: Compact::has_all_required(&reading.values),
            state: State::Unsent,
            stamp: None,
            is_resent: false,
            is_published: false,
            refusal: None,
            refusals: 0,
            disconnects: 0,
            omissions: 0,
        }
    }

    pub fn is_sent(&self) -> bool {
        matches!(self.state, State::InFlight | State::Accepted(_))
    }
}

#[derive(Default)]
pub struct Window {
    pub entries: BTreeMap<Key, Entry>,
    /// The last position that each lane has taken.
    cursors: [Position; 4],
}

impl Window {
    pub fn cursor(&self, lane: Lane) -> Position {
        self.cursors[lane as usize]
    }

    pub fn advance(&mut self, lane: Lane, position: Position) {
        self.cursors[lane as usize] = self.cursor(lane).max(position);
    }

    /// Empties the lane, and has it go on after `position`.
    pub fn restart(&mut self, lane: Lane, position: Position) {
        self.entries.retain(|key, _| key.0 != lane);
        self.cursors[lane as usize] = position;
    }

    pub fn lane(&self, lane: Lane) -> impl Iterator<Item = (Position, &Entry)> {
        self.entries.range(lane.keys()).map(|(key, entry)| (key.1, entry))
    }

    pub fn room(&self, lane: Lane) -> usize {
        lane.capacity().saturating_sub(self.lane(lane).count())
    }

    pub fn is_full_of_refused(&self, lane: Lane) -> bool {
        self.lane(lane).all(|(_, entry)| entry.state == State::Refused) && self.room(lane) == 0
    }

    /// Returns the position up to which the lane has dealt with every reading.
    pub fn settled(&self, lane: Lane) -> Position {
        self.passed(lane, |_| false)
    }

    /// Returns the position up to which each of the lane's readings is settled, or satisfies `test`.
    pub fn passed(&self, lane: Lane, test: impl Fn(&Entry) -> bool) -> Position {
        let first = self.lane(lane).find(|(_, entry)| !test(entry));
        first.map_or(self.cursor(lane), |(position, _)| position - 1)
    }

    pub fn keys_where(&self, test: impl Fn(&Entry) -> bool) -> Vec<Key> {
        self.entries.iter().filter(|(_, entry)| test(entry)).map(|(key, _)| *key).collect()
    }

    /// Returns since when the oldest reading has awaited the collector's ack.
    pub fn awaits_ack_since(&self) -> Option<Duration> {
        let since = self.entries.values().filter_map(|entry| match entry.state {
            State::Accepted(since) => Some(since),
            _ => None,
        });
        since.min()
    }
}
