//! What an unfinished run has already, so that only the rest is measured.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    time::Duration,
};

use anyhow::{anyhow, Result};
use pqiot_results::{Metric, Results, Sample, Series};
use pqiot_runs::{Run, Scenario, Suite};

use crate::{session::describe, turns::Standing, BadPlan, Plan};

/// The algorithm and its library: a worker has yet to tell the code path.
type Key = (Suite, String, String, Scenario);

#[derive(Default)]
pub struct Earlier(HashMap<Key, Standing>);

impl Earlier {
    pub fn of(results: &Results) -> Self {
        let mut all = HashMap::<Key, Standing>::new();
        for it in &results.samples {
            let key =
                (it.suite, it.algorithm.clone(), it.library().to_owned(), it.scenario.clone());
            let standing = all.entry(key).or_default();
            standing.samples = standing.samples.max(it.iteration.saturating_add(1));
            match (it.suite, it.metric) {
                (Suite::Cpu, Metric::Time) => {
                    standing.spend(&it.operation, Duration::from_nanos(it.value as u64))
                }
                (_, Metric::RoundTrip) => standing.round_trips.push(it.value),
                _ => {}
            }
        }
        for ((_, algorithm, _, scenario), standing) in
            all.iter_mut().filter(|it| it.0 .0 == Suite::Handshake)
        {
            if let Some(it) = results.run.connections_of(algorithm, scenario) {
                standing.missed = it.failed;
                standing.spent = Duration::try_from_secs_f64(it.seconds).unwrap_or_default();
            }
        }
        Self(all)
    }

    /// `series` still names only its library.
    pub fn standing(&self, series: &Series) -> Standing {
        let Series { suite, algorithm, implementation, scenario } = series.clone();
        self.0.get(&(suite, algorithm, implementation, scenario)).cloned().unwrap_or_default()
    }
}

pub fn refusal(dir: &Path) -> BadPlan {
    BadPlan(format!("cannot resume the run in {}", dir.display()))
}

/// The run in `dir`, if `plan` can go on with it here.
pub fn load(plan: &Plan, dir: &Path) -> Result<Results> {
    let results = Results::load(dir)?;
    let edited =
        results.edited.first().map(|file| format!("its {file} has been edited or removed"));
    edited.or(obstacle(&results.run, &describe(plan)?)).map_or(Ok(results), |why| Err(anyhow!(why)))
}

/// Why the samples of `now` could not stand beside those of `then`.
fn obstacle(then: &Run, now: &Run) -> Option<String> {
    let names = |run: &Run| Vec::from_iter(run.algorithms.iter().map(|it| it.name.clone()));
    let parts = |run: &Run| {
        let json = serde_json::json!({
            "machine": run.machine, "versions": run.versions, "build": run.build, "settings": run.settings,
        });
        let parts = json.as_object().into_iter().flatten();
        let fields = parts.flat_map(|(part, it)| {
            it.as_object()
                .into_iter()
                .flatten()
                .map(move |(name, it)| (format!("{part}.{name}"), it.to_string()))
        });
        let algorithms = ("list of algorithms".to_owned(), names(run).join(","));
        Vec::from_iter(fields.chain([algorithms]))
    };
    let then = HashMap::<_, _>::from_iter(parts(then));
    parts(now).into_iter().find_map(|(name, now)| match then.get(&name) {
        Some(then) if *then == now => None,
        Some(then) => Some(format!("its {name} was {then}, and would now be {now}")),
        None => Some(format!("an older pqiot made it, without {name}")),
    })
}

/// Drops the iterations that were cut short, and the series that failed, which get another try.
pub fn prune(results: &mut Results) {
    let failures = std::mem::take(&mut results.run.failures);
    results.samples.retain(|it| !failures.iter().any(|failure| it.is_spoilt_by(failure)));

    let is_whole = {
        let last_rows = results.samples.iter().filter(|it| ends_an_iteration(it));
        let whole = HashSet::<_>::from_iter(last_rows.map(|it| (it.series(), it.iteration)));
        Vec::from_iter(
            results.samples.iter().map(|it| whole.contains(&(it.series(), it.iteration))),
        )
    };
    let mut is_whole = is_whole.into_iter();
    results.samples.retain(|_| is_whole.next().unwrap_or_default());

    let kept = HashSet::<_>::from_iter(results.samples.iter().map(Sample::series));
    results.curves.retain(|it| {
        kept.contains(&(Suite::Memory, &it.algorithm, &it.implementation, &Scenario::DEFAULT))
    });
    results.run.connections.retain(|it| {
        kept.iter().any(|&(suite, algorithm, _, scenario)| {
            (suite, algorithm, scenario) == (Suite::Handshake, &it.algorithm, &it.scenario)
        })
    });
}

/// Every suite writes this row after the others of its iteration. Only cycles may follow.
fn ends_an_iteration(sample: &Sample) -> bool {
    match sample.metric {
        Metric::Bytes => true,
        Metric::Time | Metric::PeakMemory => {
            ["decaps", "verify", "decrypt"].contains(&&*sample.operation)
        }
        _ => false,
    }
}
