//! Tries each user's module in a worker of its own, before any suite runs.
//!
//! One that fails is not run again, so a hang costs its timeout once, and a Mosquitto never gets it.

use std::{
    collections::HashMap,
    sync::OnceLock,
    time::{Duration, Instant},
};

use anyhow::{anyhow, bail, Result};
use pqiot_algorithms::SelfTest;
use pqiot_runs::Suite;

use crate::{
    case::Case,
    job::Job,
    modules,
    worker::{self, Launcher, Worker},
};

const MAX_ROUNDS: usize = 10;
/// No further round begins after this.
const ENOUGH_TIME: Duration = Duration::from_secs(1);
/// How many of the self-test's rounds a later reply may take, beyond the time for one operation.
const ROUNDS_PER_REPLY: u32 = 10;
/// The same under massif, which slows some code down by hundreds of times.
const ROUNDS_PER_REPLY_UNDER_MASSIF: u32 = 2000;
/// Valgrind takes seconds to start on a Pi, and longer in an emulator.
const MASSIF_STARTUP: Duration = Duration::from_secs(60);

/// The time of each module's longest round, or why it failed.
static OUTCOMES: OnceLock<HashMap<Case, Result<Duration, String>>> = OnceLock::new();

pub fn run(launcher: &Launcher) {
    let Some(timeout) = modules::operation_timeout() else { return };
    let cases = pqiot_catalogue::registered().iter().map(Case::in_tls);
    let outcome = |case| test(launcher, case, timeout).map_err(|error| format!("{error:#}"));
    OUTCOMES.get_or_init(|| cases.map(|case| (case, outcome(case))).collect());
}

/// Fails, with the reason, if `case` is a module that failed its self-test.
pub fn check_passed(case: Case) -> Result<()> {
    match OUTCOMES.get().and_then(|outcomes| outcomes.get(&case)) {
        Some(Err(reason)) => bail!("{reason}"),
        _ => Ok(()),
    }
}

/// If `case` is a module, returns how long its work for one reply may take. A hang that the
/// self-test missed then ends soon too.
pub fn reply_timeout(case: Case, suite: Suite) -> Option<Duration> {
    let round = *OUTCOMES.get()?.get(&case)?.as_ref().ok()?;
    let allowance = match suite {
        Suite::Cpu | Suite::Handshake | Suite::M4 => ROUNDS_PER_REPLY * round,
        Suite::Memory => MASSIF_STARTUP + ROUNDS_PER_REPLY_UNDER_MASSIF * round,
    };
    Some(modules::operation_timeout()? + allowance)
}

fn test(launcher: &Launcher, case: Case, timeout: Duration) -> Result<Duration> {
    let mut worker = launcher.start(Worker::command()?, &Job::SelfTest(case))?;
    // The worker's own start, which is slow in an emulator, is not the module's fault.
    worker.receive::<()>()?;
    worker.timeout = timeout;
    worker.receive::<()>().map_err(|error| explain(error, "while it was loaded"))?;
    let (started, mut longest) = (Instant::now(), Duration::ZERO);
    for _ in (0..MAX_ROUNDS).take_while(|&round| round == 0 || started.elapsed() < ENOUGH_TIME) {
        let round_started = Instant::now();
        let mut step = worker.ask::<Option<String>>(&())?;
        while let Some(function) = step {
            step = worker.receive().map_err(|error| explain(error, &format!("in {function}")))?;
        }
        longest = longest.max(round_started.elapsed());
    }
    Ok(longest)
}

fn explain(error: anyhow::Error, place: &str) -> anyhow::Error {
    match error.is::<worker::NoReply>() {
        true => {
            anyhow!("the module hangs {place}: {error}. If it is only slow, raise --module-timeout")
        }
        false => error.context(format!("the module failed {place}")),
    }
}

/// Runs in the worker. It answers a request with each function that it is about to call, and then
/// with None.
pub fn serve(case: Case) -> Result<()> {
    worker::reply(&())?;
    let mut self_test = SelfTest::new(case.algorithm())?;
    worker::reply(&())?;
    for () in worker::requests() {
        // If the main process has gone, the reply after the round fails too.
        self_test.round(&mut |function| _ = worker::reply(&Some(function)))?;
        worker::reply(&None::<&str>)?;
    }
    Ok(())
}
