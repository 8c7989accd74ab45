//! Decides which of the benchmark's progress reports are logged.

use std::time::Duration;

/// A console that stays silent for two minutes looks stuck, to a person and to the demo.
const INTERVAL: Duration = Duration::from_secs(20);
/// A run that lasts longer than this is an unattended one, and logs at `LONG_RUN_INTERVAL`.
const LONG_RUN: Duration = Duration::from_secs(20 * 60);
const LONG_RUN_INTERVAL: Duration = Duration::from_secs(90);

#[derive(Default)]
pub struct ProgressLog {
    /// The stage and the fifth of it that were last logged, and when.
    last: Option<((usize, u8), Duration)>,
}

impl ProgressLog {
    /// Returns true for each fifth of a stage, and in between at intervals. `elapsed` is the time
    /// since the run started.
    pub fn is_due(&mut self, stage: usize, percent: u8, elapsed: Duration) -> bool {
        let step = (stage, percent / 20);
        let interval = if elapsed < LONG_RUN { INTERVAL } else { LONG_RUN_INTERVAL };
        let is_due = self.last.is_none_or(|(last, at)| last != step || elapsed >= at + interval);
        if is_due {
            self.last = Some((step, elapsed));
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_fifth_of_a_stage_is_logged_at_once() {
        let mut log = ProgressLog::default();
        let logged = (0..=100).filter(|&percent| log.is_due(1, percent, Duration::ZERO));
        assert_eq!(Vec::from_iter(logged), [0, 20, 40, 60, 80, 100]);
        assert!(log.is_due(2, 100, Duration::ZERO));
    }

    #[test]
    fn a_slow_stage_is_logged_often_at_first_and_less_often_in_a_long_run() {
        let mut log = ProgressLog::default();
        let reports = (0..7200).step_by(5);
        let logged =
            Vec::from_iter(reports.filter(|&at| log.is_due(1, 0, Duration::from_secs(at))));
        assert_eq!(logged[..3], [0, 20, 40]);
        assert!(logged.windows(2).all(|pair| pair[1] - pair[0] < 120));
        assert_eq!(logged.iter().filter(|&&at| at >= 3600).count(), 40);
    }
}
