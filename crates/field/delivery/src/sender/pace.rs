//! Finds a broker's limit on messages a second, and stays just below it.
//!
//! MQTT has no way to announce such a limit. A broker that has one drops or refuses what exceeds it,
//! or closes the connection. As in TCP's CUBIC, the rate then falls a little, creeps back to where
//! the loss happened, and grows quickly once it is past that.

use std::{collections::VecDeque, time::Duration};

use super::interface::Ticket;

const SECOND: Duration = Duration::from_secs(1);
const BUCKET: Duration = Duration::from_millis(20);
/// A loss below this rate has another cause.
const MIN_RATE: f64 = 5.0;
const UNLIMITED_RATE: f64 = 1e6;
/// The share of the limit at which sending resumes, and the seconds until it is reached again.
const RESUME_SHARE: f64 = 0.9;
const RECOVERY_S: f64 = 10.0;
const DOUBLING_S: f64 = 2.0;
/// Another loss this soon shows that the limit was overestimated, and cuts it to this share.
const EARLY_LOSS: Duration = Duration::from_secs(4);
const EARLY_LOSS_SHARE: f64 = 0.75;
/// The most unused time that a burst may make up for.
const MAX_BURST: Duration = Duration::from_millis(50);

/// A message, and how many were sent in the second up to it.
#[derive(Debug, Clone, Copy)]
pub struct Stamp {
    pub ticket: Ticket,
    rate: u32,
}

#[derive(Default)]
pub struct Pace {
    /// The messages of the last second, counted in buckets.
    recent: VecDeque<(Duration, u32)>,
    newest: Ticket,
    /// The newest ticket when the last connection ended.
    before_connection: Ticket,
    limit: Option<Limit>,
    next_at: Duration,
    /// The messages of this connection, and of the last one if its end made the sender slow down.
    carried: u64,
    carried_before: Option<u64>,
}

struct Limit {
    rate: f64,
    since: Duration,
    /// Losses up to this ticket belong to the overload that set this limit.
    newest: Ticket,
}

impl Pace {
    /// Returns the next message's stamp.
    pub fn stamp(&mut self, now: Duration) -> Stamp {
        while self.recent.front().is_some_and(|&(began, _)| began + SECOND <= now) {
            self.recent.pop_front();
        }
        match self.recent.back_mut() {
            Some((began, count)) if now < *began + BUCKET => *count += 1,
            _ => self.recent.push_back((now, 1)),
        }
        if let Some(rate) = self.rate(now) {
            self.next_at = self.next_at.max(now.saturating_sub(MAX_BURST)) + SECOND.div_f64(rate);
        }
        self.carried += 1;
        self.newest += 1;
        Stamp { ticket: self.newest, rate: self.recent.iter().map(|&(_, count)| count).sum() }
    }

    /// Returns how many messages may be sent now.
    pub fn allowance(&self, now: Duration) -> usize {
        match (self.rate(now), now.checked_sub(self.next_at)) {
            (_, None) => 0,
            (None, _) => usize::MAX,
            (Some(rate), Some(unused)) => 1 + (unused.min(MAX_BURST).as_secs_f64() * rate) as usize,
        }
    }

    pub fn newest(&self) -> Ticket {
        self.newest
    }

    pub fn next_at(&self) -> Duration {
        self.next_at
    }

    /// Takes the loss of a message as a sign of a limit. Returns true if it may be one.
    pub fn slow_down(&mut self, now: Duration, lost: Stamp) -> bool {
        let rate = match &self.limit {
            Some(limit) if lost.ticket <= limit.newest => return false,
            _ if f64::from(lost.rate) < MIN_RATE => return false,
            Some(limit) if now < limit.since + EARLY_LOSS => limit.rate * EARLY_LOSS_SHARE,
            _ => lost.rate.into(),
        };
        self.limit = Some(Limit { rate: rate.max(MIN_RATE), since: now, newest: self.newest });
        true
    }

    /// `unanswered` is the oldest message that was in flight.
    pub fn connection_lost(&mut self, now: Duration, unanswered: Option<Stamp>) {
        let carried = std::mem::take(&mut self.carried);
        // If a slower connection carried less, it is the link that fails, and speed is what helps.
        if self.carried_before.take().is_some_and(|before| carried < before) {
            self.limit = None;
        } else if unanswered.is_some_and(|lost| self.slow_down(now, lost)) {
            self.carried_before = Some(carried);
        }
        self.before_connection = self.newest;
    }

    pub fn is_of_this_connection(&self, stamp: &Stamp) -> bool {
        stamp.ticket > self.before_connection
    }

    fn rate(&self, now: Duration) -> Option<f64> {
        let limit = self.limit.as_ref()?;
        let seconds = (now - limit.since).as_secs_f64();
        let share = match seconds - RECOVERY_S {
            ..0.0 => RESUME_SHARE + (1.0 - RESUME_SHARE) * seconds / RECOVERY_S,
            beyond => (beyond / DOUBLING_S).exp2(),
        };
        Some(limit.rate * share).filter(|&rate| rate < UNLIMITED_RATE)
    }
}
