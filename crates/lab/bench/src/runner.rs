//! Runs a plan's suites, one after another.

use std::path::Path;

use anyhow::{Context, Result};
use pqiot_results::FolderLock;
use pqiot_runs::{Method, Outcome, Run, Suite};

use crate::{
    cpu, energy, handshake, link, memory,
    resume::{load, refusal},
    session::Session,
    tools, Plan, Progress,
};

/// Measures into `out`, and returns the run's description. SIGINT, SIGTERM and SIGHUP end it early, with
/// all that was measured until then.
pub fn run(plan: &Plan, out: &Path, on_progress: &mut dyn FnMut(&Progress)) -> Result<Run> {
    check(plan)?;
    measure(Session::start(plan, out, on_progress)?)
}

/// Measures what the run in `out` lacks. It must have had the same plan, machine and libraries.
pub fn resume(plan: &Plan, out: &Path, on_progress: &mut dyn FnMut(&Progress)) -> Result<Run> {
    check(plan)?;
    let lock = FolderLock::acquire(out).with_context(|| refusal(out))?;
    let results = load(plan, out).with_context(|| refusal(out))?;
    match results.run.outcome {
        Outcome::Complete => Ok(results.run),
        _ => measure(Session::resume(plan, lock, results, on_progress)?),
    }
}

/// Finds a bad plan or a missing tool before anything is measured.
fn check(plan: &Plan) -> Result<()> {
    plan.check()?;
    tools::check(plan)?;
    plan.link.as_ref().map_or(Ok(()), |link| link::Emulated::new(link).map(drop))
}

fn measure(mut session: Session) -> Result<Run> {
    let plan = session.plan;
    for &suite in &plan.suites {
        session.suite(suite, |session| match suite {
            Suite::Cpu => session.stages(|session, method| match method {
                Method::Energy => energy::measure(session),
                _ => cpu::measure(session, method),
            }),
            Suite::Memory => session.stages(|session, _| memory::measure(session)),
            Suite::Handshake => handshake::measure(session),
        })?;
    }
    session.finish()
}
