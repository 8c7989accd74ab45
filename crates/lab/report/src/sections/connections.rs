//! The blocks that compare connections, whether their groups differ or their certificates.

use pqiot_energy::Calibration;
use pqiot_pages::format::{BYTES, MILLIJOULES, MILLISECONDS, PACKETS};
use pqiot_results::Metric;
use pqiot_runs::Method;

use crate::{
    data::{Data, Entry, CONNECT},
    page::{Block, Cell, Content, Row, Scale},
    split,
};

const BYTE_PARTS: [(&str, Metric); 4] = [
    ("key exchange", Metric::KeyExchangeBytes),
    ("certificates", Metric::CertificateBytes),
    ("signatures", Metric::SignatureBytes),
    ("the rest", Metric::OtherBytes),
];

/// With fewer samples, a percentile is little more than the maximum.
const MIN_SAMPLES_FOR_P95: usize = 20;
const MIN_SAMPLES_FOR_P99: usize = 100;

pub fn tails(data: &Data, entries: &[Entry]) -> Block {
    let rows = entries.iter().filter_map(|entry| {
        let statistics = entry.get(CONNECT, Metric::Time)?.statistics;
        let tails = [
            (statistics.n >= MIN_SAMPLES_FOR_P95).then_some(statistics.p95),
            (statistics.n >= MIN_SAMPLES_FOR_P99).then_some(statistics.p99),
            Some(statistics.max),
        ];
        let mut cells = vec![
            Cell::text(statistics.n),
            Cell::text(data.connections(entry).map_or(0, |connections| connections.failed)),
        ];
        cells.push(Cell::cost(Some(statistics.median), MILLISECONDS));
        cells.extend(tails.map(|tail| Cell::number(tail, MILLISECONDS)));
        Some(Row { label: entry.label(), cells })
    });
    let table = Content::table(
        &["n", "Failed", "Median", "95th percentile", "99th percentile", "Maximum"],
        rows,
    );
    Block::new("Time to CONNACK: median, tail and failures, ms", table).note(format!(
        "The 95th percentile is shown from {MIN_SAMPLES_FOR_P95} connections on, and the 99th from {MIN_SAMPLES_FOR_P99}. Failed attempts are left out of the times."
    ))
}

pub fn time_breakdown(data: &Data, entries: &[Entry]) -> Block {
    let baseline = split::baseline(data, entries);
    let parts = |entry: &Entry| split::parts(data, entry, baseline);
    if entries.iter().any(|entry| parts(entry).is_none()) {
        let bars = Content::bars(entries, &[], Scale::Linear, MILLISECONDS, |entry| {
            [entry.median(CONNECT, Metric::Time)]
        });
        return Block::new("Median time to CONNACK, ms", bars).note("To split these into computation and bytes, the cpu suite must have timed each of their algorithms.");
    }
    let bars = Content::bars(entries, &split::PARTS, Scale::Stacked, MILLISECONDS, |entry| {
        parts(entry).map_or([None; 4], |parts| parts.map(Some))
    });
    Block::new("Where the median time to CONNACK goes, ms", bars).note(
        "The whole is measured, and the split is derived. The key exchange and the signatures are the cpu suite's medians \
         for the work done on this machine. The baseline is the least that any of these needs besides that.",
    )
}

pub fn byte_breakdown(entries: &[Entry]) -> [Block; 2] {
    let parts = |entry: &Entry| BYTE_PARTS.map(|(_, metric)| entry.mean(CONNECT, metric));
    let rows = entries.iter().filter(|entry| parts(entry)[0].is_some()).map(|entry| {
        let cells = parts(entry).into_iter().chain([entry.mean(CONNECT, Metric::Bytes)]);
        Row {
            label: entry.label(),
            cells: cells.map(|bytes| Cell::cost(bytes.map(f64::round), BYTES)).collect(),
        }
    });
    let names = BYTE_PARTS.map(|part| part.0);
    [
        Block::new("Where the bytes go", Content::bars(entries, &names, Scale::Stacked, BYTES, |entry| parts(entry).map(|bytes| bytes.map(f64::round)))),
        Block::new("Mean bytes of each part", Content::table(&[&names[..], &["Total"]].concat(), rows)).note(
            "The key shares; the Certificate messages, which hold the CA's signatures; the CertificateVerify messages; \
             and all else of TLS, MQTT, TCP, IP and Ethernet.",
        ),
    ]
}

/// `of` gives a method's entries.
pub fn other_scenarios<'a>(of: impl Fn(Method) -> Vec<Entry<'a>>) -> [Block; 3] {
    let full = of(Method::Default);
    let table = |method| {
        let rows = of(method).into_iter().map(|entry| {
            let full = full.iter().find(|other| {
                (&other.algorithm.name, other.pki) == (&entry.algorithm.name, entry.pki)
            });
            let mut cells = Vec::new();
            for (metric, unit) in [(Metric::Time, MILLISECONDS), (Metric::Bytes, BYTES)] {
                let own = entry.median(CONNECT, metric);
                let share = own
                    .zip(full.and_then(|full| full.median(CONNECT, metric)))
                    .map(|(own, full)| format!("{:.0}%", 100.0 * own / full));
                cells.extend([Cell::cost(own, unit), Cell::text(share.as_deref().unwrap_or("–"))]);
            }
            cells.push(Cell::cost(entry.median(CONNECT, Metric::Packets), PACKETS));
            Row { label: entry.label(), cells }
        });
        Content::table(
            &["Time, ms", "Of a full handshake's", "Bytes", "Of a full handshake's", "Packets"],
            rows,
        )
    };
    [
        Block::new("A resumed session: medians", table(Method::Resumed))
            .note("It exchanges keys anew, and sends a ticket in place of certificates. A ticket holds the client's certificate, and each connection gets a new one."),
        Block::new("A whole transfer of 12 bytes: medians", table(Method::Transfer))
            .note("A full handshake and one message at QoS 1. The time ends at PUBACK."),
        Block::new("With liboqs's ML-KEM and ML-DSA in place of OpenSSL's: medians", table(Method::Liboqs))
            .note("A full handshake, as under [broker] implementation = \"liboqs\". The shares are of the same handshake with OpenSSL's own."),
    ]
}

pub fn beside_schoeffel(data: &Data, entries: &[Entry]) -> Block {
    let published = Calibration::published().measurements;
    let rows = entries.iter().filter_map(|entry| {
        let measurement = published
            .iter()
            .find(|row| row.kem == entry.algorithm.name && row.pki.as_deref() == entry.pki)?;
        let computation =
            split::computation(data, entry).map(|parts| parts[usize::from(entry.pki.is_some())]);
        let times = [
            entry.median(CONNECT, Metric::Time),
            computation,
            Some(measurement.handshake_ms * 1e6),
            Some(measurement.computing_ms * 1e6),
        ];
        let mut cells = Vec::from(times.map(|time| Cell::number(time, MILLISECONDS)));
        cells.push(Cell::number(Some(measurement.energy_mj * 1e6), MILLIJOULES));
        Some(Row { label: entry.label(), cells })
    });
    let columns =
        ["This run, ms", "Its computation", "Published, ms", "Its computation", "Published, mJ"];
    Block::new("Beside Schöffel et al. (2022)", Content::table(&columns, rows))
        .note("Not like for like: their client was a Cortex-M4 with TLS 1.2 over Bluetooth LE, and their computation is the client's alone.")
}

pub fn parameters(data: &Data, entries: &[Entry]) -> Block {
    let rows = entries.iter().filter_map(|entry| {
        let connections = data.connections(entry)?;
        let mut cells = vec![Cell::number(connections.round_trip_ns, MILLISECONDS)];
        cells.extend(
            [&connections.link, &connections.pki, &connections.group, &connections.cipher]
                .map(Cell::text),
        );
        Some(Row { label: entry.label(), cells })
    });
    let columns = ["Round trip, ms", "Link", "PKI (CA/server/client)", "Group", "Cipher"];
    Block::new("What the connections went over", Content::table(&columns, rows))
}
