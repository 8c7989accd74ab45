//! The ids that a subscriber has received, to tell repeats and gaps in bounded memory.

use std::collections::{HashMap, HashSet, VecDeque};

use pqiot_protocol::Id;

/// A gateway repeats its last batch, or all that waited for its collector.
const MAX_RECENT_IDS: usize = 100_000;
const MAX_SEQUENCES: usize = 10_000;

#[derive(Default)]
pub struct ReceivedIds {
    recent: HashSet<Id>,
    order: VecDeque<Id>,
    /// By a node's key and epoch.
    sequences: HashMap<(u64, u32), Sequence>,
}

struct Sequence {
    lowest: u32,
    highest: u32,
    count: u64,
}

impl ReceivedIds {
    /// Records `id`, and returns false if it is a repeat.
    pub fn is_new(&mut self, id: Id) -> bool {
        if !self.recent.insert(id) {
            return false;
        }
        self.order.push_back(id);
        for oldest in self.order.drain(..self.order.len().saturating_sub(MAX_RECENT_IDS)) {
            self.recent.remove(&oldest);
        }
        let key = (id.key_id, id.epoch);
        if self.sequences.len() < MAX_SEQUENCES || self.sequences.contains_key(&key) {
            let first = Sequence { lowest: id.sequence, highest: id.sequence, count: 0 };
            let sequence = self.sequences.entry(key).or_insert(first);
            sequence.lowest = sequence.lowest.min(id.sequence);
            sequence.highest = sequence.highest.max(id.sequence);
            sequence.count += 1;
        }
        true
    }

    /// Returns how many readings are known to be missing between those that have come.
    pub fn missing(&self) -> u64 {
        let missing = |&Sequence { lowest, highest, count }| {
            (u64::from(highest - lowest) + 1).saturating_sub(count)
        };
        self.sequences.values().map(missing).sum()
    }
}
