//! The studies' conclusions, each held against this run.

mod first;
mod second;

use pqiot_pages::format::{Unit, BYTES, MILLISECONDS};
use pqiot_results::Metric;
use pqiot_runs::{Method, Suite};

use crate::{
    data::{Data, CONNECT},
    page::{owned, Block, Cell, Content, Label, Row, Section},
    ranking::EQUAL_WITHIN,
};

#[derive(Clone, Copy, PartialEq, strum::Display)]
enum Verdict {
    Confirmed,
    #[strum(to_string = "Not confirmed")]
    NotConfirmed,
    #[strum(to_string = "Too close to call")]
    Close,
    #[strum(to_string = "Not tested")]
    Untested,
}

struct Finding(Verdict, String);

/// Named figures of one kind.
type Figures = Vec<(String, f64)>;

pub fn section(data: &Data) -> Section {
    let boards = (
        "A Pi 3B+ and a Pi 4 do not differ significantly in cycles.",
        untested("a run on each board, and `pqiot compare`"),
    );
    let studies = [
        ("Septien-Hernandez", first::findings(data)),
        ("Schöffel", second::findings(data)),
        ("Zakrajsek", vec![boards]),
    ];
    let rows = studies.into_iter().flat_map(|(study, findings)| {
        findings.into_iter().map(move |(claim, Finding(verdict, evidence))| Row {
            label: Label::plain(study),
            cells: vec![Cell::text(claim), Cell::text(verdict), Cell::text(evidence)],
        })
    });
    let table = Content::prose("Study", &["Its conclusion", "This run", "Why"], rows.collect());
    Section {
        id: "conclusions",
        title: "The studies' conclusions",
        paragraphs: owned(&[
            "Each is judged by this run's medians, among those of its algorithms that the run has. Times within 5% are too close to call. \
             The studies had other machines, links and code, so one that is not confirmed here may well hold there.",
        ]),
        blocks: vec![Block::new("What this run confirms", table)],
    }
}

fn untested(needs: &str) -> Finding {
    Finding(Verdict::Untested, format!("It takes {needs}."))
}

fn figures<'a>(
    names: impl IntoIterator<Item = &'a str>,
    of: impl Fn(&str) -> Option<f64>,
) -> Figures {
    names.into_iter().filter_map(|name| Some((name.to_owned(), of(name)?))).collect()
}

fn connection(data: &Data, algorithm: &str, metric: Metric) -> Option<f64> {
    data.entry(Suite::Handshake, Method::Default, algorithm)?.median(CONNECT, metric)
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Least,
    Most,
}

/// Whether `claimed` is at that end of `all`. Nothing unless it is there with another.
fn is_at(end: End, claimed: &str, all: &Figures, unit: Unit) -> Option<Finding> {
    let own = all.iter().find(|it| it.0 == claimed)?.1;
    let others = || all.iter().filter(|it| it.0 != claimed);
    let (rival, theirs) = match end {
        End::Least => others().min_by(|a, b| a.1.total_cmp(&b.1)),
        End::Most => others().max_by(|a, b| a.1.total_cmp(&b.1)),
    }?;
    let lead = if end == End::Least { theirs / own } else { own / theirs };
    // Counts of bytes have next to no noise.
    let within = if unit.name == BYTES.name { 1.0 } else { EQUAL_WITHIN };
    let verdict = match lead {
        _ if lead > within => Verdict::Confirmed,
        _ if lead * within < 1.0 => Verdict::NotConfirmed,
        _ => Verdict::Close,
    };
    let among = match (all.len() - 1, end) {
        (1, _) => ", the only other of them in this run".to_owned(),
        (count, End::Least) => format!(", the least of the {count} others in this run"),
        (count, End::Most) => format!(", the most of the {count} others in this run"),
    };
    Some(Finding(
        verdict,
        format!(
            "{claimed}: {} {}. {rival}: {}{among}.",
            unit.show(own),
            unit.name,
            unit.show(*theirs)
        ),
    ))
}

/// Whether none of `kems` takes over half as long again as the fastest curve.
fn is_near_the_curves(data: &Data, kems: &[&str]) -> Finding {
    let times = |names: &[&str]| {
        figures(names.iter().copied(), |it| connection(data, it, Metric::Time)).into_iter()
    };
    let curve = times(&["P-256", "X25519"]).min_by(|a, b| a.1.total_cmp(&b.1));
    let Some(((curve, base), (kem, time))) =
        curve.zip(times(kems).max_by(|a, b| a.1.total_cmp(&b.1)))
    else {
        return untested("the handshake suite with a curve and one of those KEMs");
    };
    let verdict = if time <= 1.5 * base { Verdict::Confirmed } else { Verdict::NotConfirmed };
    let [time_ms, base_ms] = [time, base].map(|it| MILLISECONDS.show(it));
    Finding(verdict, format!("The slowest of them in this run, {kem}, takes {time_ms} ms, which is {:.2}× {curve}'s {base_ms}. Up to 1.5× counts as near.", time / base))
}
