//! Runs the benchmark at boot, until it has finished once for this image, profile and listener.

mod index;
mod led;
mod progress_log;

use std::{
    path::Path,
    thread,
    time::{Duration, Instant},
};

use anyhow::{ensure, Result};
use log::{error, info, warn};
use pqiot_bench::{BadPlan, Plan, Progress, Target};
use pqiot_catalogue::FIELD_GROUP;
use pqiot_clients::{Client, Style};
use pqiot_device::Layout;
use pqiot_mqtt::Endpoint;
use pqiot_os::Address;
use pqiot_results::{Recorder, Results};
use pqiot_runs::{Outcome, Profile, Run};

use crate::{led::Led, progress_log::ProgressLog};

/// How long to wait for the network and the broker's benchmark listener.
const LISTENER_TIMEOUT: Duration = Duration::from_secs(180);
/// Readings wait meanwhile, so the wait is shorter once some run has finished.
const LISTENER_RETRY_TIMEOUT: Duration = Duration::from_secs(30);
const WAITING_LOG_INTERVAL: Duration = Duration::from_secs(15);

pub fn benchmark(layout: &Layout) -> Result<()> {
    let (settings, image) = (layout.gateway.read_settings()?, pqiot_os::image_build());
    let (profile, earlier) = (settings.benchmark.profile, layout.runs()?);
    let (mut finished, mut unfinished) = (Vec::new(), Vec::new());
    for (_, name) in &earlier {
        match load_and_report(&layout.results.join(name)) {
            Ok(run)
                if run.outcome != Outcome::Interrupted
                    && (run.settings.profile, &run.machine.image) == (profile, &image) =>
            {
                finished.push((name, run.settings.broker))
            }
            Ok(run) if run.outcome == Outcome::Interrupted && run.settings.profile == profile => {
                unfinished.push(name)
            }
            Ok(_) => {}
            Err(error) => warn!("skipping {name}: {error:#}"),
        }
    }

    if !settings.benchmark.enabled {
        info!("the benchmark is turned off");
        return index::write(layout, None);
    }

    let mut plan = Plan::new(profile);
    plan.find_sensor();
    let listener = settings
        .broker
        .and_then(|broker| Some(Address { port: broker.benchmark_port?, host: broker.host }));
    let is_unmeasured =
        |address: &Address| finished.iter().all(|(_, to)| *to != Some(address.to_string()));
    if let Some(address) = listener.filter(is_unmeasured) {
        info!("looking for the broker's benchmark listener at {address}");
        let ca_file = Some(layout.gateway.benchmark_ca()).filter(|path| path.exists());
        let listener = Endpoint::new(address, ca_file, None);
        match wait_for(
            &listener,
            if finished.is_empty() { LISTENER_TIMEOUT } else { LISTENER_RETRY_TIMEOUT },
        ) {
            Ok(()) => {
                plan.target = Target::Remote(listener);
                finished.clear();
            }
            Err(error) => {
                warn!("the listener cannot be used, and the next boot will try again: {error:#}");
                plan.notes.push(format!(
                    "The connections stayed inside the gateway, because the broker's benchmark listener could not be used: {error:#}."
                ));
            }
        }
    }
    if let Some((name, _)) = finished.last() {
        info!("the {profile} benchmark has run on this image already: {name}");
        return index::write(layout, None);
    }

    // The other profiles take minutes, and are better measured in one piece.
    for name in unfinished.iter().rev().filter(|_| profile == Profile::Full) {
        info!("resuming the {profile} benchmark: {name}");
        match measure(layout, &plan, name, pqiot_bench::resume) {
            Err(error) if error.is::<BadPlan>() => warn!("{error:#}"),
            outcome => return outcome,
        }
    }

    // Numbered, because the clock may say anything.
    let name = format!("{:04}-{profile}", earlier.last().map_or(0, |(number, _)| *number) + 1);
    info!("starting the {profile} benchmark");
    measure(layout, &plan, &name, pqiot_bench::run)
}

fn wait_for(listener: &Endpoint, timeout: Duration) -> Result<()> {
    let mut client =
        Client::new(listener.clone(), pqiot_catalogue::find(FIELD_GROUP)?, Style::Synchronous)?;
    let (started, mut logged_at) = (Instant::now(), Instant::now());
    loop {
        match client.connect_once() {
            Err(error) if started.elapsed() < timeout => {
                if logged_at.elapsed() >= WAITING_LOG_INTERVAL {
                    info!("still waiting for the broker's benchmark listener: {error:#}");
                    logged_at = Instant::now();
                }
                thread::sleep(Duration::from_secs(3));
            }
            outcome => return outcome.map(drop),
        }
    }
}

type Runner = fn(&Plan, &Path, &mut dyn FnMut(&Progress)) -> Result<Run>;

fn measure(layout: &Layout, plan: &Plan, name: &str, runner: Runner) -> Result<()> {
    let dir = layout.results.join(name);
    let led = Led::start();
    let (mut progress_log, started) = (ProgressLog::default(), Instant::now());
    // The benchmark calls this between measurements, so nothing here runs during a timed one.
    let run = runner(plan, &dir, &mut |progress: &Progress| {
        let Progress { stage, stages, suite, percent, .. } = *progress;
        if progress_log.is_due(stage, percent, started.elapsed()) {
            let text = format!(
                "stage {stage} of {stages}, {suite} suite, {percent}%, {}",
                progress.time_left()
            );
            info!("benchmark: {text}");
            led.blink(stage);
            if let Err(error) = index::write(layout, Some(&text)) {
                warn!("{error:#}");
            }
        }
    });
    let reported =
        run.and_then(|run| pqiot_report::write(&Results::load(&dir)?, &dir).map(|_| run));
    index::write(layout, None)?;
    let run = reported?;

    run.failures.iter().for_each(|failure| error!("failed: {failure}"));
    info!("benchmark {} after {:.0} s: {name}", run.outcome, run.seconds);
    ensure!(run.failures.is_empty(), "part of the benchmark failed; the report lists it");
    Ok(())
}

/// Loads a run. One that a power cut ended is first marked as interrupted, and given its report.
fn load_and_report(dir: &Path) -> Result<Run> {
    let run = Run::load(dir)?;
    if run.outcome != Outcome::Running && dir.join(pqiot_runs::REPORT).exists() {
        return Ok(run);
    }
    let results = Recorder::close_abandoned(dir)?;
    pqiot_report::write(&results, dir)?;
    Ok(results.run)
}
