//! The benchmark (see docs/benchmark.md).
//!
//! This process only directs. The algorithms run in worker processes, so that one which crashes
//! or hangs costs its own rows and no others.

mod conditions;
mod cpu;
mod handshake;
mod machine;
mod memory;
mod plan;
mod session;
mod subject;
mod tools;
mod turns;
pub mod worker;

use std::path::Path;

use anyhow::Result;
pub use machine::image;
pub use plan::{BadPlan, Plan, Target};
use pqiot_results::{Run, Suite};
pub use session::Progress;
use session::Session;

/// Measures into `out`, and returns how it went. SIGINT, SIGTERM and SIGHUP end it early, with
/// all that was measured until then.
pub fn run(plan: &Plan, out: &Path, on_progress: &mut dyn FnMut(&Progress)) -> Result<Run> {
    plan.check()?;
    tools::check(plan)?;
    let mut session = Session::start(plan, out, on_progress)?;
    for &suite in &plan.suites {
        session.suite(suite, |session| match suite {
            Suite::Cpu => cpu::measure(session),
            Suite::Memory => memory::measure(session),
            Suite::Handshake => handshake::measure(session),
        })?;
    }
    session.finish()
}
