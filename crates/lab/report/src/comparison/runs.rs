//! Pairs up the quantities that two runs share.

use pqiot_results::{Metric, Results, Sample};
use pqiot_runs::machine_name;
use serde::Serialize;

use super::{differences, Pair, Quantity, Test};

const METRICS: [Metric; 6] = [
    Metric::Time,
    Metric::Cycles,
    Metric::PeakMemory,
    Metric::Packets,
    Metric::Bytes,
    Metric::Energy,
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
        for first in a.summaries().iter().filter(|summary| METRICS.contains(&summary.of.metric)) {
            let key =
                |sample: &'a Sample| (Quantity::of(sample), &sample.algorithm, sample.library());
            let second = of_b.iter().find(|summary| key(summary.of) == key(first.of));
            let facts = a.run.algorithms.iter().find(|facts| facts.name == first.of.algorithm);
            ratios.extend(second.zip(facts).map(|(second, facts)| Pair::new(facts, first, second)));
        }
        let mut tests: Vec<Test> = Vec::new();
        for quantity in ratios.iter().map(|pair| pair.quantity) {
            if !tests.iter().any(|test| test.quantity == quantity) {
                tests.push(Test::new(quantity, &ratios));
            }
        }
        let warnings = differences::warnings(a, b, &ratios);
        Self { a: machine_name(&a.run), b: machine_name(&b.run), warnings, ratios, tests }
    }
}
