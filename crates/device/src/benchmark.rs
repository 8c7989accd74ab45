//! Runs the benchmark at boot, until it has finished once for this image and profile.

use std::path::Path;

use anyhow::{ensure, Result};
use pqiot_bench::{Plan, Progress};
use pqiot_results::{Outcome, Results, Run};

use crate::{index, led::Led, settings::benchmark_profile, Layout};

pub fn benchmark(layout: &Layout) -> Result<()> {
    let (profile, image) = (benchmark_profile(layout)?, pqiot_bench::image());
    let earlier = layout.runs()?;
    let mut done = None;
    for (_, name) in &earlier {
        match settle(&layout.results.join(name)) {
            Ok(run)
                if run.outcome != Outcome::Interrupted
                    && (run.settings.profile, &run.machine.image) == (profile, &image) =>
            {
                done = Some(name)
            }
            Ok(_) => {}
            Err(error) => println!("passing over {name}: {error:#}"),
        }
    }
    if let Some(name) = done {
        println!("the {profile} benchmark has run on this image already: {name}");
        return index::write(layout, None);
    }

    // Numbered, because the clock may say anything.
    let name = format!("{:04}-{profile}", earlier.last().map_or(0, |(number, _)| *number) + 1);
    let dir = layout.results.join(&name);
    println!("starting the {profile} benchmark");
    let led = Led::start();
    let mut shown = None;
    let run = pqiot_bench::run(&Plan::new(profile), &dir, &mut |progress: &Progress| {
        let step = Some((progress.stage, progress.percent / 20));
        if std::mem::replace(&mut shown, step) != step {
            let text = format!(
                "stage {} of {}, {} suite, {}%",
                progress.stage, progress.stages, progress.suite, progress.percent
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
    if run.outcome != Outcome::Running && dir.join(pqiot_results::REPORT).exists() {
        return Ok(run);
    }
    let mut results = Results::load(dir)?;
    if run.outcome == Outcome::Running {
        results.run.outcome = Outcome::Interrupted;
        results.run.save(dir)?;
    }
    pqiot_report::write(&results, dir)?;
    Ok(results.run)
}
