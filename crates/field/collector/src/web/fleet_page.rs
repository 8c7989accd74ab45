//! The fleet page: the problems, and then the gateways, which it searches and sorts.

use std::{cmp::Reverse, collections::BTreeMap};

use minijinja::{context, Value};
use pqiot_fleet::{Gateway, Kind, Report, State};
use pqiot_os::time::parse_rfc3339;
use pqiot_problems::Problem;
use strum::VariantNames;

use super::query::Query;

/// Of one code, this many problems are listed. A search for the code lists them all.
const MAX_LISTED: usize = 10;

#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
enum Column {
    Gateway,
    State,
    Problems,
    Release,
    Contact,
    Nodes,
    Waiting,
    Dropped,
}

/// The query may have `q`, with words that must all match, `sort`, with a column, and `reverse`.
pub fn content(report: &Report, query: &Query, now: i64) -> Value {
    let search = query.text("q").unwrap_or_default();
    let words = Vec::from_iter(search.split_whitespace().map(str::to_lowercase));
    let matches = |text: String| {
        let text = text.to_lowercase();
        words.iter().all(|word| text.contains(word))
    };
    let describe = |problem: &Problem| format!("{} {}", problem.code, problem.message);

    let mut gateways = Vec::from_iter(report.gateways.iter().filter(
        |Gateway { name, kind, state, release, problems, .. }| {
            let problems = Vec::from_iter(problems.iter().map(describe)).join(" ");
            matches(format!(
                "{name} {} {state} {} {problems}",
                if *kind == Kind::M4Node { "M4 node" } else { "" },
                release.as_deref().unwrap_or_default()
            ))
        },
    ));
    let (column, is_reversed) =
        (query.get("sort").unwrap_or(Column::Gateway), query.text("reverse").is_some());
    sort(&mut gateways, column);
    if is_reversed {
        gateways.reverse();
    }

    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (device, problem) in report
        .problems()
        .filter(|(device, problem)| matches(format!("{device} {}", describe(problem))))
    {
        groups.entry((problem.severity, problem.code)).or_default().push((device, problem));
    }
    let limit = if words.is_empty() { MAX_LISTED } else { usize::MAX };
    let groups = groups.into_values().map(|group| {
        let listed = group.iter().take(limit).map(|(device, problem)| context! { device, problem });
        context! { first => group[0].1, count => group.len(), listed => Vec::from_iter(listed) }
    });
    let link = |name: &str| {
        let is_sorted = name == column.to_string();
        let pairs = [
            ("q", search),
            ("sort", name),
            ("reverse", if is_sorted && !is_reversed { "1" } else { "" }),
        ];
        let pairs = pairs.into_iter().filter(|(_, value)| !value.is_empty());
        context! { name, is_sorted, query => form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish() }
    };
    let in_service = report.gateways.iter().filter(|gateway| gateway.state != State::Revoked);
    context! {
        search,
        is_reversed,
        groups => Vec::from_iter(groups),
        problem_count => report.problems().count(),
        broker_release => report.broker.release,
        columns => Vec::from_iter(Column::VARIANTS.iter().map(|name| link(name))),
        gateways => Vec::from_iter(gateways.into_iter().map(|gateway| facts(gateway, now))),
        has_gateways => !report.gateways.is_empty(),
        online => in_service.clone().filter(|gateway| gateway.state == State::Online).count(),
        total => in_service.count(),
    }
}

/// What needs attention comes first. Equal ones stay in the order of their names.
fn sort(gateways: &mut [&Gateway], column: Column) {
    gateways.sort_by_cached_key(|gateway| natural(&gateway.name));
    match column {
        Column::Gateway => {}
        Column::State => gateways.sort_by_key(|gateway| gateway.state),
        Column::Problems => gateways.sort_by_key(|gateway| Reverse(gateway.problems.len())),
        Column::Release => {
            gateways.sort_by_cached_key(|gateway| gateway.release.as_deref().map(natural))
        }
        Column::Contact => gateways.sort_by_key(|gateway| &gateway.last_contact),
        Column::Nodes => gateways.sort_by_key(|gateway| Reverse(gateway.nodes)),
        Column::Waiting => gateways.sort_by_key(|gateway| Reverse(gateway.waiting)),
        Column::Dropped => gateways.sort_by_key(|gateway| Reverse(gateway.dropped)),
    }
}

/// Returns a key by which roof-2 comes before roof-10.
fn natural(text: &str) -> String {
    let runs = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let padded = runs.map(|run| match (String::from_utf8_lossy(run), run[0].is_ascii_digit()) {
        (digits, true) => format!("{digits:0>20}"),
        (other, false) => other.to_lowercase(),
    });
    padded.collect()
}

pub fn facts(gateway: &Gateway, now: i64) -> Value {
    let ago = gateway
        .last_contact
        .as_deref()
        .and_then(parse_rfc3339)
        .map(|then| format_age((now - then).max(0)));
    context! { ago, ..Value::from_serialize(gateway) }
}

fn format_age(seconds: i64) -> String {
    match seconds {
        ..120 => format!("{seconds} s"),
        120..7200 => format!("{} min", seconds / 60),
        7200..172_800 => format!("{} h", seconds / 3600),
        _ => format!("{} days", seconds / 86_400),
    }
}
