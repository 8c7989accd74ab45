//! Chooses a key exchange from a run, within the user's limits (see docs/lab/choosing.md).

mod certificates;
mod requirements;

pub use certificates::{certificates, Certificates};
use pqiot_pages::format::{Unit, BYTES, MICROSECONDS, MILLISECONDS};
use pqiot_results::Results;
pub use requirements::{Priority, Requirements};
use serde::Serialize;

use crate::{
    data::Data,
    ranking::{candidate, rank, Candidate, EQUAL_WITHIN},
};

#[derive(Debug, Serialize)]
pub struct Advice {
    pub algorithm: String,
    pub status: String,
    pub nist_level: u8,
    pub cpu_ns: Option<f64>,
    pub connection_bytes: Option<f64>,
    pub memory_bytes: Option<f64>,
    pub latency_ns: Option<f64>,
    pub reason: String,
    /// The others that meet the limits.
    pub alternatives: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum NoAdvice {
    /// The run cannot answer that question.
    #[error("{0}")]
    Unmeasured(String),
    #[error("{0}")]
    Unmet(String),
}

#[derive(Clone, Copy)]
struct Cost {
    name: &'static str,
    suite: &'static str,
    unit: Unit,
    of: fn(&Candidate) -> Option<f64>,
}

const CPU: Cost =
    Cost { name: "CPU time", suite: "cpu", unit: MICROSECONDS, of: |kem| kem.costs[0] };
const TRAFFIC: Cost =
    Cost { name: "traffic", suite: "handshake", unit: BYTES, of: |kem| kem.costs[1] };
const MEMORY: Cost = Cost { name: "memory", suite: "memory", unit: BYTES, of: |kem| kem.costs[2] };
const LATENCY: Cost =
    Cost { name: "latency", suite: "handshake", unit: MILLISECONDS, of: |kem| kem.latency };

impl Cost {
    fn show(self, value: f64) -> String {
        format!("{} {}", self.unit.show(value), self.unit.name)
    }

    fn least<'a>(self, candidates: &[&'a Candidate<'a>]) -> Option<(f64, &'a Candidate<'a>)> {
        candidates
            .iter()
            .filter_map(|&kem| Some(((self.of)(kem)?, kem)))
            .min_by(|a, b| a.0.total_cmp(&b.0))
    }
}

/// `is_sound` knows today's catalogue, since an algorithm may have been broken since the run.
pub fn advise(
    results: &Results,
    requirements: &Requirements,
    is_sound: impl Fn(&str) -> bool,
) -> Result<Advice, NoAdvice> {
    let data = Data::new(results);
    let sound = results
        .run
        .algorithms
        .iter()
        .filter(|facts| facts.kind == "kem" && facts.is_sound() && is_sound(&facts.name));
    let measured = Vec::from_iter(sound.map(|facts| candidate(&data, facts)));
    // A KEM that failed in a suite is not advisable, and could not be ranked fairly.
    let count = |kem: &Candidate| kem.costs.iter().flatten().count();
    let most = measured.iter().map(count).max().filter(|&most| most > 0);
    let candidates = Vec::from_iter(measured.iter().filter(|kem| Some(count(kem)) == most));
    if candidates.is_empty() {
        return Err(NoAdvice::Unmeasured(
            "this run measured no sound post-quantum key exchange".to_owned(),
        ));
    }

    let limits = [
        (MEMORY, requirements.memory_bytes),
        (TRAFFIC, requirements.connection_bytes),
        (LATENCY, requirements.latency_ns),
    ];
    let limits = Vec::from_iter(limits.into_iter().filter_map(|(cost, most)| Some((cost, most?))));
    let mut needed = limits.iter().map(|limit| limit.0).chain(cost_of(requirements.priority));
    if let Some(Cost { name, suite, .. }) = needed.find(|cost| cost.least(&candidates).is_none()) {
        return Err(NoAdvice::Unmeasured(format!(
            "this run did not measure {name}; that takes the {suite} suite"
        )));
    }

    let ranked = rank(narrow(candidates, requirements, &limits).map_err(NoAdvice::Unmet)?);
    let (choice, why) = choose(&ranked, requirements.priority);
    let facts = choice.algorithm;
    let others =
        ranked.iter().map(|kem| kem.algorithm.name.clone()).filter(|name| *name != facts.name);
    Ok(Advice {
        algorithm: facts.name.clone(),
        status: facts.status.clone(),
        nist_level: facts.nist_level,
        cpu_ns: (CPU.of)(choice),
        connection_bytes: (TRAFFIC.of)(choice),
        memory_bytes: (MEMORY.of)(choice),
        latency_ns: (LATENCY.of)(choice),
        reason: match ranked.len() {
            1 => format!("It is the only one that meets the limits. {}", figures(choice)),
            count => format!("Of the {count} that meet the limits, {why}. {}", figures(choice)),
        },
        alternatives: others.collect(),
    })
}

fn cost_of(priority: Priority) -> Option<Cost> {
    match priority {
        Priority::Cpu => Some(CPU),
        Priority::Bytes => Some(TRAFFIC),
        Priority::Memory => Some(MEMORY),
        Priority::Latency => Some(LATENCY),
        Priority::Balanced | Priority::Level => None,
    }
}

/// Applies one limit after another, and names the first that leaves nothing.
fn narrow<'a>(
    mut candidates: Vec<&'a Candidate<'a>>,
    requirements: &Requirements,
    limits: &[(Cost, f64)],
) -> Result<Vec<&'a Candidate<'a>>, String> {
    let all = candidates.len();
    let among = |candidates: &[_]| {
        if candidates.len() == all {
            "in this run"
        } else {
            "that meets the other limits"
        }
    };
    candidates.retain(|kem| !requirements.standardised || kem.algorithm.status == "standard");
    let highest = candidates.iter().map(|kem| kem.algorithm.nist_level).max();
    let highest = highest.ok_or("nothing in this run is standardised")?;
    if highest < requirements.level {
        return Err(format!(
            "nothing {} has level {}; the highest is {highest}",
            among(&candidates),
            requirements.level
        ));
    }
    candidates.retain(|kem| kem.algorithm.nist_level >= requirements.level);
    for &(cost, most) in limits {
        let (among, least) = (among(&candidates), cost.least(&candidates));
        candidates.retain(|kem| (cost.of)(kem).is_some_and(|value| value <= most));
        if candidates.is_empty() {
            let least = least.map(|(value, kem)| {
                format!("; the least is {}'s {}", kem.algorithm.name, cost.show(value))
            });
            return Err(format!(
                "nothing {among} has {} within {}{}",
                cost.name,
                cost.show(most),
                least.unwrap_or_default()
            ));
        }
    }
    Ok(candidates)
}

/// Among equals, a standard goes first, and then the guideline's ranking decides.
fn choose<'a>(ranked: &[&'a Candidate<'a>], priority: Priority) -> (&'a Candidate<'a>, String) {
    let best_of = |is_equal: &dyn Fn(&Candidate) -> bool| {
        let equals = ranked.iter().filter(|kem| is_equal(kem));
        *equals
            .min_by_key(|kem| kem.algorithm.status != "standard")
            .expect("the best is among them")
    };
    if let Some((cost, (least, _))) =
        cost_of(priority).and_then(|cost| Some((cost, cost.least(ranked)?)))
    {
        let choice =
            best_of(&|kem| (cost.of)(kem).is_some_and(|value| value <= least * EQUAL_WITHIN));
        let nearly = if (cost.of)(choice) == Some(least) { "has" } else { "is within 5% of" };
        return (choice, format!("it {nearly} the least {}", cost.name));
    }
    if priority == Priority::Level {
        let highest = ranked.iter().map(|kem| kem.algorithm.nist_level).max();
        return (
            best_of(&|kem| Some(kem.algorithm.nist_level) == highest),
            "it has the highest level".to_owned(),
        );
    }
    (ranked[0], "it ranks first by CPU time and traffic, and then by memory".to_owned())
}

fn figures(choice: &Candidate) -> String {
    let measured = [CPU, TRAFFIC, MEMORY, LATENCY].into_iter();
    let figures = measured
        .filter_map(|cost| Some(format!("{} {}", cost.name, cost.show((cost.of)(choice)?))));
    format!("In this run: {}.", Vec::from_iter(figures).join("; "))
}
