//! What else than the machine may explain a ratio.

use std::collections::BTreeMap;

use pqiot_results::Results;
use pqiot_runs::Run;

use super::Pair;

pub fn warnings(a: &Results, b: &Results, pairs: &[Pair]) -> Vec<String> {
    let mut warnings = Vec::new();
    for (side, results) in [("A", a), ("B", b)] {
        let run = &results.run;
        warnings.extend(crate::all_warnings(results).iter().map(|it| format!("{side}: {it}")));
        warnings.extend(run.failures.iter().map(|it| format!("{side} had a failure: {it}")));
        let unpaired =
            run.algorithms.iter().filter(|it| !pairs.iter().any(|pair| pair.algorithm == it.name));
        let unpaired = Vec::from_iter(unpaired.map(|it| &*it.name)).join(", ");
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
    let mut all = BTreeMap::from([
        ("the suites".to_owned(), suites),
        ("the profile".to_owned(), run.settings.profile.to_string()),
        ("--portable".to_owned(), run.settings.portable.to_string()),
        ("being a virtual machine".to_owned(), run.machine.virtual_machine.to_string()),
    ]);
    all.extend(run.conditions.governor.clone().map(|it| ("the governor".to_owned(), it)));
    if let Some(first) = run.connections.first() {
        all.extend(
            [("the link", &first.link), ("the certificates", &first.pki)]
                .map(|(what, it)| (what.to_owned(), it.clone())),
        );
    }
    all.extend(
        run.versions.iter().map(|(name, it)| (format!("the version of {name}"), it.clone())),
    );
    // The target is the machine's, which is what is being compared.
    let build = run.build.iter().filter(|(name, _)| *name != "target");
    all.extend(build.map(|(name, it)| (format!("the build's {name}"), format!("{it:?}"))));
    let specifications = run
        .algorithms
        .iter()
        .map(|it| (format!("the specification of {}", it.name), it.specification.clone()));
    all.extend(specifications);
    all
}
