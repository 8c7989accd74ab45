//! A verdict on a published conclusion, and the checks that several conclusions share.

use pqiot_pages::format::{Unit, BYTES, MILLISECONDS};
use pqiot_results::Metric;
use pqiot_runs::{Method, Suite};

use crate::{
    data::{Data, CONNECT},
    ranking::EQUAL_WITHIN,
};

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum Verdict {
    Confirmed,
    #[strum(to_string = "Not confirmed")]
    NotConfirmed,
    #[strum(to_string = "Too close to call")]
    Close,
    #[strum(to_string = "Not tested")]
    Untested,
}

/// A verdict, with its evidence as a sentence.
pub struct Finding(pub Verdict, pub String);

/// Named figures of one kind.
pub type Figures = Vec<(String, f64)>;

pub fn untested(needs: &str) -> Finding {
    Finding(Verdict::Untested, format!("It takes {needs}."))
}

pub fn figures<'a>(
    names: impl IntoIterator<Item = &'a str>,
    of: impl Fn(&str) -> Option<f64>,
) -> Figures {
    names.into_iter().filter_map(|name| Some((name.to_owned(), of(name)?))).collect()
}

pub fn connection(data: &Data, algorithm: &str, metric: Metric) -> Option<f64> {
    data.entry(Suite::Handshake, Method::Default, algorithm)?.median(CONNECT, metric)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Extreme {
    Least,
    Most,
}

/// Checks that `claimed` is the least or the most of `all`. Returns None unless `all` has it and
/// one other.
pub fn check_extreme(end: Extreme, claimed: &str, all: &Figures, unit: Unit) -> Option<Finding> {
    let own = all.iter().find(|figure| figure.0 == claimed)?.1;
    let others = || all.iter().filter(|figure| figure.0 != claimed);
    let (rival, rival_value) = match end {
        Extreme::Least => others().min_by(|a, b| a.1.total_cmp(&b.1)),
        Extreme::Most => others().max_by(|a, b| a.1.total_cmp(&b.1)),
    }?;
    let lead = if end == Extreme::Least { rival_value / own } else { own / rival_value };
    // Counts of bytes have next to no noise.
    let within = if unit.name == BYTES.name { 1.0 } else { EQUAL_WITHIN };
    let verdict = match lead {
        _ if lead > within => Verdict::Confirmed,
        _ if lead * within < 1.0 => Verdict::NotConfirmed,
        _ => Verdict::Close,
    };
    let among = match (all.len() - 1, end) {
        (1, _) => ", the only other of them in this run".to_owned(),
        (count, Extreme::Least) => format!(", the least of the {count} others in this run"),
        (count, Extreme::Most) => format!(", the most of the {count} others in this run"),
    };
    Some(Finding(
        verdict,
        format!(
            "{claimed}: {} {}. {rival}: {}{among}.",
            unit.show(own),
            unit.name,
            unit.show(*rival_value)
        ),
    ))
}

/// Checks that none of `kems` takes over half as long again as the fastest curve.
pub fn check_near_curves(data: &Data, kems: &[&str]) -> Finding {
    let times = |names: &[&str]| {
        figures(names.iter().copied(), |name| connection(data, name, Metric::Time)).into_iter()
    };
    let curve = times(&["P-256", "X25519"]).min_by(|a, b| a.1.total_cmp(&b.1));
    let Some(((curve, base), (kem, time))) =
        curve.zip(times(kems).max_by(|a, b| a.1.total_cmp(&b.1)))
    else {
        return untested("the handshake suite with a curve and one of those KEMs");
    };
    let verdict = if time <= 1.5 * base { Verdict::Confirmed } else { Verdict::NotConfirmed };
    let [time_ms, base_ms] = [time, base].map(|nanoseconds| MILLISECONDS.show(nanoseconds));
    Finding(verdict, format!("The slowest of them in this run, {kem}, takes {time_ms} ms, which is {:.2}× {curve}'s {base_ms}. Up to 1.5× counts as near.", time / base))
}
