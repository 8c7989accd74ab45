//! The memory suite: heap and stack under valgrind's massif, net of the harness.

mod massif;
pub mod probe;

use std::{collections::VecDeque, env, path::Path};

use anyhow::{Context, Result};
use pqiot_results::{CurvePoint, Metric, Sample};
use tempfile::TempDir;

use self::massif::Snapshot;
use crate::{programs, session::Session, turns::Contender, worker::Task};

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
    let mut waiting: VecDeque<_> = session.plan.implementations().collect();
    let total = waiting.len();
    // Nothing here is timed, so several can run at once.
    let at_once = session.recorder.run.machine.cores.min(4);
    let mut running = VecDeque::new();
    for done in 1..=total {
        while let Some(which) = (running.len() < at_once).then(|| waiting.pop_front()).flatten() {
            let scratch = TempDir::new()?;
            let mut valgrind = programs::command("valgrind");
            valgrind.args(OPTIONS).arg(env::current_exe()?).current_dir(&scratch);
            running.push_back((Contender::start(session, valgrind, which, Task::Memory)?, scratch));
        }
        let (mut contender, scratch) = running.pop_front().expect("one is left to finish");
        match collect(&mut contender, scratch.path()) {
            Ok((peaks, curve)) => {
                session.recorder.add_samples(&peaks)?;
                session.recorder.add_curve(&curve)?;
            }
            Err(error) => session.fail(&contender.series, &error)?,
        }
        if session.stop.requested() {
            break;
        }
        session.advance(done as f64 / total as f64)?;
    }
    Ok(())
}

fn collect(contender: &mut Contender, scratch: &Path) -> Result<(Vec<Sample>, Vec<CurvePoint>)> {
    contender.greet()?;
    contender.worker.receive::<()>()?;
    let series = &contender.series;
    let (mut peaks, mut curve) = (Vec::new(), Vec::new());
    // Where the exchange stands when an operation begins; the harness in between is cut out.
    let (mut elapsed, mut held) = (0, 0);
    for (index, operation) in
        contender.algorithm.operations().map(<&str>::from).into_iter().enumerate()
    {
        let [before, after, all] =
            probe::files(index).map(|name| massif::read(&scratch.join(name)));
        let (before, after, mut inside) = (before?[0], after?[0], all?);
        inside.retain(|it| before.time < it.time && it.time < after.time);
        let peak = inside
            .iter()
            .find(|it| it.is_peak)
            .with_context(|| format!("massif saw no peak in {operation}"))?;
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
