//! The groups' connections, by our method and by that of Septien-Hernandez et al. (2022): their
//! Tables 8 to 10 and 13, and Figures 7 to 9.

use pqiot_pages::format::{BYTES, MILLISECONDS, PACKETS};
use pqiot_results::Metric;
use pqiot_runs::{Method, Suite};

use super::connections;
use crate::{
    data::{Data, CONNECT},
    page::{Block, Cell, Content, Row, Scale, Section},
};

pub fn section(data: &Data) -> Section {
    let entries = data.entries(Suite::Handshake, Method::Default);
    let parts = [Metric::TcpTime, Metric::TlsTime, Metric::MqttTime];
    let rows = entries.iter().map(|entry| {
        let cells = parts
            .iter()
            .chain(&[Metric::Time])
            .map(|&part| Cell::cost(entry.mean(CONNECT, part), MILLISECONDS));
        Row { label: entry.label(), cells: cells.collect() }
    });
    let bars =
        Content::bars(&entries, &["TCP", "TLS", "MQTT"], Scale::Stacked, MILLISECONDS, |entry| {
            parts.map(|part| entry.mean(CONNECT, part))
        });
    let statistics = |title, metric, unit| {
        Block::new(title, Content::statistics(&entries, CONNECT, metric, unit))
    };
    let mut blocks = vec![
        Block::new(
            "Mean time to CONNACK and its parts, ms",
            Content::table(&["TCP", "TLS", "MQTT", "Total"], rows),
        ),
        Block::new("The parts of the time to CONNACK, ms", bars),
        connections::time_breakdown(data, &entries).paper("Schöffel, Figure 7"),
        connections::tails(data, &entries),
        statistics("Time to CONNACK, ms", Metric::Time, MILLISECONDS),
        statistics("Packets", Metric::Packets, PACKETS),
        statistics("Bytes", Metric::Bytes, BYTES),
    ];
    blocks.extend(connections::byte_breakdown(&entries));
    blocks.extend(connections::other_scenarios(|method| data.entries(Suite::Handshake, method)));
    blocks.push(connections::beside_schoeffel(data, &entries).paper("Schöffel, Table A1"));
    blocks.push(connections::parameters(data, &entries));
    Section {
        id: "handshake",
        title: "Handshake",
        paragraphs: [
            "Paho C connects to Mosquitto over TLS 1.3, and the negotiated group is checked every time. \
             The time to CONNACK is the sum of its TCP, TLS and MQTT parts, without Paho's polling and with Nagle's algorithm off. \
             Packets and bytes are those of the whole conversation, its closing included."
                .to_owned(),
        ]
        .into_iter()
        .chain(caveats(data))
        .collect(),
        blocks,
    }
}

fn caveats(data: &Data) -> Vec<String> {
    let settings = &data.run.settings;
    let broker = match &settings.broker {
        Some(address) => format!("The broker is {address}, with whatever settings its owner gave it."),
        None if settings.link.is_some() => "Client and broker share this machine, at the two ends of the emulated link.".to_owned(),
        None => "Client and broker share this machine, so the times hold both sides' work and next to no network delay.".to_owned(),
    };
    let cap = settings.connection_cap_seconds.map(|seconds| {
        format!(
            "An n below {} means that the algorithm used up its {seconds} s.",
            settings.connections
        )
    });
    vec![[broker].into_iter().chain(cap).collect::<Vec<_>>().join(" ")]
}

pub fn as_published(data: &Data) -> Section {
    let entries = data.entries(Suite::Handshake, Method::AsPublished);
    let quantities = [
        ("Packets", Metric::Packets, PACKETS, "Table 8", "Figure 7"),
        ("Bytes", Metric::Bytes, BYTES, "Table 9", "Figure 8"),
        ("Duration, ms", Metric::Time, MILLISECONDS, "Table 10", "Figure 9"),
    ];
    let rows = entries.iter().map(|entry| {
        let means = quantities
            .iter()
            .map(|&(_, metric, unit, ..)| Cell::cost(entry.mean(CONNECT, metric), unit));
        let call = Cell::cost(entry.mean(CONNECT, Metric::CallTime), MILLISECONDS);
        Row { label: entry.label(), cells: means.chain([call]).collect() }
    });
    let summary = Content::table(&["Packets", "Bytes", "Duration, ms", "Connect call, ms"], rows);
    let mut blocks = vec![Block::new("Means of a conversation", summary).paper("Table 13")];
    for (title, metric, unit, table, figure) in quantities {
        let bars = Content::bars(&entries, &["mean", "maximum"], Scale::Linear, unit, |entry| {
            [
                entry.mean(CONNECT, metric),
                entry.get(CONNECT, metric).map(|summary| summary.statistics.max),
            ]
        });
        blocks.push(
            Block::new(title, Content::statistics(&entries, CONNECT, metric, unit)).paper(table),
        );
        blocks.push(Block::new(format!("{title}: mean and maximum"), bars).paper(figure));
    }
    blocks.push(connections::parameters(data, &entries));
    Section {
        id: "as-published",
        title: "Handshake as published",
        paragraphs: vec![
            "The method of Septien-Hernandez et al. (2022): Paho's synchronous connect with every default, and each connection taken as one Wireshark \
             conversation, from its first packet to its last. Most of this duration is Paho's polling and Nagle's algorithm, \
             so use it to compare with that study, and not to compare algorithms."
                .to_owned(),
        ],
        blocks,
    }
}
