//! What a collector's database records of its own past, for one gateway.
//!
//! It is stored in the same transaction as that gateway's readings. So a database that is lost or
//! restored has lost the same part of its history, and the gateway's `Checkpoints` show which.

use pqiot_protocol::Mark;

/// A gateway that knows none of these runs sends all that it holds.
const MAX_RUNS: usize = 32;

/// The last mark of each run that stored something, oldest first.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct History(pub Vec<Mark>);

impl History {
    /// Records a transaction of `run` that confirms anything to the gateway.
    pub fn record_commit(&mut self, run: u32) {
        let Mark { commits, .. } = self.mark(run);
        self.0.retain(|mark| mark.run != run);
        self.0.push(Mark { run, commits: commits.saturating_add(1) });
        self.0.drain(..self.0.len().saturating_sub(MAX_RUNS));
    }

    pub(crate) fn mark(&self, run: u32) -> Mark {
        self.0.last().copied().filter(|mark| mark.run == run).unwrap_or(Mark { run, commits: 0 })
    }
}
