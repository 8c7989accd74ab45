//! Remembers since when each problem has lasted.

use std::{collections::BTreeMap, time::Instant};

use pqiot_os::time::rfc3339;

use crate::{code::Code, problem::Problem};

#[derive(Clone, Default, PartialEq)]
pub struct Tracker(BTreeMap<(Code, Option<String>), Onset>);

#[derive(Clone, PartialEq)]
struct Onset {
    noticed: Instant,
    /// It is fixed when a clock is first known, so that it does not drift.
    unix_seconds: Option<i64>,
}

impl Tracker {
    /// Sorts the present problems, and dates those that have no date. `now` is None while the clock is unset.
    pub fn date(&mut self, mut problems: Vec<Problem>, now: Option<i64>) -> Vec<Problem> {
        let mut earlier = std::mem::take(&mut self.0);
        for problem in problems.iter_mut().filter(|problem| problem.since.is_none()) {
            let onset =
                self.0.entry((problem.code, problem.node.clone())).or_insert_with_key(|key| {
                    earlier
                        .remove(key)
                        .unwrap_or(Onset { noticed: Instant::now(), unix_seconds: None })
                });
            let elapsed = onset.noticed.elapsed().as_secs() as i64;
            onset.unix_seconds = onset.unix_seconds.or(now.map(|now| now - elapsed));
            problem.since = onset.unix_seconds.map(rfc3339);
        }
        problems.sort();
        problems
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_problem_keeps_its_date_while_it_lasts_and_gets_one_once_the_clock_is_set() {
        let mut tracker = Tracker::default();
        let mut since = |message: Option<&str>, now| {
            let problems = message.map(|message| Problem::new(Code::BridgeMissing, message));
            tracker.date(Vec::from_iter(problems), now).pop().and_then(|problem| problem.since)
        };
        assert_eq!(since(Some("gone"), None), None);
        let first = since(Some("gone"), Some(86_400 + 1800)).unwrap();
        assert!(first.starts_with("1970-01-02T00:"));
        assert_eq!(since(Some("still gone"), Some(900_000)), Some(first));
        since(None, Some(900_000));
        assert!(since(Some("gone"), Some(900_000)).unwrap().starts_with("1970-01-11"));
    }
}
