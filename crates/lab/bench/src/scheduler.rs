//! Runs the workers round-robin in short batches, so that drift in temperature, clock speed or
//! load affects all algorithms alike.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use anyhow::Result;
use pqiot_results::Series;

use crate::{
    case::Case, profiles::Quota, series_state::SeriesState, session::Session, worker::Worker,
};

/// A series that still lacks samples, with its worker.
pub struct ActiveSeries {
    pub case: Case,
    pub series: Series,
    pub worker: Worker,
    pub state: SeriesState,
    /// The time that its batches took, and the progress that they made.
    pace: (Duration, f64),
}

/// The active series of one stage.
pub struct Scheduler {
    queue: VecDeque<ActiveSeries>,
    quota: Quota,
    total: usize,
}

impl Scheduler {
    /// Starts a worker for each unfinished series of the current stage, and waits for its label.
    pub fn start(
        session: &mut Session,
        quota: Quota,
        mut start: impl FnMut(Case, &Series) -> Result<Worker>,
    ) -> Result<Self> {
        let cases = session.plan.cases(session.stage());
        let mut scheduler = Self { queue: VecDeque::new(), quota, total: cases.len() };
        for (case, series) in cases {
            let state = session.earlier.state(&series);
            if state.progress(quota) < 1.0 {
                let worker = start(case, &series)?;
                scheduler.queue.push_back(ActiveSeries {
                    case,
                    series,
                    worker,
                    state,
                    pace: Default::default(),
                });
            }
        }
        scheduler.retain_successful(session, |active| {
            active.series.implementation = active.worker.receive()?;
            Ok(())
        })?;
        Ok(scheduler)
    }

    pub fn iter(&self) -> impl Iterator<Item = &ActiveSeries> {
        self.queue.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// Keeps the series for which `step` succeeds, and records the others as failed.
    pub fn retain_successful(
        &mut self,
        session: &mut Session,
        mut step: impl FnMut(&mut ActiveSeries) -> Result<()>,
    ) -> Result<()> {
        for mut active in std::mem::take(&mut self.queue) {
            if session.stop.requested() {
                break;
            }
            match step(&mut active) {
                Ok(()) => self.queue.push_back(active),
                Err(error) => session.fail(&active.series, &error)?,
            }
            session.keep_alive();
        }
        Ok(())
    }

    /// Runs batches until each series has its quota or has failed, or until `pause_after` has
    /// passed. `batch` updates the series' state, and returns the rows to write.
    pub fn run_round_robin(
        &mut self,
        session: &mut Session,
        pause_after: Duration,
        mut batch: impl FnMut(&mut Session, &mut ActiveSeries) -> Result<Vec<pqiot_results::Sample>>,
    ) -> Result<()> {
        let began = Instant::now();
        while !session.stop.requested() && began.elapsed() < pause_after {
            let Some(mut active) = self.queue.pop_front() else { break };
            let (started, before) = (Instant::now(), active.state.progress(self.quota));
            match batch(session, &mut active) {
                Ok(samples) => {
                    session.recorder.add_samples(&samples)?;
                    let after = active.state.progress(self.quota);
                    active.pace =
                        (active.pace.0 + started.elapsed(), active.pace.1 + after - before);
                    self.queue.extend((after < 1.0).then_some(active));
                }
                Err(error) => session.fail(&active.series, &error)?,
            }
            self.report_progress(session)?;
        }
        Ok(())
    }

    fn report_progress(&self, session: &mut Session) -> Result<()> {
        let lacks = |active: &ActiveSeries| 1.0 - active.state.progress(self.quota);
        let needs = |active: &ActiveSeries| match active.pace {
            (took, gained) if gained > 0.0 => took.mul_f64(lacks(active) / gained),
            _ => session
                .forecast
                .series(session.plan, active.case, &active.series)
                .mul_f64(lacks(active)),
        };
        let left = self.iter().map(needs).sum();
        session.advance(1.0 - self.iter().map(lacks).sum::<f64>() / self.total as f64, left)
    }
}
