//! What a gateway knows about the content of the collector's database.

use pqiot_protocol::Mark;

use crate::Position;

const MAX_CHECKPOINTS: usize = 64;
/// The fewest readings between two checkpoints of one run. After a restore, about this many are
/// sent that the database has already.
const SPACING: Position = 100;

/// At `mark`, the database held every reading up to `position` whole, except those set aside.
/// That stays true of every database whose history includes the mark.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Checkpoint {
    pub mark: Mark,
    pub position: Position,
}

/// Oldest first. They are dense near the newest, and sparse in the past.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Checkpoints(pub Vec<Checkpoint>);

impl Checkpoints {
    /// Returns the position up to which the database of `run`, with that history, is complete.
    /// The second value is true if it also has all else that was last confirmed, such as benchmarks.
    pub(crate) fn held_by(&self, run: u32, history: &[Mark]) -> (Position, bool) {
        let is_included = |Checkpoint { mark, .. }: &&Checkpoint| {
            mark.run == run
                || history.iter().any(|last| last.run == mark.run && last.commits >= mark.commits)
        };
        let position = self.0.iter().filter(is_included).map(|known| known.position).max();
        (position.unwrap_or(0), self.0.last().filter(is_included).is_some())
    }

    pub(crate) fn record(&mut self, new: Checkpoint) {
        // A run that has stored nothing is in no history.
        if new.mark.commits == 0 || self.0.last() == Some(&new) {
            return;
        }
        if let [.., before, last] = self.0[..] {
            if last.mark.run == new.mark.run && last.position - before.position < SPACING {
                self.0.pop();
            }
        }
        self.0.push(new);
        if self.0.len() > MAX_CHECKPOINTS {
            self.remove_least_useful(new.position);
        }
    }

    /// Takes back every claim about `position`, since a reading that was set aside there has only
    /// now been delivered.
    pub(crate) fn retract(&mut self, position: Position) {
        for known in &mut self.0 {
            known.position = known.position.min(position - 1);
        }
    }

    /// Removes the checkpoint that leaves the smallest gap for its distance from the `newest`.
    fn remove_least_useful(&mut self, newest: Position) {
        let cost = |index: &usize| {
            let [before, after] = [index - 1, index + 1].map(|index| self.0[index].position);
            before.abs_diff(after) as f64 / (newest.abs_diff(after) + 1) as f64
        };
        let least = (1..self.0.len() - 1).min_by(|a, b| cost(a).total_cmp(&cost(b)));
        self.0.remove(least.unwrap_or(0));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_restore_of_any_age_costs_little_more_than_what_it_lost() {
        const NEWEST: u32 = 1_000_000;
        let mut checkpoints = Checkpoints::default();
        for commits in (10..=NEWEST).step_by(10) {
            checkpoints
                .record(Checkpoint { mark: Mark { run: 1, commits }, position: commits.into() });
        }
        assert_eq!(checkpoints.0.len(), MAX_CHECKPOINTS);
        for lost in [0, 10, 1000, 30_000, 400_000] {
            let backup = Mark { run: 1, commits: NEWEST - lost };
            let (held, is_intact) = checkpoints.held_by(2, &[backup]);
            let needless = Position::from(backup.commits) - held;
            assert!((0..=SPACING + Position::from(lost) / 2).contains(&needless), "{lost} {held}");
            assert_eq!(is_intact, lost == 0);
        }
        assert_eq!(checkpoints.held_by(2, &[]), (0, false));
    }
}
