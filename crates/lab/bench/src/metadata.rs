//! What run.json says before anything is measured: the machine, the versions and the settings.

use std::time::SystemTime;

use anyhow::Result;
use pqiot_catalogue::Algorithm;
use pqiot_runs::{AlgorithmFacts, Conditions, Outcome, Run, FORMAT_VERSION};

use crate::{machine, tools, Plan};

/// Describes a run of `plan` that starts now on this machine.
pub fn describe(plan: &Plan) -> Result<Run> {
    let mut versions = tools::versions(plan);
    versions.extend(
        pqiot_algorithms::library_versions()
            .map(|(name, version)| (name.to_owned(), version.to_owned())),
    );
    versions.insert("pqiot".to_owned(), env!("CARGO_PKG_VERSION").to_owned());
    versions.insert("paho".to_owned(), pqiot_clients::paho_version()?);
    Ok(Run {
        format_version: FORMAT_VERSION,
        outcome: Outcome::Running,
        started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        seconds: 0.0,
        machine: machine::describe(),
        versions,
        build: pqiot_algorithms::build_settings()
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .into(),
        settings: plan.settings(),
        conditions: Conditions::default(),
        algorithms: plan.algorithms.iter().copied().map(facts).collect::<Result<_>>()?,
        connections: Vec::new(),
        failures: Vec::new(),
        notes: plan.all_notes(),
        written: None,
    })
}

/// Returns the algorithm's entry in `pqiot algorithms --json`, without its code paths.
fn facts(algorithm: &Algorithm) -> Result<AlgorithmFacts> {
    let mut entry = serde_json::to_value(algorithm)?;
    entry["tls_library"] = algorithm.primary().library().into();
    Ok(serde_json::from_value(entry)?)
}
