//! The memory suite: heap and stack under valgrind's massif, net of the harness.

mod massif;
pub mod probe;

use std::{env, path::Path};

use anyhow::{Context, Result};
use pqiot_programs as programs;
use pqiot_results::{CurvePoint, Metric, Sample, Scenario, Series, Suite};
use tempfile::TempDir;

use self::massif::Snapshot;
use crate::{
    session::Session,
    subject::Subject,
    worker::{Job, Worker},
};

const OPTIONS: [&str; 12] = [
    "--tool=massif",
    "--stacks=yes",
    "--time-unit=B",
    "--peak-inaccuracy=0",
    "--max-snapshots=1000",
    "--detailed-freq=1000000",
    "--depth=1",
    "--massif-out-file=/dev/null",
    "--command-line-only=yes",
    "--read-inline-info=no",
    "--vgdb=no",
    "--quiet",
];

pub fn measure(session: &mut Session) -> Result<()> {
    let mut subjects: Vec<_> = session.plan.subjects().collect();
    // Setting OpenSSL up advances massif's clock, and so coarsens every curve after it.
    subjects.sort_by_key(|it| it.implementation().library() == "openssl");
    let scratch = TempDir::new()?;
    // A worker that has failed is not used again.
    let mut kept = None;
    for (index, &subject) in subjects.iter().enumerate() {
        let mut worker = kept.take().map_or_else(|| start(session, scratch.path()), Ok)?;
        let mut series = subject.series(Suite::Memory, Scenario::Default);
        let probed = worker.ask(&subject).and_then(|label| {
            series.implementation = label;
            worker.receive()
        });
        match probed.and_then(|()| collect(subject, &series, scratch.path())) {
            Ok((peaks, curve)) => {
                session.recorder.add_samples(&peaks)?;
                session.recorder.add_curve(&curve)?;
                kept = Some(worker);
            }
            Err(error) => session.fail(&series, &error)?,
        }
        if session.stop.requested() {
            break;
        }
        session.advance((index + 1) as f64 / subjects.len() as f64)?;
    }
    Ok(())
}

fn start(session: &Session, scratch: &Path) -> Result<Worker> {
    let mut valgrind = programs::command("valgrind");
    valgrind.args(OPTIONS).arg(env::current_exe()?).current_dir(scratch);
    Worker::start(valgrind, &Job::Memory, session)
}

fn collect(
    subject: Subject,
    series: &Series,
    scratch: &Path,
) -> Result<(Vec<Sample>, Vec<CurvePoint>)> {
    let (mut peaks, mut curve) = (Vec::new(), Vec::new());
    // Where the exchange stands when an operation begins; the harness in between is cut out.
    let (mut elapsed, mut held) = (0, 0);
    for (index, operation) in
        subject.algorithm().operations().map(<&str>::from).into_iter().enumerate()
    {
        let [before, after, all] =
            probe::files(index).map(|name| massif::read(&scratch.join(name)));
        let (before, after, mut inside) = (before?[0], after?[0], all?);
        inside.retain(|it| before.time < it.time && it.time < after.time);
        let peak = inside.iter().find(|it| it.is_peak).with_context(|| {
            format!("massif saw no peak in {operation}; an earlier one outweighed the ballast")
        })?;
        peaks.push(series.sample(operation, Metric::PeakMemory, 0, peak.bytes - before.bytes));

        let place = |it: &Snapshot| {
            (elapsed + it.time - before.time, (held + it.bytes).saturating_sub(before.bytes))
        };
        for (elapsed_bytes, memory_bytes) in
            [before].iter().chain(&inside).chain([&after]).map(place)
        {
            curve.push(CurvePoint {
                algorithm: series.algorithm.clone(),
                implementation: series.implementation.clone(),
                operation: operation.to_owned(),
                elapsed_bytes,
                memory_bytes,
            });
        }
        (elapsed, held) = place(&after);
    }
    Ok((peaks, curve))
}
