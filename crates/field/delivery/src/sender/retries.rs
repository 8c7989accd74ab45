//! Schedules the passes in which the readings that are set aside are tried again.

use std::{collections::BTreeMap, time::Duration};

use crate::{backoff::Backoff, Position};

const MIN_PASS_DELAY: Duration = Duration::from_secs(15);
const MAX_PASS_DELAY: Duration = Duration::from_secs(3600);
/// A pass skips the rest of a node's readings after this many failures, since there may be months of them.
const FAILURES_UNTIL_NODE_IS_SKIPPED: u32 = 4;

/// How many readings are tried at once, until some have got through.
const MIN_STEP: usize = 8;

pub struct Retries {
    /// None while nothing is known to be set aside.
    pass_at: Option<Duration>,
    backoff: Backoff,
    step: usize,
    has_found_any: bool,
    /// How many of each node's readings have failed in this pass, and the last of them.
    failures: BTreeMap<String, (u32, Position)>,
    /// Where the last pass gave up on a node. This one goes on from there, so that readings which
    /// always fail hide no later ones.
    resume_after: BTreeMap<String, Position>,
    /// False in a pass that followed the last at once, until it recovers a reading.
    may_repeat: bool,
}

impl Retries {
    /// The first pass is at once, since a restart often follows a repair.
    pub fn new() -> Self {
        Self {
            pass_at: Some(Duration::ZERO),
            backoff: Backoff::new(MIN_PASS_DELAY, MAX_PASS_DELAY),
            step: MIN_STEP,
            has_found_any: false,
            failures: BTreeMap::new(),
            resume_after: BTreeMap::new(),
            may_repeat: true,
        }
    }

    pub fn pass_at(&self) -> Option<Duration> {
        self.pass_at
    }

    pub fn set_aside(&mut self, now: Duration) {
        self.has_found_any = true;
        self.pass_at.get_or_insert_with(|| now + self.backoff.next());
    }

    pub fn step(&self) -> usize {
        self.step
    }

    pub fn recovered(&mut self) {
        self.step += 1;
        self.may_repeat = true;
    }

    pub fn failed(&mut self, node: &str, position: Position) {
        self.step = MIN_STEP;
        let (count, last) = self.failures.entry(node.to_owned()).or_default();
        (*count, *last) = (*count + 1, position.max(*last));
    }

    pub fn skips(&self, node: &str, position: Position) -> bool {
        self.failures.get(node).is_some_and(|&(count, _)| count >= FAILURES_UNTIL_NODE_IS_SKIPPED)
            || self.resume_after.get(node).is_some_and(|&last| position <= last)
    }

    pub fn end_pass(&mut self, now: Duration) {
        let skipped = std::mem::take(&mut self.failures).into_iter();
        let skipped = skipped.filter(|(_, (count, _))| *count >= FAILURES_UNTIL_NODE_IS_SKIPPED);
        let resumed = std::mem::replace(
            &mut self.resume_after,
            skipped.map(|(node, (_, last))| (node, last)).collect(),
        );
        // A node whose end has been reached starts from its beginning without a wait.
        let repeats =
            self.may_repeat && resumed.keys().any(|node| !self.resume_after.contains_key(node));
        (self.may_repeat, self.step) = (!repeats, MIN_STEP);
        self.pass_at = match std::mem::take(&mut self.has_found_any) {
            true if repeats => Some(now),
            true => Some(now + self.backoff.next()),
            false => {
                self.backoff.reset();
                None
            }
        };
    }
}
