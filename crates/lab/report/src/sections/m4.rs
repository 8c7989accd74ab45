//! The m4 suite, beside pqm4 and Schöffel et al. (2022).

use anyhow::Result;
use pqiot_charts::{Axis, Chart};
use pqiot_energy::Calibration;
use pqiot_pages::format::{Unit, BYTES, CYCLES, MILLISECONDS, TIMES};
use pqiot_results::Metric;
use serde::Deserialize;

use super::{charts, tables};
use crate::{
    data::{Data, Entry, CONNECT},
    m4::{M4, RESUME},
    page::{Block, Cell, Content, Label, Row, Section},
};

pub const ID: &str = "m4";
/// The clock of the nRF52840 that Schöffel et al. measured.
const PUBLISHED_CYCLES_PER_MS: f64 = 64_000.0;
/// Each standard with the submission that Schöffel et al. measured in its place.
const PREDECESSORS: [(&str, &str); 4] = [
    ("ML-KEM-512", "Kyber512"),
    ("ML-KEM-768", "Kyber768"),
    ("ML-KEM-1024", "Kyber1024"),
    ("ML-DSA-44", "Dilithium2"),
];

#[derive(Deserialize)]
struct Pqm4 {
    algorithm: String,
    operation: String,
    cycles: f64,
    stack_bytes: f64,
    flash_bytes: f64,
}

/// One operation of one algorithm.
struct Line<'a> {
    entry: Entry<'a>,
    operation: &'a str,
    pqm4: Option<&'a Pqm4>,
}

impl Line<'_> {
    fn label(&self) -> Label {
        Label::new(self.entry.algorithm, self.operation)
    }
}

pub fn section(data: &Data) -> Result<Section> {
    let mut section =
        Section { id: ID, title: "On a Cortex-M4", paragraphs: Vec::new(), blocks: Vec::new() };
    let Some(m4) = M4::of(data) else { return Ok(section) };
    let text = include_str!("../../published/pqm4.csv").as_bytes();
    let mut reader = csv::ReaderBuilder::new().comment(Some(b'#')).from_reader(text);
    let pqm4: Vec<Pqm4> = reader.deserialize().collect::<Result<_, _>>()?;
    let lines = Vec::from_iter(m4.operations.iter().flat_map(|&entry| {
        entry.operations().map(|operation| {
            let is_same =
                |row: &&Pqm4| row.algorithm == entry.algorithm.name && row.operation == operation;
            Line { entry, operation, pqm4: pqm4.iter().find(is_same) }
        })
    }));
    section.paragraphs = vec![
        m4.basis(),
        format!(
            "The code is that of pqiot's M4 node, release {}: {}.",
            m4.firmware.release, m4.firmware.libraries
        ),
    ];
    let [chart, table] = work(&m4, &lines);
    section.blocks =
        vec![chart, table, memory(&lines), connections(&m4), footprint(&m4), schoeffel(&m4)];
    if m4.firmware.emulated {
        section.remark("Instructions counted in QEMU are not cycles.");
    }
    Ok(section)
}

/// A mean of whole counts is shown whole.
fn whole(value: Option<f64>, unit: Unit) -> Cell {
    let cell = Cell::number(value, unit);
    value.map_or(cell.clone(), |value| cell.written(unit.show(value.round())))
}

fn ratio_heading(m4: &M4) -> &'static str {
    match m4.firmware.emulated {
        true => "Our instructions over their cycles",
        false => "Our cycles over theirs",
    }
}

fn most(entry: &Entry, operation: &str, metric: Metric) -> Cell {
    Cell::number(entry.get(operation, metric).map(|summary| summary.statistics.max), BYTES)
}

fn work(m4: &M4, lines: &[Line]) -> [Block; 2] {
    let ours = format!("this run, {}", m4.unit.name);
    let points = lines.iter().map(|line| {
        let value =
            m4.work_of(&line.entry, line.operation).map(|mean| charts::value(mean, m4.unit));
        line.label().category(vec![value, line.pqm4.map(|row| row.cycles.into())])
    });
    let chart = Chart::dots(
        Axis::log("mean for one operation"),
        &[&*ours, "pqm4, cycles"],
        points.collect(),
    );
    let rows = lines.iter().filter_map(|line| {
        let (summary, theirs) =
            (line.entry.get(line.operation, m4.work)?, line.pqm4.map(|row| row.cycles));
        let cells = vec![
            Cell::count(summary.statistics.n),
            whole(Some(summary.mean.value), m4.unit),
            Cell::interval_of(Some(summary.mean), m4.unit),
            Cell::number(theirs, CYCLES),
            Cell::number(theirs.map(|cycles| summary.mean.value / cycles), TIMES),
        ];
        Some(Row { label: line.label(), cells })
    });
    let mean = format!("Mean, {}", m4.unit.name);
    let table = Content::table(
        &["n", &mean, "Mean's 95% interval", "pqm4, cycles", ratio_heading(m4)],
        rows,
    );
    let note = "pqm4's figures are of its fastest assembly, on an STM32 whose flash has no wait states. For Falcon they are of its successor, FN-DSA.";
    [
        Block::new("work-chart", "Each operation, beside pqm4", Content::chart(chart)),
        Block::new("work", format!("Each operation's {}", m4.unit.name), table)
            .note(format!("{} {note}", m4.basis())),
    ]
}

fn memory(lines: &[Line]) -> Block {
    let rows = lines.iter().map(|line @ Line { entry, operation, pqm4 }| {
        let cells = vec![
            most(entry, operation, Metric::StackBytes),
            Cell::number(pqm4.map(|row| row.stack_bytes), BYTES),
            most(entry, operation, Metric::HeapBytes),
            most(entry, operation, Metric::FlashBytes),
            Cell::number(pqm4.map(|row| row.flash_bytes), BYTES),
        ];
        Row { label: line.label(), cells }
    });
    let table = Content::table(&["Stack", "pqm4's stack", "Heap", "Flash", "pqm4's flash"], rows);
    Block::new("memory", "Each operation's memory, bytes", table)
        .note("The heap holds what the operation returns. The flash is the whole algorithm's, without Keccak, as pqm4 counts it.")
}

fn connections(m4: &M4) -> Block {
    let columns = ["n", "Mean", "Mean's 95% interval", "Maximum", "Resumed, mean"];
    let table = tables::of_entries(&m4.connections, &columns, |entry| {
        let full = entry.get(CONNECT, m4.work).map(|summary| summary.statistics);
        Some(vec![
            Cell::count(full.map_or(0, |statistics| statistics.n)),
            whole(full.map(|statistics| statistics.mean), m4.unit),
            Cell::interval_of(m4.work_of(entry, CONNECT), m4.unit),
            Cell::number(full.map(|statistics| statistics.max), m4.unit),
            whole(entry.mean(RESUME, m4.work), m4.unit),
        ])
    });
    Block::new("connections", format!("A connection's {}", m4.unit.name), table).note(format!(
        "{} All that the client does while awake, up to MQTT's CONNACK: TLS 1.3 with certificates at both ends, TCP, SLIP and the UART's interrupts. \
         The work of signing with ML-DSA varies severalfold, so means whose intervals overlap are a tie.",
        m4.basis()
    ))
}

fn footprint(m4: &M4) -> Block {
    let columns =
        ["Stack", "Heap", "Algorithms' flash", "TLS", "On the link", "Resumed, on the link"];
    let table = tables::of_entries(&m4.connections, &columns, |entry| {
        let sizes = [Metric::StackBytes, Metric::HeapBytes, Metric::FlashBytes];
        let traffic = [
            (CONNECT, Metric::TlsBytes),
            (CONNECT, Metric::LinkBytes),
            (RESUME, Metric::LinkBytes),
        ];
        let traffic =
            traffic.map(|(operation, metric)| whole(entry.median(operation, metric), BYTES));
        Some([sizes.map(|metric| most(entry, CONNECT, metric)), traffic].concat())
    });
    Block::new("footprint", "A connection's memory and traffic, bytes", table)
        .note("Memory is the largest seen, and traffic the median of both directions together. The flash leaves out Keccak, X25519 and TLS itself.")
}

/// The study has the client's time for the signatures of a handshake, and for an encapsulation.
fn schoeffel(m4: &M4) -> Block {
    let published = Calibration::published().measurements;
    let as_published = |name: &str| {
        PREDECESSORS.iter().fold(name.to_owned(), |name, (ours, theirs)| name.replace(ours, theirs))
    };
    let work = |name: &str, operation| {
        m4.operations.iter().find(|entry| entry.algorithm.name == name)?.mean(operation, m4.work)
    };
    let kems = m4.operations.iter().filter_map(|entry| {
        let name = &entry.algorithm.name;
        let theirs =
            published.iter().find(|row| row.pki.is_none() && row.kem == as_published(name))?;
        Some((Label::new(entry.algorithm, "encaps"), work(name, "encaps")?, theirs))
    });
    let mut pkis = Vec::from_iter(m4.connections.iter().filter_map(|entry| entry.pki));
    pkis.dedup();
    let pkis = pkis.into_iter().filter_map(|pki| {
        let theirs = published.iter().find(|row| row.pki == Some(as_published(pki)))?;
        let parties = pki.split('/').zip(["verify", "verify", "sign"]);
        let ours: Option<f64> = parties.map(|(name, operation)| work(name, operation)).sum();
        Some((
            Label { detail: "verify twice, and sign".to_owned(), ..Label::plain(pki) },
            ours?,
            theirs,
        ))
    });
    let rows = kems.chain(pkis).map(|(label, ours, theirs)| {
        let cycles = theirs.computing_ms * PUBLISHED_CYCLES_PER_MS;
        let cells = vec![
            whole(Some(ours), m4.unit),
            whole(Some(cycles), CYCLES),
            Cell::number(Some(ours / cycles), TIMES),
            Cell::number(Some(theirs.computing_ms * 1e6), MILLISECONDS),
            Cell::number(Some(theirs.handshake_ms * 1e6), MILLISECONDS),
        ];
        Row { label, cells }
    });
    let ours = format!("This run, {}", m4.unit.name);
    let columns = [
        &*ours,
        "Published, cycles",
        ratio_heading(m4),
        "Published, ms",
        "Their whole handshake, ms",
    ];
    Block::new("schoeffel", "Beside Schöffel et al. (2022)", Content::table(&columns, rows).headed("Algorithm or PKI"))
        .paper("Schöffel, Tables A1 and A2")
        .note(format!(
            "{} Their times are of Kyber and Dilithium2 on an nRF52840, and are turned into cycles at its 64 MHz. Their handshakes were TLS 1.2 over Bluetooth LE.",
            m4.basis()
        ))
}
