//! What has been delivered, and what of that the collector's present database holds.

use pqiot_protocol::Mark;

use super::interface::{Changes, Progress};
use crate::{checkpoints::Checkpoint, Position};

pub struct Ledger {
    pub progress: Progress,
    saved: Progress,
    set_aside: Vec<(Position, String)>,
    recovered: Vec<Position>,
    /// The highest position that any collector has confirmed. It can be beyond `done`.
    highest_confirmed: Position,
    /// The newest mark of the collector's run. None for a collector that sends no marks.
    mark: Option<Mark>,
    /// Set once that run's history is known: what is confirmed beyond here, that run has confirmed.
    verified_from: Option<Position>,
}

/// The readings in `after + 1..=through` are to be sent again.
pub struct Gap {
    pub after: Position,
    pub through: Position,
    /// False if the database lacks anything that was known to be in it, or is new to the gateway.
    pub is_same_database: bool,
}

impl Ledger {
    pub fn new(progress: Progress) -> Self {
        Self {
            saved: progress.clone(),
            set_aside: Vec::new(),
            recovered: Vec::new(),
            highest_confirmed: progress.done,
            mark: None,
            verified_from: None,
            progress,
        }
    }

    /// Notes an ack's mark. Returns true if it is of another run, whose history is not yet known.
    pub fn see(&mut self, mark: Option<Mark>) -> bool {
        match (&mut self.mark, mark) {
            (Some(known), Some(mark)) if known.run == mark.run => {
                known.commits = known.commits.max(mark.commits);
                false
            }
            (None, None) => false,
            _ => {
                (self.mark, self.verified_from) = (mark, None);
                true
            }
        }
    }

    pub fn verified_run(&self) -> Option<u32> {
        self.verified_from.and(self.mark).map(|mark| mark.run)
    }

    /// Compares the run's history with the checkpoints, unless that has been done.
    pub fn verify(&mut self, history: &[Mark]) -> Option<Gap> {
        let mark = self.mark.filter(|_| self.verified_from.is_none())?;
        let (held, is_same_database) = self.progress.checkpoints.held_by(mark.run, history);
        let through = self.highest_confirmed.max(self.progress.done);
        self.verified_from = Some(through);
        Some(Gap { after: held.min(through), through, is_same_database })
    }

    /// Returns the end of the backfill, while the run's history is known.
    pub fn backfill_through(&self) -> Option<Position> {
        self.verified_from
    }

    pub fn confirm(&mut self, position: Position) {
        self.highest_confirmed = self.highest_confirmed.max(position);
    }

    pub fn set_aside(&mut self, position: Position, reason: String) {
        self.set_aside.push((position, reason));
    }

    pub fn recover(&mut self, position: Position) {
        self.progress.checkpoints.retract(position);
        self.recovered.push(position);
    }

    /// Records a checkpoint, given how far the backfill has settled.
    pub fn checkpoint(&mut self, backfilled: Position) {
        if let (Some(mark), Some(through)) = (self.mark, self.verified_from) {
            let done = self.progress.done;
            let position = if backfilled < through { backfilled.min(done) } else { done };
            self.progress.checkpoints.record(Checkpoint { mark, position });
        }
    }

    /// Takes what is to be saved. `published` alone is worth a write only if `saves_published`.
    pub fn take_changes(&mut self, saves_published: bool) -> Option<Changes> {
        let (new, old) = (&self.progress, &self.saved);
        let is_unchanged = (new.done, &new.checkpoints) == (old.done, &old.checkpoints)
            && (!saves_published || new.published == old.published)
            && self.set_aside.is_empty()
            && self.recovered.is_empty();
        (!is_unchanged).then(|| {
            self.saved.clone_from(&self.progress);
            Changes {
                progress: self.progress.clone(),
                set_aside: std::mem::take(&mut self.set_aside),
                recovered: std::mem::take(&mut self.recovered),
            }
        })
    }
}
