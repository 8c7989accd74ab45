//! How far a run's figures can be relied on, and why.

use pqiot_results::{Metric, Statistics, Summary};
use pqiot_runs::{busy_percent, handshake_busy_percent, Outcome, Scenario, Suite};
use serde::Serialize;

use crate::{clock::Clock, data::Data, m4::M4, wording::list};

/// With fewer samples, a median's interval spans more than the middle third of them.
const ENOUGH_SAMPLES: f64 = 30.0;
/// Repeats that typically differ by more than this hide differences that matter.
const MAX_REPEAT_SPREAD_PERCENT: f64 = 10.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum TrustLevel {
    Poor,
    Limited,
    Good,
}

#[derive(Debug, Serialize)]
pub struct Trust {
    pub level: TrustLevel,
    pub verdict: String,
    /// The gravest comes first.
    pub reasons: Vec<String>,
}

/// A fact about the run, with the most trust that it allows.
type Reason = (TrustLevel, String);

impl Trust {
    pub fn of(data: &Data) -> Self {
        let mut reasons = if M4::is_alone_in(data) { Vec::new() } else { conditions(data) };
        reasons.extend(completeness(data).into_iter().chain(samples(data)).chain(repeats(data)));
        reasons.sort_by_key(|reason| reason.0);
        let level = reasons.first().map_or(TrustLevel::Good, |reason| reason.0);
        let reasons = reasons.into_iter().map(|reason| reason.1).collect();
        Self { level, verdict: verdict(data, level), reasons }
    }
}

/// Says which of the figures that the run has can be relied on.
fn verdict(data: &Data, level: TrustLevel) -> String {
    let has = |metric| data.summaries().iter().any(|summary| summary.of.metric == metric);
    let counts = [
        (Metric::Bytes, "bytes"),
        (Metric::PeakMemory, "memory"),
        (Metric::FlashBytes, "sizes on the M4"),
    ];
    let counts = list(counts.into_iter().filter(|count| has(count.0)).map(|count| count.1));
    match (level, counts.is_empty()) {
        _ if !data.results.edited.is_empty() => {
            "Its files were edited, so it vouches for no figure.".to_owned()
        }
        _ if data.summaries().is_empty() => "It has no figures.".to_owned(),
        (TrustLevel::Good, _) => "Nothing was seen to disturb it.".to_owned(),
        _ if !has(Metric::Time) => format!("Rely on its {counts}."),
        (TrustLevel::Poor, true) => "Do not rely on its times.".to_owned(),
        (TrustLevel::Poor, false) => format!("Rely on its {counts}, and not on its times."),
        (TrustLevel::Limited, true) => "Take its times as a guide.".to_owned(),
        (TrustLevel::Limited, false) => {
            format!("Rely on its {counts}, and take its times as a guide.")
        }
    }
}

fn conditions(data: &Data) -> Vec<Reason> {
    use TrustLevel::{Limited, Poor};
    let run = data.run;
    let mut reasons = Vec::new();
    let mut add = |level, text: &str| reasons.push((level, text.to_owned()));
    if !data.ranks_times() {
        add(Poor, "It was emulated, so no time is ranked.");
    } else if run.machine.virtual_machine {
        add(Limited, "It ran in a virtual machine, which may share its core unseen.");
    }
    if run.conditions.throttled == Some(true) {
        add(Poor, "The processor was throttled.");
    }
    if let Some(percent) = busy_percent(run) {
        let level = if data.clock == Clock::Thread { Limited } else { Poor };
        let clock = data.clock;
        add(
            level,
            &format!("Other programs took {percent}% of its core, and CPU times are by {clock}."),
        );
    }
    if let Some(percent) = handshake_busy_percent(run) {
        add(
            Limited,
            &format!("Other programs took {percent}% of the time between its connections."),
        );
    }
    if run.conditions.deviating_links().next().is_some() {
        add(Limited, "The emulated link was not as asked for.");
    }
    reasons
}

fn completeness(data: &Data) -> Vec<Reason> {
    let (run, edited) = (data.run, &data.results.edited);
    let mut reasons = Vec::new();
    if !edited.is_empty() {
        reasons.push((TrustLevel::Poor, format!("Values were changed in {}.", list(edited))));
    }
    if data.summaries().is_empty() {
        reasons.push((TrustLevel::Poor, "Nothing was measured.".to_owned()));
    }
    if matches!(run.outcome, Outcome::Interrupted | Outcome::Running) {
        reasons.push((TrustLevel::Limited, "It did not finish.".to_owned()));
    }
    if !run.failures.is_empty() {
        let text = format!(
            "{} of its series failed, and no figure is given for them.",
            run.failures.len()
        );
        reasons.push((TrustLevel::Limited, text));
    }
    reasons
}

/// Returns the times of `suite` that the conclusions rest on.
fn times<'a>(data: &'a Data, suite: Suite) -> impl Iterator<Item = &'a Summary<'a>> {
    let metric = match suite {
        Suite::Cpu => data.clock.metric(),
        Suite::M4 => M4::of(data).map_or(Metric::Cycles, |m4| m4.work),
        _ => Clock::Wall.metric(),
    };
    data.summaries().iter().filter(move |Summary { of, .. }| {
        (of.suite, &of.scenario, of.metric) == (suite, &Scenario::DEFAULT, metric)
    })
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    Statistics::of(&Vec::from_iter(values)).map(|statistics| statistics.median)
}

fn samples(data: &Data) -> Option<Reason> {
    let suites = [
        (Suite::Cpu, "an operation"),
        (Suite::Handshake, "a connection"),
        (Suite::M4, "each figure for the M4"),
    ];
    let counts = Vec::from_iter(suites.into_iter().filter_map(|(suite, what)| {
        Some((median(times(data, suite).map(|summary| summary.statistics.n as f64))?, what))
    }));
    let typical = list(counts.iter().map(|(count, what)| format!("{count:.0} of {what}")));
    match counts.iter().map(|count| count.0).reduce(f64::min)? {
        ..ENOUGH_SAMPLES => Some((
            TrustLevel::Limited,
            format!("It has few samples, typically {typical}, so many differences are ties."),
        )),
        _ => Some((TrustLevel::Good, format!("Its samples are typically {typical}."))),
    }
}

fn repeats(data: &Data) -> Option<Reason> {
    let all = || times(data, Suite::Cpu).chain(times(data, Suite::Handshake));
    let count = all().map(|summary| summary.repeat_medians.len()).max()?;
    let spreads = all().filter_map(|summary| {
        summary.repeat_range().map(|(least, most)| 100.0 * (most - least) / summary.median.value)
    });
    let Some(spread) = median(spreads) else {
        let text = "It has no repeats, so its intervals leave out the spread between runs; --repeats adds that.";
        return Some((TrustLevel::Good, text.to_owned()));
    };
    let level =
        if spread > MAX_REPEAT_SPREAD_PERCENT { TrustLevel::Limited } else { TrustLevel::Good };
    Some((level, format!("The medians of its {count} repeats typically differ by {spread:.1}%, which its intervals include.")))
}
