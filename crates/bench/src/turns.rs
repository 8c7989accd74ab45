//! Lets the workers take short turns, so that drift in temperature, clock speed or load falls
//! on all algorithms alike.

use std::time::Duration;

use anyhow::Result;
use pqiot_algorithms::Algorithm;
use pqiot_results::{Sample, Series};

use crate::{plan::Quota, session::Session, subject::Subject, worker::Worker};

/// The cap never cuts a series shorter than this.
const FEWEST: u32 = 3;

pub struct Contender {
    pub algorithm: &'static Algorithm,
    pub series: Series,
    pub worker: Worker,
    pub samples: u32,
    /// What counts against the cap.
    pub spent: Duration,
}

impl Contender {
    /// [`Contender::greet`] must follow.
    pub fn new(subject: Subject, series: Series, worker: Worker) -> Self {
        Self { algorithm: subject.algorithm(), series, worker, samples: 0, spent: Duration::ZERO }
    }

    /// Waits for the worker to start, and to tell its code path.
    pub fn greet(&mut self) -> Result<()> {
        self.series.implementation = self.worker.receive()?;
        Ok(())
    }

    fn progress(&self, quota: Quota) -> f64 {
        let by_count = f64::from(self.samples) / f64::from(quota.samples);
        let by_time = quota.cap.map_or(0.0, |cap| self.spent.div_duration_f64(cap));
        let least = f64::from(self.samples) / f64::from(FEWEST);
        by_count.max(by_time.min(least)).min(1.0)
    }
}

/// Keeps those for which `step` succeeds, and lists the others as failed.
pub fn survivors(
    session: &mut Session,
    contenders: Vec<Contender>,
    mut step: impl FnMut(&mut Contender) -> Result<()>,
) -> Result<Vec<Contender>> {
    let mut kept = Vec::new();
    for mut contender in contenders {
        match step(&mut contender) {
            Ok(()) => kept.push(contender),
            Err(error) => session.fail(&contender.series, &error)?,
        }
    }
    Ok(kept)
}

/// Gives turns until each has its quota or has failed. A turn adds to the contender's `samples`
/// and `spent`. `share` is the part of the suite's progress that this stands for.
pub fn take_turns(
    session: &mut Session,
    mut contenders: Vec<Contender>,
    quota: Quota,
    share: std::ops::Range<f64>,
    mut turn: impl FnMut(&mut Contender) -> Result<Vec<Sample>>,
) -> Result<()> {
    let entered = contenders.len() as f64;
    let mut next = 0;
    while !contenders.is_empty() && !session.stop.requested() {
        next %= contenders.len();
        let contender = &mut contenders[next];
        let finished = match turn(contender) {
            Ok(samples) => {
                session.recorder.add_samples(&samples)?;
                contender.progress(quota) >= 1.0
            }
            Err(error) => session.fail(&contender.series, &error).map(|()| true)?,
        };
        match finished {
            true => drop(contenders.remove(next)),
            false => next += 1,
        }
        let left: f64 = contenders.iter().map(|it| 1.0 - it.progress(quota)).sum();
        session.advance(share.end - (share.end - share.start) * left / entered)?;
    }
    Ok(())
}
