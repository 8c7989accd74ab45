//! Runs the benchmark at boot, until it has finished once for this image, profile and listener.

mod index;
mod led;

use std::{
    path::Path,
    thread,
    time::{Duration, Instant},
};

use anyhow::{ensure, Result};
use pqiot_bench::{BadPlan, Plan, Progress, Target};
use pqiot_catalogue::FIELD_GROUP;
use pqiot_clients::{Client, Style};
use pqiot_device::Layout;
use pqiot_mqtt::Endpoint;
use pqiot_os::Address;
use pqiot_results::{Recorder, Results};
use pqiot_runs::{Outcome, Profile, Run};

use crate::led::Led;

/// For the network to come up. Readings wait meanwhile, so it is shorter once there is some run.
const PATIENCE: Duration = Duration::from_secs(180);
const LATER_PATIENCE: Duration = Duration::from_secs(30);

pub fn benchmark(layout: &Layout) -> Result<()> {
    let (settings, image) = (layout.gateway.read_settings()?, pqiot_os::image_build());
    let (profile, earlier) = (settings.benchmark.profile, layout.runs()?);
    let (mut finished, mut unfinished) = (Vec::new(), Vec::new());
    for (_, name) in &earlier {
        match settle(&layout.results.join(name)) {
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
            Err(error) => println!("passing over {name}: {error:#}"),
        }
    }

    if !settings.benchmark.enabled {
        println!("the benchmark is turned off");
        return index::write(layout, None);
    }

    let mut plan = Plan::new(profile);
    plan.find_sensor();
    let listener =
        settings.broker.and_then(|it| Some(Address { port: it.benchmark_port?, host: it.host }));
    let is_owed =
        |address: &Address| finished.iter().all(|(_, to)| *to != Some(address.to_string()));
    if let Some(address) = listener.filter(is_owed) {
        println!("looking for the broker's benchmark listener at {address}");
        let ca_file = Some(layout.gateway.benchmark_ca()).filter(|path| path.exists());
        let listener = Endpoint::new(address, ca_file, None);
        match wait_for(&listener, if finished.is_empty() { PATIENCE } else { LATER_PATIENCE }) {
            Ok(()) => {
                plan.target = Target::Remote(listener);
                finished.clear();
            }
            Err(error) => {
                println!("it cannot be used, and the next boot will try again: {error:#}");
                plan.notes.push(format!(
                    "The connections stayed inside the gateway, because the broker's benchmark listener could not be used: {error:#}."
                ));
            }
        }
    }
    if let Some((name, _)) = finished.last() {
        println!("the {profile} benchmark has run on this image already: {name}");
        return index::write(layout, None);
    }

    // The others take minutes, and are better measured in one piece.
    for name in unfinished.iter().rev().filter(|_| profile == Profile::Full) {
        println!("resuming the {profile} benchmark: {name}");
        match measure(layout, &plan, name, pqiot_bench::resume) {
            Err(error) if error.is::<BadPlan>() => println!("{error:#}"),
            outcome => return outcome,
        }
    }

    // Numbered, because the clock may say anything.
    let name = format!("{:04}-{profile}", earlier.last().map_or(0, |(number, _)| *number) + 1);
    println!("starting the {profile} benchmark");
    measure(layout, &plan, &name, pqiot_bench::run)
}

fn wait_for(listener: &Endpoint, patience: Duration) -> Result<()> {
    let mut client =
        Client::new(listener.clone(), pqiot_catalogue::find(FIELD_GROUP)?, Style::Synchronous)?;
    let deadline = Instant::now() + patience;
    loop {
        match client.connect_once() {
            Err(_) if Instant::now() < deadline => thread::sleep(Duration::from_secs(3)),
            outcome => return outcome.map(drop),
        }
    }
}

type Way = fn(&Plan, &Path, &mut dyn FnMut(&Progress)) -> Result<Run>;

fn measure(layout: &Layout, plan: &Plan, name: &str, way: Way) -> Result<()> {
    let dir = layout.results.join(name);
    let led = Led::start();
    let mut shown = None;
    let run = way(plan, &dir, &mut |progress: &Progress| {
        let step = Some((progress.stage, progress.percent / 20));
        if std::mem::replace(&mut shown, step) != step {
            let text = format!(
                "stage {} of {}, {} suite, {}%, {}",
                progress.stage,
                progress.stages,
                progress.suite,
                progress.percent,
                progress.time_left()
            );
            println!("benchmark: {text}");
            led.blink(progress.stage);
            if let Err(error) = index::write(layout, Some(&text)) {
                println!("{error:#}");
            }
        }
    });
    let reported =
        run.and_then(|run| pqiot_report::write(&Results::load(&dir)?, &dir).map(|_| run));
    index::write(layout, None)?;
    let run = reported?;

    run.failures.iter().for_each(|failure| println!("failed: {failure}"));
    println!("benchmark {} after {:.0} s: {name}", run.outcome, run.seconds);
    ensure!(run.failures.is_empty(), "part of the benchmark failed; the report lists it");
    Ok(())
}

/// Gives a run that a power cut ended the report that it lacks.
fn settle(dir: &Path) -> Result<Run> {
    let run = Run::load(dir)?;
    if run.outcome != Outcome::Running && dir.join(pqiot_runs::REPORT).exists() {
        return Ok(run);
    }
    let results = Recorder::close_abandoned(dir)?;
    pqiot_report::write(&results, dir)?;
    Ok(results.run)
}
