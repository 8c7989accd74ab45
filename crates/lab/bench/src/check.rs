//! Refuses a plan that cannot be carried out, before anything is measured.

use pqiot_runs::{Factor, Method, Scenario, Suite};

use crate::{plan::Plan, stage::Stage};

/// samples.csv would otherwise pass the 1 GiB up to which it can be read.
const MAX_ROWS: u64 = 15_000_000;
const ROWS_FOR_EACH_ROUND: u64 = 9;
const ROWS_FOR_EACH_CONNECTION: u64 = 12;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadPlan(pub(crate) String);

pub fn check(plan: &Plan) -> Result<(), BadPlan> {
    let why = bad_m4(plan)
        .or_else(|| bad_sweep(plan))
        .or_else(|| bad_choice(plan))
        .or_else(|| too_large(plan));
    why.map_or(Ok(()), |why| Err(BadPlan(why)))
}

fn bad_m4(plan: &Plan) -> Option<String> {
    match &plan.m4 {
        Some(m4) => m4.fault(&plan.algorithms),
        None => plan.suites.contains(&Suite::M4).then(|| {
            "the m4 suite needs --m4, with m4-bench-emulated.elf or a board's serial port"
                .to_owned()
        }),
    }
}

fn bad_choice(plan: &Plan) -> Option<String> {
    let (stages, methods) = (plan.stages(), plan.methods());
    let connects = plan.suites.contains(&Suite::Handshake);
    let is_unused =
        |&&method: &&Method| stages.iter().all(|stage| stage.scenario != Scenario::of(method));
    if let Some(method) = plan.chosen_methods.iter().flatten().find(is_unused) {
        return Some(format!("none of the chosen suites has the scenario {method}"));
    }
    let needs_groups = plan.suites == [Suite::Handshake] || !plan.sweeps.is_empty();
    let why = if needs_groups && plan.groups().next().is_none() {
        "the handshake suite measures KEMs whose keys fit TLS, and none is chosen; signatures go in --pki"
    } else if methods.contains(&Method::Liboqs)
        && connects
        && plan.cases(&Stage::of(Suite::Handshake, Method::Liboqs)).is_empty()
    {
        "the scenario liboqs is for ML-KEM, X25519MLKEM768 and PKIs with ML-DSA, and none is chosen"
    } else if stages.iter().all(|stage| plan.cases(stage).is_empty()) {
        "the chosen scenarios measure KEMs, and none is chosen"
    } else if methods.contains(&Method::Energy) && plan.sensor.is_none() {
        "the scenario energy needs a power sensor; name its folder with --power-sensor"
    } else if plan.link.is_some() && !connects {
        "--link is for the handshake suite, which is not chosen"
    } else {
        return None;
    };
    Some(why.to_owned())
}

fn bad_sweep(plan: &Plan) -> Option<String> {
    plan.sweeps.iter().enumerate().find_map(|(place, sweep)| {
        let factor = sweep.factor;
        if !plan.suites.contains(&Suite::Handshake) {
            Some("a sweep is for the handshake suite, which is not chosen".to_owned())
        } else if plan.sweeps[..place].iter().any(|earlier| earlier.factor == factor) {
            Some(format!("{factor} is swept twice; give all its values in one sweep"))
        } else if plan.local_pki().is_none() && !matches!(factor, Factor::Clients | Factor::Payload)
        {
            Some(format!("a sweep of {factor} needs the suite's own broker; leave out --broker"))
        } else {
            None
        }
    })
}

fn too_large(plan: &Plan) -> Option<String> {
    let rows = plan.stages().into_iter().map(|stage| {
        let each = match stage.suite {
            Suite::Cpu => u64::from(plan.operations.samples) * ROWS_FOR_EACH_ROUND,
            Suite::M4 => u64::from(plan.operations.samples) * ROWS_FOR_EACH_CONNECTION,
            Suite::Memory => ROWS_FOR_EACH_ROUND,
            Suite::Handshake => {
                u64::from(plan.connection_quota(&stage.scenario).attempts())
                    * ROWS_FOR_EACH_CONNECTION
            }
        };
        each * plan.cases(&stage).len() as u64
    });
    let millions = rows.sum::<u64>().div_ceil(1_000_000);
    (millions * 1_000_000 > MAX_ROWS).then(|| {
        format!(
            "this run could write {millions} million rows, and a report reads up to {} million; \
             choose fewer algorithms, iterations, repeats or points",
            MAX_ROWS / 1_000_000
        )
    })
}
