//! Schedules the passes in which the readings that are set aside are tried again.

use std::{collections::BTreeMap, time::Duration};

use crate::backoff::Backoff;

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
    failures: BTreeMap<String, u32>,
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
    }

    pub fn failed(&mut self, node: &str) {
        self.step = MIN_STEP;
        *self.failures.entry(node.to_owned()).or_default() += 1;
    }

    pub fn skips(&self, node: &str) -> bool {
        self.failures.get(node).is_some_and(|&count| count >= FAILURES_UNTIL_NODE_IS_SKIPPED)
    }

    pub fn end_pass(&mut self, now: Duration) {
        self.failures.clear();
        self.step = MIN_STEP;
        self.pass_at = match std::mem::take(&mut self.has_found_any) {
            true => Some(now + self.backoff.next()),
            false => {
                self.backoff.reset();
                None
            }
        };
    }
}
