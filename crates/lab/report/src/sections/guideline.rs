//! Tables 12 and 14 of Septien-Hernandez et al. (2022), derived from this run alone.

use pqiot_pages::format::{BYTES, MICROSECONDS};

use crate::{
    data::Data,
    page::{owned, Block, Cell, Content, Label, Row, Section},
    ranking::{candidate, rank, Candidate, COSTS},
};

const MAX_KEY_SHARE_BYTES: usize = 65_535;
const STRENGTH_WITHIN: f64 = 1.25;
const WEAKNESS_FROM: f64 = 2.0;

pub fn section(data: &Data) -> Section {
    let kems = data.run.algorithms.iter().filter(|facts| facts.kind == "kem");
    let mut measured: Vec<_> = kems.map(|facts| candidate(data, facts)).collect();
    measured.retain(|kem| kem.costs.iter().any(Option::is_some));
    let summary = measured.iter().map(|kem| Row {
        label: Label::new(kem.algorithm, ""),
        cells: kem
            .costs
            .into_iter()
            .zip([MICROSECONDS, BYTES, BYTES])
            .map(|(cost, unit)| Cell::cost(cost, unit))
            .collect(),
    });
    let summary = Content::table(&["CPU time, µs", "Traffic, bytes", "Memory, bytes"], summary);

    // One that lacks a figure which others have cannot be ranked fairly.
    let known = |kem: &Candidate| kem.costs.map(|cost| cost.is_some());
    let all_known = [0, 1, 2].map(|cost| measured.iter().any(|kem| known(kem)[cost]));
    let (ranked, others): (Vec<_>, Vec<_>) = measured.iter().partition(|kem| {
        kem.algorithm.is_sound()
            && kem.algorithm.public_key_bytes <= MAX_KEY_SHARE_BYTES
            && known(kem) == all_known
    });
    let ranked = rank(ranked);
    let advised = ranked.iter().enumerate().map(|(place, kem)| {
        let (strengths, weaknesses) = assess(kem, &ranked);
        let usage = when_to_use(kem, &ranked[..place]);
        (kem, [(place + 1).to_string(), strengths, weaknesses, usage])
    });
    let unranked = others.iter().map(|kem| {
        let (weakness, usage) = match (&*kem.algorithm.status, &kem.algorithm.caveat) {
            ("classical", _) => ("falls to a quantum computer", "As a baseline only"),
            ("broken", caveat) => (caveat.as_deref().unwrap_or("broken"), "Never: it is broken"),
            (_, Some(caveat)) => (&**caveat, "For measurement only"),
            _ if kem.algorithm.public_key_bytes > MAX_KEY_SHARE_BYTES => {
                ("its public key does not fit TLS", "Not with TLS")
            }
            _ => ("not measured in every suite", "This run cannot say"),
        };
        (kem, ["–".to_owned(), "–".to_owned(), sentence(&[weakness.to_owned()]), usage.to_owned()])
    });
    let rows = advised.chain(unranked).map(|(kem, cells)| Row {
        label: Label::new(kem.algorithm, ""),
        cells: cells.map(Cell::text).into(),
    });
    let table = Content::prose(
        "Algorithm",
        &["Rank", "Strengths", "Weaknesses", "When to use"],
        rows.collect(),
    );

    let mut paragraphs = owned(&[
        "Ranked from this run as Septien-Hernandez et al. (2022) rank: by CPU time and traffic first (the sum of the two places, with costs within 5% \
         counted as equal), then by memory, then by strength. Each algorithm is taken in the implementation that TLS uses.",
    ]);
    let missing: Vec<_> = COSTS
        .into_iter()
        .zip(all_known)
        .filter(|(_, known)| !known)
        .map(|(name, _)| name)
        .collect();
    if !missing.is_empty() {
        paragraphs.push(format!(
            "This run did not measure {}, so the ranking is partial.",
            missing.join(" or ")
        ));
    }
    if data.run.conditions.emulated {
        paragraphs.push(
            "The CPU times behind it are an emulator's, so a real board may rank otherwise."
                .to_owned(),
        );
    }
    Section {
        id: "guideline",
        title: "Guideline",
        paragraphs,
        blocks: vec![
            Block::new("Which KEM to choose", table).paper("Table 14"),
            Block::new("The costs behind it", summary)
                .paper("Table 12")
                .note("The sum of the three operations' median times, the median bytes of a connection, and the largest peak of memory."),
        ],
    }
}

fn assess(candidate: &Candidate, candidates: &[&Candidate]) -> (String, String) {
    let (mut strengths, mut weaknesses) = (Vec::new(), Vec::new());
    for (cost, name) in COSTS.into_iter().enumerate().filter(|_| candidates.len() > 1) {
        let least = candidates.iter().filter_map(|kem| kem.costs[cost]).reduce(f64::min);
        match candidate.costs[cost].zip(least).map(|(own, least)| own / least) {
            Some(..=1.0) => strengths.push(format!("least {name}")),
            Some(..=STRENGTH_WITHIN) => strengths.push(format!("close to the least {name}")),
            Some(ratio @ WEAKNESS_FROM..) => {
                weaknesses.push(format!("{ratio:.1}× the least {name}"))
            }
            _ => {}
        }
    }
    if candidate.algorithm.nist_level > 1 {
        strengths.push(format!("NIST level {}", candidate.algorithm.nist_level));
    }
    match &*candidate.algorithm.status {
        "standard" => strengths.push("standardised".to_owned()),
        _ => weaknesses.push("not standardised".to_owned()),
    }
    (sentence(&strengths), sentence(&weaknesses))
}

fn sentence(parts: &[String]) -> String {
    let mut text = parts.join("; ");
    match text.get_mut(..1) {
        Some(first) => first.make_ascii_uppercase(),
        None => text.push('–'),
    }
    text
}

fn when_to_use(candidate: &Candidate, ahead: &[&Candidate]) -> String {
    let level = candidate.algorithm.nist_level;
    if candidate.algorithm.status != "standard" {
        return "For research and comparison, not in the field".to_owned();
    }
    let mut rivals = ahead.iter().filter(|kem| kem.algorithm.status == "standard").peekable();
    let is_first = rivals.peek().is_none();
    match rivals.find(|rival| rival.algorithm.nist_level >= level) {
        _ if candidate.algorithm.specification.contains(" with ") => {
            "In the field, where a classical algorithm should back the new one up".to_owned()
        }
        Some(rival) => format!("Where {} is not available", rival.algorithm.name),
        None if is_first => {
            format!("In the field, where cost matters most and level {level} is enough")
        }
        None => format!("In the field, where level {level} is needed"),
    }
}
