//! The benchmark (see docs/lab/benchmark.md).
//!
//! This process only directs. The algorithms run in worker processes, so that one which crashes
//! or hangs costs its own rows and no others.

mod conditions;
mod cpu;
mod energy;
mod forecast;
mod handshake;
pub mod link;
mod machine;
mod memory;
mod namespace;
mod plan;
mod profiles;
mod resume;
mod sensor;
mod session;
mod subject;
mod tools;
mod turns;
pub mod worker;

use std::path::Path;

use anyhow::{Context, Result};
pub use plan::{BadPlan, Plan, Target};
use pqiot_results::Claim;
use pqiot_runs::{Method, Outcome, Run, Suite};
pub use sensor::Sensor;
pub use session::Progress;
use session::Session;

/// Measures into `out`, and returns how it went. SIGINT, SIGTERM and SIGHUP end it early, with
/// all that was measured until then.
pub fn run(plan: &Plan, out: &Path, on_progress: &mut dyn FnMut(&Progress)) -> Result<Run> {
    check(plan)?;
    measure(Session::start(plan, out, on_progress)?)
}

/// Measures what the run in `out` lacks. It must have had the same plan, machine and libraries.
pub fn resume(plan: &Plan, out: &Path, on_progress: &mut dyn FnMut(&Progress)) -> Result<Run> {
    check(plan)?;
    let claim = Claim::on(out).with_context(|| resume::refusal(out))?;
    let results = resume::load(plan, out).with_context(|| resume::refusal(out))?;
    match results.run.outcome {
        Outcome::Complete => Ok(results.run),
        _ => measure(Session::resume(plan, claim, results, on_progress)?),
    }
}

/// Fails now rather than an hour into the run.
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
