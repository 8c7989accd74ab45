//! Pairs up the quantities that two runs share.

use pqiot_results::{Metric, Results, Sample};
use pqiot_runs::{busy_percent, is_emulated, Factor};
use serde::Serialize;

use super::{differences, Pair, Quantity, Test};
use crate::m4::subject_of;

const METRICS: [Metric; 11] = [
    Metric::Time,
    Metric::Cycles,
    Metric::PeakMemory,
    Metric::Packets,
    Metric::Bytes,
    Metric::Energy,
    Metric::Instructions,
    Metric::StackBytes,
    Metric::HeapBytes,
    Metric::FlashBytes,
    Metric::LinkBytes,
];

#[derive(Serialize)]
pub struct Comparison<'a> {
    /// The two machines.
    pub a: String,
    pub b: String,
    pub warnings: Vec<String>,
    pub ratios: Vec<Pair<'a>>,
    pub tests: Vec<Test<'a>>,
}

impl<'a> Comparison<'a> {
    pub fn of(a: &'a Results, b: &'a Results) -> Self {
        let of_b = b.summaries();
        let mut ratios = Vec::new();
        // On an idle machine the thread's CPU time only repeats the wall time.
        let was_busy = [a, b].iter().any(|results| busy_percent(&results.run).is_some());
        let is_shown =
            |metric| METRICS.contains(&metric) || (was_busy && metric == Metric::CpuTime);
        for first in a.summaries().iter().filter(|summary| is_shown(summary.of.metric)) {
            let key =
                |sample: &'a Sample| (Quantity::of(sample), &sample.algorithm, sample.library());
            let second = of_b.iter().find(|summary| key(summary.of) == key(first.of));
            let facts = a.run.algorithms.iter().find(|facts| facts.name == first.of.algorithm);
            ratios.extend(second.zip(facts).map(|(second, facts)| Pair::new(facts, first, second)));
        }
        ratios.sort_by(|first, second| {
            place(first.quantity).partial_cmp(&place(second.quantity)).expect("none is NaN")
        });
        let in_emulator = is_emulated(&a.run) || is_emulated(&b.run);
        let mut tests: Vec<Test> = Vec::new();
        for quantity in ratios.iter().map(|pair| pair.quantity) {
            if !tests.iter().any(|test| test.quantity == quantity) {
                tests.push(Test::new(quantity, &ratios, in_emulator));
            }
        }
        let warnings = differences::warnings(a, b, &ratios);
        Self { a: subject_of(&a.run), b: subject_of(&b.run), warnings, ratios, tests }
    }
}

/// Puts a sweep's points after the other scenarios, in rising order, and the thread's times last.
fn place(quantity: Quantity) -> (bool, Option<(Factor, Option<f64>)>) {
    let point = quantity.scenario.point.as_ref().map(|point| (point.factor, point.number()));
    (quantity.metric == Metric::CpuTime, point)
}
