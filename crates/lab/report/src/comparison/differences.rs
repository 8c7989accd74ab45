//! The differences between two runs, besides their machines, that may explain a ratio.

use std::collections::BTreeMap;

use pqiot_results::Results;
use pqiot_runs::{M4Firmware, Run};

use super::Pair;

pub fn warnings(a: &Results, b: &Results, pairs: &[Pair]) -> Vec<String> {
    let mut warnings = Vec::new();
    for (side, results) in [("A", a), ("B", b)] {
        let run = &results.run;
        warnings.extend(
            crate::all_warnings(results).iter().map(|warning| format!("{side}: {warning}")),
        );
        warnings
            .extend(run.failures.iter().map(|failure| format!("{side} had a failure: {failure}")));
        let unpaired = run
            .algorithms
            .iter()
            .filter(|facts| !pairs.iter().any(|pair| pair.algorithm == facts.name));
        let unpaired = Vec::from_iter(unpaired.map(|facts| &*facts.name)).join(", ");
        warnings.extend(
            (!unpaired.is_empty())
                .then(|| format!("{side} has these with no counterpart: {unpaired}.")),
        );
    }
    let of_b = conditions(&b.run);
    for (what, first) in conditions(&a.run) {
        if let Some(second) = of_b.get(&what).filter(|&second| *second != first) {
            warnings.push(format!("They differ in {what}: {first} in A, and {second} in B."));
        }
    }
    warnings
}

fn conditions(run: &Run) -> BTreeMap<String, String> {
    let suites = Vec::from_iter(run.settings.suites.iter().map(ToString::to_string)).join(" + ");
    let sweeps = Vec::from_iter(run.settings.sweeps.iter().map(ToString::to_string)).join(" + ");
    let mut all = BTreeMap::from([
        ("the suites".to_owned(), suites),
        ("the profile".to_owned(), run.settings.profile.to_string()),
        ("the sweeps".to_owned(), if sweeps.is_empty() { "none".to_owned() } else { sweeps }),
        ("--portable".to_owned(), run.settings.portable.to_string()),
        ("being a virtual machine".to_owned(), run.machine.virtual_machine.to_string()),
    ]);
    all.extend(
        run.conditions.governor.clone().map(|governor| ("the governor".to_owned(), governor)),
    );
    if let Some(M4Firmware { board, release, libraries, compilers, .. }) = &run.conditions.m4 {
        let facts = [
            ("board", board),
            ("release", release),
            ("libraries", libraries),
            ("compilers", compilers),
        ];
        all.extend(facts.map(|(what, value)| (format!("the M4's {what}"), value.clone())));
    }
    if let Some(first) = run.connections.iter().find(|over| over.scenario.point.is_none()) {
        all.extend(
            [("the link", &first.link), ("the certificates", &first.pki)]
                .map(|(what, value)| (what.to_owned(), value.clone())),
        );
    }
    all.extend(
        run.versions
            .iter()
            .map(|(name, version)| (format!("the version of {name}"), version.clone())),
    );
    // The target is the machine's, which is what is being compared.
    let build = run.build.iter().filter(|(name, _)| *name != "target");
    all.extend(build.map(|(name, value)| (format!("the build's {name}"), format!("{value:?}"))));
    let specifications = run
        .algorithms
        .iter()
        .map(|facts| (format!("the specification of {}", facts.name), facts.specification.clone()));
    all.extend(specifications);
    // The files' digests differ whenever the processors do, so only the choices are compared.
    for (name, module) in
        run.algorithms.iter().filter_map(|facts| Some((&facts.name, facts.module.as_ref()?)))
    {
        all.insert(format!("the flags of the module {name}"), format!("{:?}", module.flags));
        all.insert(format!("the files of the module {name}"), module.sources.join(" + "));
    }
    all
}
