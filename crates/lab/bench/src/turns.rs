//! Lets the workers take short turns, so that drift in temperature, clock speed or load falls
//! on all algorithms alike.

use std::{
    collections::{HashMap, VecDeque},
    time::{Duration, Instant},
};

use anyhow::Result;
use pqiot_results::Series;

use crate::{profiles::Quota, session::Session, subject::Subject, worker::Worker};

/// The cap never cuts a series shorter than this.
const FEWEST: u32 = 3;

/// How far a series has come.
#[derive(Clone, Default)]
pub struct Standing {
    pub samples: u32,
    /// Attempts that gave no sample.
    pub missed: u32,
    /// What counts against the cap.
    pub spent: Duration,
    pub round_trips: Vec<f64>,
    by_operation: HashMap<String, Duration>,
}

impl Standing {
    /// The slowest operation counts against the cap.
    pub fn spend(&mut self, operation: &str, time: Duration) {
        let total = self.by_operation.entry(operation.to_owned()).or_default();
        *total += time;
        self.spent = self.spent.max(*total);
    }

    pub fn mean_round(&self) -> Option<Duration> {
        self.by_operation.values().sum::<Duration>().checked_div(self.samples)
    }

    fn progress(&self, quota: Quota) -> f64 {
        let attempts = f64::from(self.samples + self.missed);
        let by_time = quota.cap.map_or(0.0, |cap| self.spent.div_duration_f64(cap));
        (attempts / f64::from(quota.samples))
            .max(by_time.min(attempts / f64::from(FEWEST)))
            .min(1.0)
    }
}

pub struct Contender {
    pub subject: Subject,
    pub series: Series,
    pub worker: Worker,
    pub standing: Standing,
    /// The time that its turns took, and the progress that they made.
    pace: (Duration, f64),
}

/// The contenders of one stage that still lack samples.
pub struct Field {
    contenders: VecDeque<Contender>,
    quota: Quota,
    entered: usize,
}

impl Field {
    /// Starts a worker for each, and waits until it has told its code path.
    pub fn enter(
        session: &mut Session,
        quota: Quota,
        mut start: impl FnMut(&Session, Subject, &Series) -> Result<Worker>,
    ) -> Result<Self> {
        let entrants = session.plan.entrants(session.stage());
        let mut field = Self { contenders: VecDeque::new(), quota, entered: entrants.len() };
        for (subject, series) in entrants {
            let standing = session.earlier.standing(&series);
            if standing.progress(quota) < 1.0 {
                let worker = start(session, subject, &series)?;
                field.contenders.push_back(Contender {
                    subject,
                    series,
                    worker,
                    standing,
                    pace: Default::default(),
                });
            }
        }
        field.sift(session, |it| {
            it.series.implementation = it.worker.receive()?;
            Ok(())
        })?;
        Ok(field)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Contender> {
        self.contenders.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.contenders.is_empty()
    }

    /// Keeps those for which `step` succeeds, and lists the others as failed.
    pub fn sift(
        &mut self,
        session: &mut Session,
        mut step: impl FnMut(&mut Contender) -> Result<()>,
    ) -> Result<()> {
        for mut contender in std::mem::take(&mut self.contenders) {
            if session.stop.requested() {
                break;
            }
            match step(&mut contender) {
                Ok(()) => self.contenders.push_back(contender),
                Err(error) => session.fail(&contender.series, &error)?,
            }
        }
        Ok(())
    }

    /// Gives turns until each has its quota or has failed, or until `pause_after` has passed. A
    /// turn adds to the contender's standing, and returns the rows to write.
    pub fn take_turns(
        &mut self,
        session: &mut Session,
        pause_after: Duration,
        mut turn: impl FnMut(&mut Session, &mut Contender) -> Result<Vec<pqiot_results::Sample>>,
    ) -> Result<()> {
        let began = Instant::now();
        while !session.stop.requested() && began.elapsed() < pause_after {
            let Some(mut it) = self.contenders.pop_front() else { break };
            let (started, before) = (Instant::now(), it.standing.progress(self.quota));
            match turn(session, &mut it) {
                Ok(samples) => {
                    session.recorder.add_samples(&samples)?;
                    let after = it.standing.progress(self.quota);
                    it.pace = (it.pace.0 + started.elapsed(), it.pace.1 + after - before);
                    self.contenders.extend((after < 1.0).then_some(it));
                }
                Err(error) => session.fail(&it.series, &error)?,
            }
            self.tell_progress(session)?;
        }
        Ok(())
    }

    fn tell_progress(&self, session: &mut Session) -> Result<()> {
        let lacks = |it: &Contender| 1.0 - it.standing.progress(self.quota);
        let needs = |it: &Contender| match it.pace {
            (took, gained) if gained > 0.0 => took.mul_f64(lacks(it) / gained),
            _ => session.forecast.series(session.plan, it.subject, &it.series).mul_f64(lacks(it)),
        };
        let left = self.iter().map(needs).sum();
        session.advance(1.0 - self.iter().map(lacks).sum::<f64>() / self.entered as f64, left)
    }
}
