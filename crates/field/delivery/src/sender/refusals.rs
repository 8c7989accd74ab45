//! Tells a reading that the broker will never take from a broker that takes nothing for now.
//!
//! A refusal may be a quota, an access rule for all topics or for one node's, or something about
//! that one reading. So a refused reading is sent again in rounds, and is set aside only if the
//! broker keeps refusing it while it accepts others.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::{
    interface::Ticket,
    pace::Stamp,
    window::{Entry, Key, State, Window},
};
use crate::backoff::Backoff;

pub const BY_PUBACK: &str = "the broker refuses it; check its access rules";
pub const BY_SIZE: &str = "it is larger than the broker's largest packet";
pub const BY_DISCONNECT: &str = "the broker closes the connection at it; check its access rules";

const MIN_ROUND_DELAY: Duration = Duration::from_secs(1);
const MAX_ROUND_DELAY: Duration = Duration::from_secs(60);
const REFUSALS_UNTIL_SET_ASIDE: u32 = 3;
/// After this many of a node's readings, its next ones wait for a round without being tried.
const REFUSED_UNTIL_NODE_WAITS: usize = 2;

pub struct Refusals {
    round_at: Option<Duration>,
    backoff: Backoff,
    /// True if the broker has accepted a reading, or one was set aside, since the last round.
    round_has_all: bool,
    /// The oldest reading of a round that does not have all.
    leader: Option<Key>,
    newest_accepted: Option<Ticket>,
    /// The nodes whose last reading was set aside. Their next one needs no rounds.
    denied: BTreeSet<String>,
}

impl Refusals {
    pub fn new() -> Self {
        Self {
            round_at: None,
            backoff: Backoff::new(MIN_ROUND_DELAY, MAX_ROUND_DELAY),
            round_has_all: false,
            leader: None,
            newest_accepted: None,
            denied: BTreeSet::new(),
        }
    }

    pub fn accepted(&mut self, now: Duration, key: Key, stamp: Stamp, entry: &Entry) {
        self.newest_accepted = Some(stamp.ticket);
        self.denied.remove(&entry.node);
        self.hasten_round(now);
        // The rest follow at once, so that the round's later readings do not overtake them.
        if self.leader.take() == Some(key) {
            self.round_at = Some(now);
        }
    }

    fn hasten_round(&mut self, now: Duration) {
        self.round_has_all = true;
        self.backoff.reset();
        self.round_at = self.round_at.map(|round_at| round_at.min(now + MIN_ROUND_DELAY));
    }

    /// Returns true if the reading is to be set aside. Otherwise it awaits the next round.
    pub fn refused(
        &mut self,
        now: Duration,
        stamp: Stamp,
        entry: &mut Entry,
        how: &'static str,
    ) -> bool {
        let first = entry.refusal.map_or(stamp, |(first, _)| first);
        entry.refusal = Some((first, how));
        entry.refusals += 1;
        let is_singled_out = match self.newest_accepted {
            None => false,
            Some(_) if how == BY_SIZE || self.denied.contains(&entry.node) => true,
            Some(accepted) => accepted > first.ticket && entry.refusals >= REFUSALS_UNTIL_SET_ASIDE,
        };
        if is_singled_out {
            self.denied.insert(entry.node.clone());
            self.hasten_round(now);
        } else {
            self.defer(now, entry);
        }
        is_singled_out
    }

    pub fn defer(&mut self, now: Duration, entry: &mut Entry) {
        entry.state = State::Refused;
        self.round_at.get_or_insert_with(|| now + self.backoff.next());
    }

    /// Returns the nodes whose new readings are to be deferred.
    pub fn waiting_nodes(&self, window: &Window) -> BTreeSet<String> {
        let mut counts = BTreeMap::<&str, usize>::new();
        for entry in window.entries.values().filter(|entry| entry.refusal.is_some()) {
            *counts.entry(&entry.node).or_default() += 1;
        }
        counts.retain(|_, count| *count >= REFUSED_UNTIL_NODE_WAITS);
        counts.into_keys().map(str::to_owned).collect()
    }

    /// Marks readings to be sent again, if a round is due. Returns true if it was.
    ///
    /// While the broker accepts nothing, a round has only the oldest, and of each node the one that
    /// has been tried least. The oldest's own node waits a few rounds, since that may change its order.
    pub fn start_round(&mut self, now: Duration, window: &mut Window) -> bool {
        if self.round_at.take_if(|round_at| *round_at <= now).is_none() {
            return false;
        }
        let mut chosen = window.keys_where(|entry| entry.state == State::Refused);
        let refused = chosen.len();
        self.leader = chosen.first().copied().filter(|_| !self.round_has_all);
        self.round_has_all = false;
        if let Some(oldest) = self.leader.map(|key| &window.entries[&key]) {
            let mut least_tried = BTreeMap::<&str, (u32, Key)>::new();
            for key in &chosen {
                let Entry { node, refusals, .. } = &window.entries[key];
                let least = least_tried.entry(node).or_insert((*refusals, *key));
                *least = (*refusals, *key).min(*least);
            }
            if oldest.refusals < REFUSALS_UNTIL_SET_ASIDE {
                least_tried.remove(&*oldest.node);
            }
            chosen.truncate(1);
            chosen.extend(least_tried.into_values().map(|(_, key)| key));
            chosen.sort();
            chosen.dedup();
        }
        if chosen.len() < refused {
            self.round_at = Some(now + self.backoff.next());
        }
        for key in &chosen {
            window.entries.entry(*key).and_modify(|entry| entry.state = State::Unsent);
        }
        !chosen.is_empty()
    }

    pub fn wake_at(&self) -> Option<Duration> {
        self.round_at
    }
}
