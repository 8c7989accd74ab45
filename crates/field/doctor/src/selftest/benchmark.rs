//! The checks of what the benchmark needs from the board. They run `pqiot bench` for some seconds.

use std::fs;

use anyhow::{ensure, Context, Result};
use pqiot_device::Layout;
use pqiot_os::process::{command, output_of};
use pqiot_runs::{Run, SAMPLES};

use super::systemd::property;
use crate::check::{Check, Verdict};

pub fn checks(layout: &Layout) -> Vec<Check> {
    if property(&["pqiot-benchmark.service"], "ActiveState") == "activating" {
        let check =
            Check::new("benchmark", Verdict::Unknown, "it is running, and must not be disturbed");
        return vec![check.with_remedy("Run this again when the LED is steady.")];
    }
    let check = |name, outcome: Result<&str>| match outcome {
        Ok(finding) => Check::new(name, Verdict::Ok, finding),
        Err(error) => Check::new(name, Verdict::Failed, format!("{error:#}")),
    };
    vec![check("cycles", cycles()), check("emulated link", emulated_link()), last_run(layout)]
}

fn cycles() -> Result<&'static str> {
    let samples = bench("--suite cpu --algorithms X25519")?;
    ensure!(samples.contains(",cycles,"), "they are not counted (driver: armv8-pmu)");
    Ok("they are counted")
}

fn emulated_link() -> Result<&'static str> {
    bench("--suite handshake --scenario default --algorithms ML-KEM-768 --link ethernet")
        .context("driver: sch_netem")?;
    Ok("a handshake was measured over one")
}

/// Returns the text of the run's samples.
fn bench(options: &str) -> Result<String> {
    let scratch = tempfile::tempdir()?;
    let out = scratch.path().join("run");
    output_of(
        command("pqiot")
            .args(["bench", "--iterations", "3"])
            .args(options.split(' '))
            .arg("--out")
            .arg(&out),
    )?;
    Ok(fs::read_to_string(out.join(SAMPLES))?)
}

fn last_run(layout: &Layout) -> Check {
    let Some((_, name)) = layout.runs().unwrap_or_default().pop() else {
        return Check::new("benchmark", Verdict::Unknown, "there is no run");
    };
    let run = match Run::load(&layout.results.join(&name)) {
        Ok(run) => run,
        Err(error) => return Check::new("benchmark", Verdict::Failed, format!("{error:#}")),
    };
    let conditions = &run.conditions;
    let faults = [
        (!run.failures.is_empty(), "has failures"),
        (conditions.emulated, "was emulated"),
        (
            conditions.governor.as_deref() != Some("performance"),
            "did not have the performance governor",
        ),
        (
            conditions.throttled == Some(true),
            "was throttled, so the board needs cooling or a better supply",
        ),
    ];
    match Vec::from_iter(faults.into_iter().filter_map(|(is_so, fault)| is_so.then_some(fault))) {
        none if none.is_empty() => {
            Check::new("benchmark", Verdict::Ok, format!("{name} ran at full speed"))
        }
        faults => {
            Check::new("benchmark", Verdict::Warning, format!("{name} {}", faults.join(", and ")))
        }
    }
}
