//! Runs a plan's suites, one after another and once for each repeat.

use std::path::Path;

use anyhow::{Context, Result};
use pqiot_results::FolderLock;
use pqiot_runs::{Link, Method, Outcome, Run, Suite};

use crate::{
    check, cpu, energy, handshake, link, m4, memory,
    resume::{load, refusal},
    self_test,
    session::Session,
    stage::suites_of,
    tools, Plan, Progress,
};

/// Measures into `out`, and returns the run's description. SIGINT, SIGTERM and SIGHUP end it early, with
/// all that was measured until then.
pub fn run(plan: &Plan, out: &Path, on_progress: &mut dyn FnMut(&Progress)) -> Result<Run> {
    prepare(plan)?;
    measure(Session::start(plan, out, on_progress)?)
}

/// Measures what the run in `out` lacks. It must have had the same plan, machine and libraries.
pub fn resume(plan: &Plan, out: &Path, on_progress: &mut dyn FnMut(&Progress)) -> Result<Run> {
    prepare(plan)?;
    let lock = FolderLock::acquire(out).with_context(|| refusal(out))?;
    let results = load(plan, out).with_context(|| refusal(out))?;
    match results.run.outcome {
        Outcome::Complete => Ok(results.run),
        _ => measure(Session::resume(plan, lock, results, on_progress)?),
    }
}

/// Finds a bad plan or a missing tool before anything is measured.
fn prepare(plan: &Plan) -> Result<()> {
    check::check(plan)?;
    tools::check(plan)?;
    // A shaped link needs all that any other does.
    let link = plan.links().max_by_key(Link::is_shaped);
    link.map_or(Ok(()), |link| link::Emulated::new(&link).map(drop))
}

fn measure(mut session: Session) -> Result<Run> {
    self_test::run(&session.launcher());
    for stages in suites_of(&session.plan.stages()) {
        session.suite(stages, |session| match stages[0].suite {
            Suite::Cpu => session.stages(stages, |session, stage| match stage.method() {
                Method::Energy => energy::measure(session),
                method => cpu::measure(session, method),
            }),
            Suite::Memory => session.stages(stages, |session, _| memory::measure(session)),
            Suite::M4 => session.stages(stages, |session, _| m4::measure(session)),
            Suite::Handshake => handshake::measure(session, stages),
        })?;
    }
    session.finish()
}
