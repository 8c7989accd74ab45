//! What an unfinished run has already, so that only the rest is measured.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    time::Duration,
};

use anyhow::{anyhow, Result};
use pqiot_results::{Metric, Results, Sample, Series};
use pqiot_runs::{Connections, Run, Scenario, Suite};

use crate::{metadata::describe, series_state::SeriesState, BadPlan, Plan};

#[derive(Default)]
pub struct ResumedState {
    /// Each series names only its library. The code path is not known until a worker has started.
    states: HashMap<Series, SeriesState>,
    connections: Vec<Connections>,
}

impl ResumedState {
    pub fn of(results: &Results) -> Self {
        let mut states = HashMap::<Series, SeriesState>::new();
        for sample in &results.samples {
            let series = Series {
                suite: sample.suite,
                algorithm: sample.algorithm.clone(),
                implementation: sample.library().to_owned(),
                scenario: sample.scenario.clone(),
                repeat: sample.repeat,
            };
            let state = states.entry(series).or_default();
            state.samples = state.samples.max(sample.iteration.saturating_add(1));
            if (sample.suite, sample.metric) == (Suite::Cpu, Metric::Time) {
                state.spend(&sample.operation, Duration::from_nanos(sample.value as u64));
            }
        }
        Self { states, connections: results.run.connections.clone() }
    }

    /// Returns what was measured of `series`, which must name its library without a code path.
    pub fn state(&self, series: &Series) -> SeriesState {
        let mut state = self.states.get(series).cloned().unwrap_or_default();
        let connections = self.connections.iter().find(|known| {
            (Suite::Handshake, &known.algorithm, &known.scenario)
                == (series.suite, &series.algorithm, &series.scenario)
        });
        if let Some(used) = connections.and_then(|known| known.repeats.get(series.repeat as usize))
        {
            state.failed = used.failed;
            state.spent = Duration::try_from_secs_f64(used.seconds).unwrap_or_default();
        }
        state
    }
}

pub fn refusal(dir: &Path) -> BadPlan {
    BadPlan(format!("cannot resume the run in {}", dir.display()))
}

/// Loads the run in `dir`. Fails if `plan` cannot continue it on this machine.
pub fn load(plan: &Plan, dir: &Path) -> Result<Results> {
    let results = Results::load(dir)?;
    let edited =
        results.edited.first().map(|file| format!("its {file} has been edited or removed"));
    edited.or(mismatch(&results.run, &describe(plan)?)).map_or(Ok(results), |why| Err(anyhow!(why)))
}

/// Returns the first difference that makes the samples of `now` incomparable with those of `then`.
fn mismatch(then: &Run, now: &Run) -> Option<String> {
    let names = |run: &Run| Vec::from_iter(run.algorithms.iter().map(|facts| facts.name.clone()));
    let parts = |run: &Run| {
        let json = serde_json::json!({
            "machine": run.machine, "versions": run.versions, "build": run.build, "settings": run.settings,
        });
        let parts = json.as_object().into_iter().flatten();
        let fields = parts.flat_map(|(part, object)| {
            object
                .as_object()
                .into_iter()
                .flatten()
                .map(move |(name, value)| (format!("{part}.{name}"), value.to_string()))
        });
        let algorithms = ("list of algorithms".to_owned(), names(run).join(","));
        Vec::from_iter(fields.chain([algorithms]))
    };
    let then = HashMap::<_, _>::from_iter(parts(then));
    parts(now).into_iter().find_map(|(name, now)| match then.get(&name) {
        Some(then) if *then == now => None,
        Some(then) => Some(format!("its {name} was {then}, and would now be {now}")),
        None => Some(format!("its run.json lacks {name}")),
    })
}

/// Drops the iterations that were cut short, and the series that failed, which get another try.
pub fn prune(results: &mut Results) {
    let failures = std::mem::take(&mut results.run.failures);
    results
        .samples
        .retain(|sample| !failures.iter().any(|failure| sample.is_invalidated_by(failure)));

    let is_whole = {
        let last_rows = results.samples.iter().filter(|sample| ends_an_iteration(sample));
        let whole = HashSet::<_>::from_iter(
            last_rows.map(|sample| (sample.series(), sample.repeat, sample.iteration)),
        );
        Vec::from_iter(
            results
                .samples
                .iter()
                .map(|sample| whole.contains(&(sample.series(), sample.repeat, sample.iteration))),
        )
    };
    let mut is_whole = is_whole.into_iter();
    results.samples.retain(|_| is_whole.next().unwrap_or_default());

    let kept = HashSet::<_>::from_iter(results.samples.iter().map(Sample::series));
    results.curves.retain(|point| {
        kept.contains(&(Suite::Memory, &point.algorithm, &point.implementation, &Scenario::DEFAULT))
    });
    results.run.connections.retain(|connections| {
        kept.iter().any(|&(suite, algorithm, _, scenario)| {
            (suite, algorithm, scenario)
                == (Suite::Handshake, &connections.algorithm, &connections.scenario)
        })
    });
}

/// Returns true for the row that a suite writes last in an iteration. Only cycles may follow it.
fn ends_an_iteration(sample: &Sample) -> bool {
    match sample.metric {
        Metric::Bytes => true,
        Metric::FlashBytes => ["decaps", "verify", "resume"].contains(&&*sample.operation),
        Metric::Time | Metric::PeakMemory => {
            ["decaps", "verify", "decrypt"].contains(&&*sample.operation)
        }
        _ => false,
    }
}
