//! Narrows a run's algorithms down to the choices that meet the user's requirements.

use pqiot_runs::AlgorithmFacts;

use super::{
    choice::Choice,
    requirements::{NoAdvice, Requirements},
};
use crate::{
    basis::Basis,
    cost::Cost,
    data::{in_catalogue, Data},
    m4::M4,
    ranking::Candidate,
};

/// Returns the choices within the limits. They all have one of `pkis`, unless none of those fits.
pub fn choices<'a>(
    data: &'a Data,
    requirements: &Requirements,
    pkis: &[&'a str],
) -> Result<Vec<Choice<'a>>, NoAdvice> {
    let sound = sound_kems(data);
    check_measured(data, &sound, requirements)?;
    let kems = by_status_and_level(&sound, requirements).map_err(NoAdvice::Unmet)?;
    let mut choices = Vec::new();
    for alone in kems.iter().map(|kem| Choice::alone(data, kem)) {
        choices.push(alone);
        choices.extend(pkis.iter().filter_map(|pki| alone.with(data, pki)));
    }
    let mut scope = match (kems.len() == sound.len(), requirements.level) {
        (true, _) => "nothing in this run that can be advised",
        (false, ..=1) => "no standard in this run",
        (false, _) => "nothing that meets the other limits",
    };
    for (cost, most) in requirements.limits() {
        let (within, beyond): (Vec<_>, _) = choices
            .into_iter()
            .partition(|choice| choice.demand(cost).is_some_and(|demand| demand <= most));
        if within.is_empty() {
            let (limit, least) = (cost.show(most), least_of(&beyond, cost).unwrap_or_default());
            return Err(NoAdvice::Unmet(format!("{scope} has {cost} within {limit}{least}")));
        }
        if !beyond.is_empty() {
            scope = "nothing that meets the other limits";
        }
        choices = within;
    }
    if choices.iter().any(|choice| choice.pki.is_some()) {
        choices.retain(|choice| choice.pki.is_some());
    }
    Ok(choices)
}

/// Returns the KEMs that a site can use and that nothing speaks against, as TLS runs them.
fn sound_kems<'a>(data: &'a Data) -> Vec<Candidate<'a>> {
    let is_group = |name: &str| in_catalogue(name).is_some_and(|known| known.tls_group().is_some());
    let sound = data.algorithms.iter().filter(|facts| facts.is_sound() && is_group(&facts.name));
    let mut all = Vec::from_iter(sound.map(|facts| Candidate::new(data, Basis::Deployed, facts)));
    // One that failed in a suite is not advisable, and could not be ranked fairly.
    let mut complete =
        Vec::from_iter(all.iter().map(|kem| kem.is_as_complete_as(&all))).into_iter();
    all.retain(|_| complete.next() == Some(true));
    all
}

fn check_measured(
    data: &Data,
    kems: &[Candidate],
    requirements: &Requirements,
) -> Result<(), NoAdvice> {
    let refuse = |why| Err(NoAdvice::Unmeasured(why));
    if M4::is_alone_in(data) {
        return refuse("the advice is for gateways, and this run has only the m4 suite".to_owned());
    }
    if kems.is_empty() {
        return refuse(
            "this run measured no sound post-quantum key exchange of the catalogue in all of its suites"
                .to_owned(),
        );
    }
    for cost in requirements.limits().map(|limit| limit.0).chain(requirements.priority.cost()) {
        if kems.iter().all(|kem| kem.figure(cost).is_none()) {
            let suite = cost.suite();
            return refuse(format!(
                "this run did not measure {cost}; that takes the {suite} suite"
            ));
        }
        if cost.is_time() && !data.ranks_times() {
            return refuse(format!(
                "this run was emulated, so its {cost} says nothing about a real board; choose by \
                 bytes, memory or level, or run it on the board"
            ));
        }
    }
    Ok(())
}

fn by_status_and_level<'a>(
    kems: &[Candidate<'a>],
    requirements: &Requirements,
) -> Result<Vec<&'a AlgorithmFacts>, String> {
    let allowed = kems.iter().filter(|kem| requirements.research || kem.is_standard());
    let mut allowed = Vec::from_iter(allowed.map(|kem| kem.algorithm));
    let highest = allowed.iter().map(|kem| kem.nist_level).max().ok_or(
        "no key exchange in this run is standardised; measure a standard such as ML-KEM-768, or \
         let `pqiot advise --research` choose among the others",
    )?;
    let level = requirements.level;
    if highest < level {
        let none = if allowed.len() == kems.len() {
            "nothing in this run that can be advised"
        } else {
            "no standard in this run"
        };
        return Err(format!("{none} has level {level}; the highest is {highest}"));
    }
    allowed.retain(|kem| kem.nist_level >= level);
    Ok(allowed)
}

fn least_of(choices: &[Choice], cost: Cost) -> Option<String> {
    let demands = choices.iter().filter_map(|choice| Some((choice, choice.demand(cost)?)));
    let (choice, least) = demands.min_by(|a, b| a.1.total_cmp(&b.1))?;
    let detail = match (cost, choice.connection_pki) {
        (Cost::Traffic | Cost::Latency, Some(pki)) => format!("with the certificates {pki}"),
        _ => format!("in {}, which a site uses", choice.kem.tls_library),
    };
    Some(format!("; the least is {}'s {}, {detail}", choice.kem.name, cost.show(least)))
}
