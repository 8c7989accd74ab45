//! What Zakrajsek (2020) shows besides quartiles and sizes: cost against size, and encryption.

use anyhow::Result;
use pqiot_pages::{
    format::{BYTES, CYCLES, MICROSECONDS},
    plot,
};
use pqiot_results::Metric;
use pqiot_runs::{Method, Suite};

use crate::{
    data::{by_kind, Data, Entry},
    page::{owned, Block, Cell, Content, Label, Plot, Row, Section},
};

pub const TAG: &str = "Zakrajsek";
const MESSAGE_AND_TAG: usize = 59 + 16;
const STATUSES: [&str; 4] = ["standard", "research", "classical", "broken"];

pub fn section(data: &Data) -> Result<Section> {
    let entries = data.entries(Suite::Cpu, Method::Default);
    let has_cycles = entries.iter().all(|entry| entry.total(Metric::Cycles).is_some());
    let (metric, unit) =
        if has_cycles { (Metric::Cycles, CYCLES) } else { (Metric::Time, MICROSECONDS) };
    let mut blocks = Vec::new();
    for (kind, operations, entries) in by_kind(entries) {
        let plot = |operation: &str| {
            let (size, axis): (fn(&Entry) -> Option<usize>, _) = match operation {
                "keygen" => (|entry| Some(entry.algorithm.public_key_bytes), "public key, bytes"),
                "encaps" | "decaps" => {
                    (|entry| entry.algorithm.ciphertext_bytes, "ciphertext, bytes")
                }
                _ => (|entry| entry.algorithm.signature_bytes, "signature, bytes"),
            };
            let dot = |entry: &Entry| {
                Some((size(entry)? as f64, entry.median(operation, metric)? / unit.divisor))
            };
            let dots = STATUSES.map(|status| {
                entries
                    .iter()
                    .filter(|entry| entry.algorithm.status == status)
                    .filter_map(dot)
                    .collect()
            });
            Ok(Plot { label: Label::plain(operation), svg: plot::log_log(&dots, axis, unit.name)? })
        };
        let plots = operations.into_iter().map(plot).collect::<Result<_>>()?;
        let block = Block::new(
            format!("Median cost against size{kind}"),
            Content::Plots { legend: owned(&STATUSES), plots },
        );
        blocks.push(
            block
                .paper(if kind.is_empty() { TAG } else { "" })
                .note("A dot for each implementation. Both axes are logarithmic."),
        );
    }

    let rows = data.entries(Suite::Cpu, Method::KemAead).into_iter().map(|entry| {
        let size = entry.algorithm.ciphertext_bytes.map(|bytes| (bytes + MESSAGE_AND_TAG) as f64);
        let quartiles = ["encrypt", "decrypt"].into_iter().flat_map(|operation| {
            let statistics = entry.get(operation, metric).map(|summary| summary.statistics);
            [
                Cell::number(statistics.map(|found| found.q1), unit),
                Cell::cost(statistics.map(|found| found.median), unit),
                Cell::number(statistics.map(|found| found.q3), unit),
            ]
        });
        Row {
            label: entry.label(),
            cells: [Cell::cost(size, BYTES)].into_iter().chain(quartiles).collect(),
        }
    });
    let columns = ["Bytes sent", "Encrypt, Q1", "Median", "Q3", "Decrypt, Q1", "Median", "Q3"];
    blocks.push(Block::new(format!("Encrypting 59 bytes as KEM plus AEAD, {}", unit.name), Content::table(&columns, rows)).paper(TAG).note(
        "Zakrajsek (2020) timed three separate encryption schemes. This is not those: it is one encapsulation, SHA-256 of its secret, \
         and ChaCha20-Poly1305 under that key.",
    ));
    Ok(Section {
        id: "sizes",
        title: "Cost against size",
        paragraphs: vec![format!(
            "The views of Zakrajsek (2020), in {}. That study's quartiles are in the CPU tables and its sizes under Algorithms. \
             Its test between two boards takes two runs and `pqiot compare`.",
            if has_cycles { "cycles" } else { "time, since this run counted no cycles" }
        )],
        blocks,
    })
}
