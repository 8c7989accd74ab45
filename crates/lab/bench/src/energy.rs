//! The cpu suite's `energy` scenario: each operation is repeated while a sensor reads the power.

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use pqiot_results::Metric;

use crate::{
    cpu,
    profiles::Quota,
    session::Session,
    subject::Subject,
    turns::Field,
    worker::{self, Job, Worker},
    Plan,
};

pub const WINDOW: Duration = Duration::from_millis(300);
const MOST_WINDOWS: u32 = 5;
const REST: Duration = Duration::from_secs(2);
const TOO_SLOW: &str = "the power sensor gave too few readings";

pub fn quota(plan: &Plan) -> Quota {
    Quota { samples: plan.operations.samples.min(MOST_WINDOWS), ..plan.operations }
}

pub fn measure(session: &mut Session) -> Result<()> {
    let sensor = session.plan.sensor.as_ref().context("there is no power sensor")?;
    let pinned = session.conditions().pinned_cpu;
    let mut field = Field::enter(session, quota(session.plan), |session, subject, _| {
        Worker::start(Worker::command()?, &Job::Energy(subject, pinned), session)
    })?;
    field.sift(session, |it| it.worker.receive())?;
    if field.is_empty() {
        return Ok(());
    }
    let ((), idle) = sensor.during(|| {
        thread::sleep(REST);
        Ok(())
    })?;
    session.conditions().idle_milliwatts = Some(idle.context(TOO_SLOW)?);

    field.take_turns(session, Duration::MAX, |_, it| {
        let mut samples = Vec::new();
        for operation in it.subject.algorithm().operations().map(<&str>::from) {
            let (each, milliwatts) = sensor.during(|| it.worker.ask::<Duration>(&()))?;
            let nanojoules = milliwatts.context(TOO_SLOW)? * each.as_secs_f64() * 1e6;
            let rows = [
                (Metric::Energy, nanojoules.round() as u64),
                (Metric::Time, each.as_nanos() as u64),
            ];
            samples.extend(rows.map(|(metric, value)| {
                it.series.sample(operation, metric, it.standing.samples, value)
            }));
            it.standing.spend(operation, each);
        }
        it.standing.samples += 1;
        Ok(samples)
    })
}

/// The worker's side: for each request, the mean time of the next operation over one window.
pub fn serve(subject: Subject, pinned: usize) -> Result<()> {
    cpu::pin_to(pinned)?;
    let (operations, mut workload) = (subject.algorithm().operations(), subject.workload()?);
    operations.into_iter().try_for_each(|it| workload.run(it))?;
    workload.finish()?;
    worker::reply(&())?;
    for ((), operation) in worker::requests().zip(operations.into_iter().cycle()) {
        let (started, mut count) = (Instant::now(), 0);
        while count == 0 || started.elapsed() < WINDOW {
            workload.run(operation)?;
            count += 1;
        }
        let each = started.elapsed() / count;
        if operation == operations[2] {
            workload.finish()?;
        }
        worker::reply(&each)?;
    }
    Ok(())
}
