//! The connection to the broker: when to make it, and the messages that await their PUBACK.

use std::{collections::VecDeque, time::Duration};

use super::{
    interface::{Outcome, Ticket},
    pace::Stamp,
    window::Key,
};
use crate::backoff::Backoff;

const MIN_RECONNECT_DELAY: Duration = Duration::from_millis(500);
const MAX_RECONNECT_DELAY: Duration = Duration::from_secs(30);
/// The limit on messages in flight starts at one, so that a poor link makes progress.
const MAX_IN_FLIGHT: usize = 500;
/// How long the broker may be silent about all that is in flight. It doubles with each timeout in
/// a row, and for good once a PUBACK has come after it.
const PUBACK_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_PUBACK_TIMEOUT: Duration = Duration::from_secs(60);
const TIMEOUTS_UNTIL_DISCONNECT: u32 = 2;

pub struct Flight {
    pub stamp: Stamp,
    pub content: Content,
}

pub enum Content {
    Status,
    Reading(Key),
    Batch(Vec<Key>),
}

impl Content {
    pub fn keys(&self) -> &[Key] {
        match self {
            Self::Status => &[],
            Self::Reading(key) => std::slice::from_ref(key),
            Self::Batch(keys) => keys,
        }
    }
}

enum State {
    Down { connect_at: Duration },
    Connecting,
    Up { since: Duration },
}

pub struct Link {
    state: State,
    backoff: Backoff,
    /// In the order of their tickets.
    flights: VecDeque<Flight>,
    max_flights: usize,
    /// The newest ticket that has timed out.
    expired: Ticket,
    silent_since: Duration,
    timeout: Duration,
    timeouts_in_a_row: u32,
}

impl Link {
    pub fn new() -> Self {
        Self {
            state: State::Down { connect_at: Duration::ZERO },
            backoff: Backoff::new(MIN_RECONNECT_DELAY, MAX_RECONNECT_DELAY),
            flights: VecDeque::new(),
            max_flights: 1,
            expired: 0,
            silent_since: Duration::ZERO,
            timeout: PUBACK_TIMEOUT,
            timeouts_in_a_row: 0,
        }
    }

    pub fn is_up(&self) -> bool {
        matches!(self.state, State::Up { .. })
    }

    /// Returns true, once, when it is time to connect.
    pub fn start_connecting(&mut self, now: Duration) -> bool {
        let is_due = matches!(self.state, State::Down { connect_at } if connect_at <= now);
        if is_due {
            self.state = State::Connecting;
        }
        is_due
    }

    pub fn connected(&mut self, now: Duration) {
        self.state = State::Up { since: now };
        (self.max_flights, self.timeouts_in_a_row) = (1, 0);
    }

    /// Returns what was in flight.
    pub fn disconnected(&mut self, now: Duration) -> VecDeque<Flight> {
        if matches!(self.state, State::Up { since } if now >= since + MAX_RECONNECT_DELAY) {
            self.backoff.reset();
        }
        self.state = State::Down { connect_at: now + self.backoff.next() };
        std::mem::take(&mut self.flights)
    }

    /// Returns how many more messages of readings may be in flight.
    pub fn room(&self) -> usize {
        self.max_flights.saturating_sub(self.flights.len())
    }

    pub fn is_idle(&self) -> bool {
        self.flights.is_empty()
    }

    pub fn restart_slowly(&mut self) {
        self.max_flights = 1;
    }

    pub fn send(&mut self, now: Duration, flight: Flight) {
        if self.flights.is_empty() {
            self.silent_since = now;
        }
        self.flights.push_back(flight);
    }

    /// Returns the message, and the earlier ones that the broker has passed over. A broker answers
    /// in order, so it has dropped those.
    pub fn answered(
        &mut self,
        now: Duration,
        ticket: Ticket,
        outcome: Outcome,
    ) -> Option<(Flight, Vec<Flight>)> {
        let index = self.flights.binary_search_by_key(&ticket, |flight| flight.stamp.ticket);
        if outcome == Outcome::TooLarge {
            return Some((self.flights.remove(index.ok()?)?, Vec::new()));
        }
        (self.silent_since, self.timeouts_in_a_row) = (now, 0);
        if ticket == self.expired {
            self.timeout = MAX_PUBACK_TIMEOUT.min(2 * self.timeout);
        }
        let dropped = self.flights.drain(..index.ok()?).collect();
        let flight = self.flights.pop_front()?;
        if !matches!(flight.content, Content::Status) {
            self.max_flights = MAX_IN_FLIGHT.min(self.max_flights + 1);
            // A connection that carries readings is worth making again at once, however short.
            if outcome == Outcome::Accepted {
                self.backoff.reset();
            }
        }
        Some((flight, dropped))
    }

    /// Gives up on all that is in flight, if the broker has been silent for too long.
    pub fn expire(&mut self, now: Duration) -> VecDeque<Flight> {
        let Some(newest) = self.flights.back().filter(|_| now >= self.deadline()) else {
            return VecDeque::new();
        };
        self.expired = newest.stamp.ticket;
        self.timeouts_in_a_row += 1;
        self.restart_slowly();
        std::mem::take(&mut self.flights)
    }

    pub fn is_dead(&self) -> bool {
        self.timeouts_in_a_row >= TIMEOUTS_UNTIL_DISCONNECT
    }

    pub fn wake_at(&self) -> Option<Duration> {
        match self.state {
            State::Down { connect_at } => Some(connect_at),
            _ => self.flights.front().map(|_| self.deadline()),
        }
    }

    fn deadline(&self) -> Duration {
        self.silent_since + MAX_PUBACK_TIMEOUT.min(self.timeout * (1 << self.timeouts_in_a_row))
    }
}
