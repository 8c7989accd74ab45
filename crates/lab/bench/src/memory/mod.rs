//! The memory suite: heap and stack under valgrind's massif, net of the harness.

mod massif;
pub mod probe;

use std::{
    env,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::Result;
use pqiot_os::process as programs;
use pqiot_results::{CurvePoint, Metric, Sample, Series};
use tempfile::TempDir;

use self::massif::Snapshot;
use crate::{
    session::Session,
    subject::Subject,
    worker::{Job, Worker},
};

const OPTIONS: [&str; 14] = [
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
    // Classic McEliece keeps megabytes in one frame, which valgrind would take for another stack.
    "--max-stackframe=33554432",
    "--main-stacksize=33554432",
    "--vgdb=no",
    "--quiet",
];

/// Valgrind takes longer to start than the first paper's KEMs take to run, so up to this many
/// subjects share a process. More would coarsen each other's curves.
const MOST_IN_ONE_PROCESS: usize = 16;
/// More than most operations need, and otherwise small: it advances massif's clock, and the
/// further that is, the fewer samples a curve gets.
const LEAST_BALLAST: usize = 256 << 10;
const MOST_BALLAST: usize = 128 << 20;
/// Signing with SLH-DSA under massif takes a small board hours.
const PATIENCE_WITH_SLOW_ONES: Duration = Duration::from_secs(12 * 3600);
const SLOW_FAMILIES: [&str; 5] = ["Classic McEliece", "SIKE", "SPHINCS+", "SLH-DSA", "RSA"];

#[derive(Debug, thiserror::Error)]
#[error("massif saw no peak in {0}; an earlier one outweighed the ballast")]
struct NoPeak(&'static str);

pub fn measure(session: &mut Session) -> Result<()> {
    let mut entrants = session.plan.entrants(session.stage());
    let entered = entrants.len();
    entrants.retain(|(_, series)| session.earlier.standing(series).samples == 0);
    // Setting OpenSSL up advances massif's clock, and so coarsens every curve after it.
    entrants.sort_by_key(|(it, _)| it.implementation().library() == "openssl");
    let guesses = Vec::from_iter(
        entrants.iter().map(|(it, series)| session.forecast.series(session.plan, *it, series)),
    );
    let (scratch, started) = (TempDir::new()?, Instant::now());
    let mut kept = None;
    for (index, (subject, mut series)) in entrants.into_iter().enumerate() {
        match weigh(session, kept.take(), subject, &mut series, scratch.path()) {
            Ok((worker, peaks, curve)) => {
                session.recorder.add_curve(&curve)?;
                session.recorder.add_samples(&peaks)?;
                kept = (entered <= MOST_IN_ONE_PROCESS).then_some(worker);
            }
            Err(error) => session.fail(&series, &error)?,
        }
        if session.stop.requested() {
            break;
        }
        let (done, left) = guesses.split_at(index + 1);
        let pace = started.elapsed().div_duration_f64(done.iter().sum());
        session.advance(
            1.0 - left.len() as f64 / entered as f64,
            left.iter().sum::<Duration>().mul_f64(pace),
        )?;
    }
    Ok(())
}

/// Tries again, in a new process and with more ballast, until the peaks are the operations' own.
fn weigh(
    session: &Session,
    mut kept: Option<Worker>,
    subject: Subject,
    series: &mut Series,
    scratch: &Path,
) -> Result<(Worker, Vec<Sample>, Vec<CurvePoint>)> {
    let mut ballast = LEAST_BALLAST.max(12 * subject.algorithm().public_key_bytes);
    loop {
        let mut worker = kept.take().map_or_else(|| start(session, scratch), Ok)?;
        if SLOW_FAMILIES.contains(&subject.algorithm().family) {
            worker.patience = PATIENCE_WITH_SLOW_ONES;
        }
        series.implementation = worker.ask(&(subject, ballast))?;
        worker.receive::<()>()?;
        match collect(subject, series, scratch) {
            Err(error) if error.is::<NoPeak>() && ballast < MOST_BALLAST => ballast *= 8,
            collected => return collected.map(|(peaks, curve)| (worker, peaks, curve)),
        }
    }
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
        let peak = inside.iter().find(|it| it.is_peak).ok_or(NoPeak(operation))?;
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
