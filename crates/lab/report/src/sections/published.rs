//! The figures of Septien-Hernandez et al. (2022) beside ours.

use anyhow::Result;
use pqiot_pages::format::{with_separators, Unit, BYTES, MICROSECONDS, MILLISECONDS, PACKETS};
use pqiot_results::Metric;
use pqiot_runs::{Method, Suite};
use serde::Deserialize;

use crate::{
    data::{Data, CONNECT, KEM_OPERATIONS},
    page::{owned, Block, Cell, Content, Row, Section},
};

/// A published figure. It is kept as text, to be shown with the digits that the study printed.
#[derive(Deserialize)]
struct Printed {
    quantity: String,
    algorithm: String,
    value: String,
    max: String,
    stddev: String,
    ci95_low: String,
    ci95_high: String,
}

fn printed() -> Result<Vec<Printed>> {
    let file = include_bytes!("../../published/septien-2022.csv");
    let mut csv = csv::ReaderBuilder::new().comment(Some(b'#')).from_reader(&file[..]);
    Ok(csv.deserialize().collect::<Result<_, _>>()?)
}

pub fn section(data: &Data) -> Result<Section> {
    let printed = printed()?;
    let beside = |quantity: &str, suite, scenario, ours: Option<(&str, Metric)>, unit: Unit| {
        let published_rows: Vec<_> =
            printed.iter().filter(|row| row.quantity == quantity).collect();
        let (has_max, has_spread) =
            (!published_rows[0].max.is_empty(), !published_rows[0].stddev.is_empty());
        let rows = published_rows.into_iter().filter_map(|row| {
            let entry = data.entry(suite, scenario, &row.algorithm)?;
            let value = ours.map_or_else(
                || entry.peak_memory(),
                |(operation, metric)| entry.mean(operation, metric),
            );
            let [mean, max, stddev, low, high] =
                [&row.value, &row.max, &row.stddev, &row.ci95_low, &row.ci95_high]
                    .map(|figure| with_separators(figure));
            let mut cells = vec![Cell::number(value, unit), Cell::text(mean)];
            cells.extend(has_max.then(|| Cell::text(max)));
            cells.extend(
                [stddev, format!("{low} to {high}")]
                    .map(Cell::text)
                    .into_iter()
                    .filter(|_| has_spread),
            );
            Some(Row { label: entry.label(), cells })
        });
        let this_run = format!("This run, {}", unit.name);
        let mut columns = vec![&*this_run, "Published, as printed"];
        columns.extend(has_max.then_some("Its maximum"));
        columns.extend(["Its std. dev.", "Its 95% interval"].into_iter().filter(|_| has_spread));
        Content::table(&columns, rows)
    };

    let mut blocks = Vec::new();
    for operation in KEM_OPERATIONS {
        let table = beside(
            operation,
            Suite::Cpu,
            Method::Default,
            Some((operation, Metric::Time)),
            MICROSECONDS,
        );
        blocks.push(Block::new(format!("Mean time of {operation}"), table).note(
            "The study prints milliseconds, but its authors' code records microseconds. \
             Ten of its 15 means lie outside their own 95% intervals.",
        ));
    }
    blocks.push(
        Block::new("Peak memory", beside("memory", Suite::Memory, Method::Default, None, BYTES))
            .note(
                "The study's figure is a whole program's peak, and ours is the operation's. \
         Its 994 bytes for LightSaber are fewer than that algorithm's secret key (1,568).",
            ),
    );
    let network = "The study's broker was on Azure, reached over Wi-Fi, with certificates and a TLS library other than ours.";
    let duration = "The study prints milliseconds. Its values near 15 match a 15-second sleep in its authors' capture script, \
                    so they are probably seconds of waiting (our inference).";
    for (quantity, metric, unit, note) in [
        ("packets", Metric::Packets, PACKETS, network),
        ("bytes", Metric::Bytes, BYTES, network),
        ("duration", Metric::Time, MILLISECONDS, duration),
    ] {
        let table =
            beside(quantity, Suite::Handshake, Method::AsPublished, Some((CONNECT, metric)), unit);
        blocks.push(Block::new(format!("Mean {quantity} of a conversation"), table).note(note));
    }
    Ok(Section {
        id: "paper",
        title: "Beside Septien-Hernandez et al. (2022)",
        paragraphs: owned(&[
            "These are not like for like. That study ran the round-2 submissions' code (its Kyber512 ciphertext has 736 bytes, \
             round 3's has 768) and names a Raspberry Pi 3B+ as its machine. Several of its figures cannot be right, \
             as the note under each table says. Nothing here is tuned toward them.",
        ]),
        blocks,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The study's Table 4 has totals, which check the figures as entered; and the caveat's
    /// count comes from them.
    #[test]
    fn the_entered_figures_agree_with_the_published_totals_and_with_our_caveat() {
        let number = |text: &String| text.parse::<f64>().unwrap();
        let mut cpu = printed().unwrap();
        cpu.retain(|row| KEM_OPERATIONS.contains(&&*row.quantity));
        for (algorithm, total) in [
            ("LightSaber", 255.3597),
            ("Kyber512", 204.0401),
            ("NTRU-HPS-2048-509", 8598.9121),
            ("ntrulpr653", 58149.0733),
            ("FrodoKEM-640-AES", 7823.7653),
        ] {
            let sum: f64 = cpu
                .iter()
                .filter(|row| row.algorithm == algorithm)
                .map(|row| number(&row.value))
                .sum();
            assert!((sum - total).abs() < 0.001, "{algorithm}");
        }
        let outside = |row: &&Printed| {
            !(number(&row.ci95_low)..=number(&row.ci95_high)).contains(&number(&row.value))
        };
        assert_eq!((cpu.iter().filter(outside).count(), cpu.len()), (10, 15));
    }
}
