//! The energy that a sensor measured.

use pqiot_pages::format::{MICROJOULES, MILLIJOULES};
use pqiot_results::Metric;
use pqiot_runs::{Method, Suite};

use crate::{
    data::{by_kind, Data, Entry, CONNECT},
    page::{Block, Cell, Content, Row, Section},
};

pub fn section(data: &Data) -> Section {
    let idle = data.run.conditions.idle_milliwatts;
    let mut blocks = Vec::new();
    for (kind, operations, entries) in by_kind(data.entries(Suite::Cpu, Method::Energy)) {
        let rows = entries.iter().map(|entry| {
            let (energy, time) = (entry.total(Metric::Energy), entry.total(Metric::Time));
            // Milliwatts times nanoseconds are picojoules.
            let above_idle = || Some(energy? - idle? * time? / 1000.0);
            let figures = operations
                .map(|operation| entry.mean(operation, Metric::Energy))
                .into_iter()
                .chain([energy, above_idle()]);
            Row {
                label: entry.label(),
                cells: figures.map(|figure| Cell::cost(figure, MICROJOULES)).collect(),
            }
        });
        let columns = [&operations[..], &["Total", "Total above idle"]].concat();
        blocks.push(Block::new(format!("Mean energy, µJ{kind}"), Content::table(&columns, rows)));
    }
    let connections: Vec<Entry> = data
        .entries(Suite::Handshake, Method::Default)
        .into_iter()
        .chain(data.compared(Method::Default))
        .collect();
    blocks.push(
        Block::new("Energy to CONNACK, mJ", Content::statistics(&connections, CONNECT, Metric::Energy, MILLIJOULES))
            .note("The mean power while it connected, times the time to CONNACK. A connection under 0.1 s is too short for the sensor, and has none."),
    );
    Section {
        id: "power",
        title: "Energy (measured)",
        paragraphs: vec![format!(
            "All that the sensor at {} supplies, which may include the suite's own broker.{}",
            data.run.settings.power_sensor.as_deref().unwrap_or_default(),
            idle.map_or(String::new(), |idle| format!(" At rest that was {idle:.0} mW."))
        )],
        blocks,
    }
}
