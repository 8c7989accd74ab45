//! One quantity in two runs: each algorithm's ratio, and the tests over all of them.

use std::cmp::Ordering;

use pqiot_pages::format;
use pqiot_results::{Estimate, Metric, PairedTest, Ratio, Sample, Summary};
use pqiot_runs::{AlgorithmFacts, Method, Scenario, Suite};
use serde::Serialize;

/// What is measured, whatever the algorithm.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Quantity<'a> {
    pub suite: Suite,
    pub scenario: &'a Scenario,
    pub operation: &'a str,
    pub metric: Metric,
    pub unit: &'a str,
}

/// One algorithm from one library, in both runs.
#[derive(Serialize)]
pub struct Pair<'a> {
    #[serde(flatten)]
    pub quantity: Quantity<'a>,
    pub algorithm: &'a str,
    pub status: &'a str,
    pub a: Side<'a>,
    pub b: Side<'a>,
    /// B's median over A's.
    #[serde(flatten)]
    pub ratio: Option<Ratio>,
    pub verdict: Verdict,
    #[serde(skip)]
    pub(super) facts: &'a AlgorithmFacts,
    /// Whether it stands for its algorithm in the tests and the plots.
    #[serde(skip)]
    pub(super) is_main: bool,
}

/// How B's cost stands to A's.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    #[strum(to_string = "less in B")]
    Less,
    #[strum(to_string = "more in B")]
    More,
    #[strum(to_string = "a tie")]
    Tie,
    /// One side is an emulator's time, or a time that was taken only once.
    #[strum(to_string = "not ranked")]
    NotRanked,
}

impl Verdict {
    fn of(a: Estimate, b: Estimate) -> Self {
        match Ratio::verdict(a, b) {
            Some(Ordering::Less) => Self::Less,
            Some(Ordering::Greater) => Self::More,
            Some(Ordering::Equal) => Self::Tie,
            None => Self::NotRanked,
        }
    }
}

#[derive(Serialize)]
pub struct Side<'a> {
    pub implementation: &'a str,
    pub n: usize,
    pub median: f64,
}

/// Paired t-tests over the algorithms' medians.
#[derive(Serialize)]
pub struct Test<'a> {
    #[serde(flatten)]
    pub quantity: Quantity<'a>,
    pub algorithms: usize,
    pub raw: Option<PairedTest>,
    pub log: Option<PairedTest>,
    /// Whether the tests are withheld, since they would be on an emulator's times.
    pub emulated: bool,
}

impl<'a> Quantity<'a> {
    pub(super) fn of(sample: &'a Sample) -> Self {
        let Sample { suite, scenario, operation, metric, unit, .. } = sample;
        Self { suite: *suite, scenario, operation, metric: *metric, unit }
    }

    pub(super) fn shown_in(self) -> format::Unit {
        match (self.metric, self.suite) {
            (Metric::Time, Suite::Handshake) => format::MILLISECONDS,
            (Metric::Time | Metric::CpuTime, _) => format::MICROSECONDS,
            (Metric::Energy, _) => format::MICROJOULES,
            (Metric::Cycles, _) => format::CYCLES,
            (Metric::Instructions, _) => format::INSTRUCTIONS,
            (Metric::Packets, _) => format::PACKETS,
            _ => format::BYTES,
        }
    }

    /// Returns a title such as "keygen: time, µs".
    pub fn title(self) -> String {
        let scenario = match self.scenario {
            Scenario { point: None, pki: None, method: Method::Default } => String::new(),
            Scenario { point: None, pki: None, method: Method::AsPublished } => {
                ", as published".to_owned()
            }
            Scenario { point: Some(point), .. } => format!(", at {point}"),
            other => format!(", {other}"),
        };
        let metric = match self.metric {
            Metric::CpuTime => "the thread's CPU time".to_owned(),
            other => other.to_string().replace('_', " "),
        };
        let unit = self.shown_in().name;
        let unit = if metric.ends_with(unit) { String::new() } else { format!(", {unit}") };
        let place = if self.suite == Suite::M4 { " on the M4" } else { "" };
        format!("{}{place}{scenario}: {metric}{unit}", self.operation)
    }
}

impl<'a> Pair<'a> {
    pub const COLUMNS: [&'static str; 5] =
        ["A's median", "B's median", "B ÷ A", "95% interval", "verdict"];

    pub(super) fn new(facts: &'a AlgorithmFacts, a: &Summary<'a>, b: &Summary<'a>) -> Self {
        let side = |summary: &Summary<'a>| Side {
            implementation: &summary.of.implementation,
            n: summary.statistics.n,
            median: summary.statistics.median,
        };
        Self {
            quantity: Quantity::of(a.of),
            algorithm: &facts.name,
            status: &facts.status,
            a: side(a),
            b: side(b),
            ratio: Ratio::of(a.median, b.median).map(|ratio| {
                match a.values.len().min(b.values.len()) {
                    1 => Ratio { ci95_low: None, ci95_high: None, ..ratio },
                    _ => ratio,
                }
            }),
            verdict: Verdict::of(a.median, b.median),
            facts,
            is_main: a.of.library() == facts.tls_library
                || a.of.scenario.method == Method::Liboqs
                || a.of.suite == Suite::M4,
        }
    }

    /// One name, or both if the code paths differ.
    pub fn implementations(&self) -> String {
        match (self.a.implementation, self.b.implementation) {
            (a, b) if a == b => a.to_owned(),
            (a, b) => format!("{a}, {b}"),
        }
    }

    /// Returns the text under each of `COLUMNS`.
    pub fn cells(&self) -> [String; 5] {
        let (unit, show) = (self.quantity.shown_in(), |factor| format::TIMES.show(factor));
        let interval = self.ratio.and_then(|ratio| ratio.ci95_low.zip(ratio.ci95_high));
        [
            unit.show(self.a.median),
            unit.show(self.b.median),
            self.ratio.map_or("–".to_owned(), |ratio| show(ratio.ratio)),
            interval
                .map_or("–".to_owned(), |(low, high)| format!("{} to {}", show(low), show(high))),
            self.verdict.to_string(),
        ]
    }
}

impl<'a> Test<'a> {
    pub(super) fn new(quantity: Quantity<'a>, ratios: &[Pair], in_emulator: bool) -> Self {
        let its = ratios.iter().filter(|pair| pair.quantity == quantity && pair.is_main);
        let medians = Vec::from_iter(its.map(|pair| (pair.a.median, pair.b.median)));
        let emulated = in_emulator && quantity.metric.depends_on_speed();
        let (raw, log) = match emulated {
            true => (None, None),
            false => (PairedTest::of(&medians), PairedTest::of_logarithms(&medians)),
        };
        Self { quantity, algorithms: medians.len(), raw, log, emulated }
    }

    pub fn sentence(&self) -> String {
        let show = |test: Option<PairedTest>| match test {
            Some(PairedTest { t, p }) if p < 0.001 => format!("t = {t:.2}, p < 0.001"),
            Some(PairedTest { t, p }) => format!("t = {t:.2}, p = {p:.3}"),
            None => "none".to_owned(),
        };
        match (self.raw, self.log) {
            _ if self.emulated => {
                "No paired t-test: an emulator's times are not ranked.".to_owned()
            }
            (None, None) => {
                "No paired t-test: it takes two algorithms whose differences are not the same."
                    .to_owned()
            }
            (raw, log) => format!(
                "Paired t-test over {} algorithms. On the medians: {}. On their logarithms: {}.",
                self.algorithms,
                show(raw),
                show(log)
            ),
        }
    }
}
