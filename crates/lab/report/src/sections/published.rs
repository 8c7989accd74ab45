//! The figures of Septien-Hernandez et al. (2022) beside ours.

use anyhow::Result;
use pqiot_charts::{Axis, Chart};
use pqiot_pages::format::{
    with_separators, Unit, BYTES, COUNT, MICROSECONDS, MILLISECONDS, PACKETS,
};
use pqiot_results::{Estimate, Metric};
use pqiot_runs::{Method, Suite};
use serde::Deserialize;

use super::charts;
use crate::{
    data::{Data, Entry, CONNECT, KEM_OPERATIONS},
    page::{owned, Block, Cell, Content, Label, Row, Section},
};

const TIME_NOTE: &str =
    "The study prints milliseconds, but its authors' code records microseconds. \
                         Ten of its 15 means lie outside their own 95% intervals.";
const MEMORY_NOTE: &str = "The study's figure is a whole program's peak, and ours is the operation's. \
                           Its 994 bytes for LightSaber are fewer than that algorithm's secret key (1,568).";
const NETWORK_NOTE: &str = "The study's broker was on Azure, reached over Wi-Fi, with certificates and a TLS library other than ours.";
const DURATION_NOTE: &str = "The study prints milliseconds. Its values near 15 match a 15-second sleep in its authors' capture script, \
                             so they are probably seconds of waiting (our inference).";

/// Something that both the study and a run measure.
struct Quantity {
    /// Its name in the study's figures.
    name: &'static str,
    title: String,
    suite: Suite,
    metric: Metric,
    unit: Unit,
    note: &'static str,
}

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

fn quantities() -> Vec<Quantity> {
    let mut quantities = Vec::from(KEM_OPERATIONS.map(|name| Quantity {
        name,
        title: format!("Mean time of {name}"),
        suite: Suite::Cpu,
        metric: Metric::Time,
        unit: MICROSECONDS,
        note: TIME_NOTE,
    }));
    quantities.push(Quantity {
        name: "memory",
        title: "Peak memory".to_owned(),
        suite: Suite::Memory,
        metric: Metric::PeakMemory,
        unit: BYTES,
        note: MEMORY_NOTE,
    });
    let of_a_conversation = [
        ("packets", Metric::Packets, PACKETS, NETWORK_NOTE),
        ("bytes", Metric::Bytes, BYTES, NETWORK_NOTE),
        ("duration", Metric::Time, MILLISECONDS, DURATION_NOTE),
    ];
    quantities.extend(of_a_conversation.map(|(name, metric, unit, note)| {
        let title = format!("Mean {name} of a conversation");
        Quantity { name, title, suite: Suite::Handshake, metric, unit, note }
    }));
    quantities
}

/// One algorithm's figure in this run and in the study.
struct Both<'a> {
    label: Label,
    ours: Option<Estimate>,
    theirs: &'a Printed,
}

impl Quantity {
    fn rows<'a>(&self, data: &Data, printed: &'a [Printed]) -> Vec<Both<'a>> {
        let method =
            if self.suite == Suite::Handshake { Method::AsPublished } else { Method::Default };
        let rows = printed.iter().filter(|row| row.quantity == self.name).filter_map(|theirs| {
            let entry = data.entry(self.suite, method, &theirs.algorithm)?;
            Some(Both { label: entry.label(), ours: self.of(&entry), theirs })
        });
        rows.collect()
    }

    fn of(&self, entry: &Entry) -> Option<Estimate> {
        match self.suite {
            Suite::Cpu => entry.mean_estimate(self.name, self.metric),
            Suite::Memory => entry.memory_estimate(),
            Suite::Handshake | Suite::M4 => entry.mean_estimate(CONNECT, self.metric),
        }
    }

    fn table(&self, rows: &[Both]) -> Block {
        let has_max = rows.iter().any(|row| !row.theirs.max.is_empty());
        let has_spread = rows.iter().any(|row| !row.theirs.stddev.is_empty());
        let rows = rows.iter().map(|Both { label, ours, theirs }| {
            let as_printed = |figure: &str| {
                Cell::number(figure.parse().ok(), COUNT).written(with_separators(figure))
            };
            let ours = Cell::number(ours.map(|ours| ours.value), self.unit);
            let mut cells = vec![ours, as_printed(&theirs.value)];
            cells.extend(has_max.then(|| as_printed(&theirs.max)));
            if has_spread {
                let (low, high) = (&theirs.ci95_low, &theirs.ci95_high);
                let interval = Cell::interval(low.parse().ok().zip(high.parse().ok()), COUNT);
                let text = format!("{} to {}", with_separators(low), with_separators(high));
                cells.extend([as_printed(&theirs.stddev), interval.written(text)]);
            }
            Row { label: label.clone(), cells }
        });
        let this_run = format!("This run, {}", self.unit.name);
        let mut columns = vec![&*this_run, "Published, as printed"];
        columns.extend(has_max.then_some("Its maximum"));
        columns.extend(["Its std. dev.", "Its 95% interval"].into_iter().filter(|_| has_spread));
        Block::new(self.name, &self.title, Content::table(&columns, rows)).note(self.note).folded()
    }

    fn chart(&self, rows: &[Both]) -> Result<(Label, Chart)> {
        let rows = rows.iter().map(|Both { label, ours, theirs }| {
            let ours = ours.map(|ours| charts::value(ours, self.unit));
            Ok(label.category(vec![ours, Some(theirs.value.parse::<f64>()?.into())]))
        });
        let axis = match self.suite {
            Suite::Handshake => Axis::linear(self.unit.name),
            Suite::Cpu | Suite::Memory | Suite::M4 => Axis::log(self.unit.name),
        };
        let legend = ["this run", "Septien-Hernandez et al. (2022)"];
        Ok((Label::plain(&self.title), Chart::dots(axis, &legend, rows.collect::<Result<_>>()?)))
    }
}

pub fn section(data: &Data) -> Result<Section> {
    let printed = printed()?;
    let (mut panels, mut tables) = (Vec::new(), Vec::new());
    for quantity in quantities() {
        let rows = quantity.rows(data, &printed);
        panels.push(quantity.chart(&rows)?);
        tables.push(quantity.table(&rows));
    }
    let mut blocks = vec![Block::new("both", "This run and the study", Content::panels(panels)).note(
        "An error bar is the 95% interval of this run's mean. The study's times of operations are taken as \
         microseconds, which its authors' code records, and its other figures as printed.",
    )];
    blocks.extend(tables);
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
