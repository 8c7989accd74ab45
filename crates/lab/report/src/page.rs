//! The things that a page is made of.

use pqiot_pages::format::Unit;
use pqiot_results::Metric;
use serde::Serialize;

use crate::data::Entry;
pub use crate::label::Label;

const MAX_OPEN_PLOTS: usize = 24;

#[derive(Serialize)]
pub struct Section {
    pub id: &'static str,
    pub title: &'static str,
    pub paragraphs: Vec<String>,
    pub blocks: Vec<Block>,
}

#[derive(Serialize)]
pub struct Block {
    title: String,
    /// Its counterparts in the studies, such as "Table 4" and "Schöffel, Figure 7".
    papers: Vec<String>,
    note: String,
    /// Closed until the reader opens it.
    folded: bool,
    content: Content,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Content {
    Table { heading: &'static str, columns: Vec<String>, rows: Vec<Row>, prose: bool },
    Bars { legend: Vec<String>, rows: Vec<Bars>, scale: String, stacked: bool },
    Plots { legend: Vec<String>, plots: Vec<Plot> },
    Facts { facts: Vec<(String, String)> },
    List { items: Vec<String> },
}

#[derive(Serialize)]
pub struct Row {
    pub label: Label,
    pub cells: Vec<Cell>,
}

#[derive(Serialize)]
pub struct Cell {
    text: String,
    best: bool,
    #[serde(skip)]
    value: Option<f64>,
}

#[derive(Serialize)]
pub struct Bars {
    label: Label,
    /// Each bar's length in percent, and its text.
    bars: Vec<(f64, String)>,
    /// The bars' sum, as a number to sort by and as text.
    total: (f64, String),
}

#[derive(Serialize)]
pub struct Plot {
    pub label: Label,
    /// Drawn from numbers alone, so the template may take it as it is.
    pub svg: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Linear,
    Logarithmic,
    /// Linear, with the bars of a row end to end.
    Stacked,
}

impl Cell {
    pub fn text(text: impl ToString) -> Self {
        Self { text: text.to_string(), best: false, value: None }
    }

    /// Shows `value`, or a dash if it was not measured.
    pub fn number(value: Option<f64>, unit: Unit) -> Self {
        Self::text(value.map_or("–".to_owned(), |value| unit.show(value)))
    }

    /// A number that is shown in bold if it is the least in its column.
    pub fn cost(value: Option<f64>, unit: Unit) -> Self {
        Self { value, ..Self::number(value, unit) }
    }
}

impl Block {
    pub fn new(title: impl ToString, content: Content) -> Self {
        let folded =
            matches!(&content, Content::Plots { plots, .. } if plots.len() > MAX_OPEN_PLOTS);
        Self { title: title.to_string(), papers: Vec::new(), note: String::new(), folded, content }
    }

    /// Adds a tag that names the block's counterpart in a study, unless it is empty.
    pub fn paper(mut self, counterpart: impl ToString) -> Self {
        self.papers.extend(Some(counterpart.to_string()).filter(|tag| !tag.is_empty()));
        self
    }

    pub fn note(self, note: impl ToString) -> Self {
        Self { note: note.to_string(), ..self }
    }

    pub fn folded(self) -> Self {
        Self { folded: true, ..self }
    }

    pub fn is_empty(&self) -> bool {
        match &self.content {
            Content::Table { rows, .. } => rows.is_empty(),
            Content::Bars { rows, .. } => rows.is_empty(),
            Content::Plots { plots, .. } => plots.is_empty(),
            Content::Facts { facts } => facts.is_empty(),
            Content::List { items } => items.is_empty(),
        }
    }
}

pub fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}

impl Content {
    pub fn table(columns: &[&str], rows: impl IntoIterator<Item = Row>) -> Self {
        let mut rows: Vec<_> = rows.into_iter().collect();
        for column in 0..columns.len() {
            let least = rows.iter().filter_map(|row| row.cells[column].value).reduce(f64::min);
            for cell in rows.iter_mut().map(|row| &mut row.cells[column]) {
                cell.best = least.is_some() && cell.value == least;
            }
        }
        Self::Table { heading: "Algorithm", columns: owned(columns), rows, prose: false }
    }

    /// A table of sentences.
    pub fn prose(heading: &'static str, columns: &[&str], rows: Vec<Row>) -> Self {
        Self::Table { heading, columns: owned(columns), rows, prose: true }
    }

    /// All the statistics of one quantity.
    pub fn statistics(entries: &[Entry], operation: &str, metric: Metric, unit: Unit) -> Self {
        let rows = entries.iter().filter_map(|entry| {
            let statistics = entry.get(operation, metric)?.statistics;
            let interval = statistics
                .ci95_low
                .zip(statistics.ci95_high)
                .map(|(low, high)| format!("{} to {}", unit.show(low), unit.show(high)));
            let mut cells = vec![
                Cell::text(statistics.n),
                Cell::cost(Some(statistics.mean), unit),
                Cell::number(Some(statistics.max), unit),
                Cell::number(statistics.stddev, unit),
                Cell::text(interval.as_deref().unwrap_or("–")),
            ];
            cells.extend(
                [statistics.q1, statistics.median, statistics.q3]
                    .map(|quartile| Cell::number(Some(quartile), unit)),
            );
            Some(Row { label: entry.label(), cells })
        });
        Self::table(
            &["n", "Mean", "Maximum", "Std. dev.", "95% interval", "Q1", "Median", "Q3"],
            rows,
        )
    }

    /// A bar for each value of each entry that has them all.
    pub fn bars<const N: usize>(
        entries: &[Entry],
        legend: &[&str],
        scale: Scale,
        unit: Unit,
        values: impl Fn(&Entry) -> [Option<f64>; N],
    ) -> Self {
        let measured = |entry: &Entry| {
            Some((entry.label(), values(entry).into_iter().collect::<Option<_>>()?))
        };
        Self::labelled_bars(entries.iter().filter_map(measured).collect(), legend, scale, unit)
    }

    pub fn labelled_bars(
        rows: Vec<(Label, Vec<f64>)>,
        legend: &[&str],
        scale: Scale,
        unit: Unit,
    ) -> Self {
        let all = || rows.iter().flat_map(|(_, values)| values.iter().copied());
        let most = match scale {
            Scale::Stacked => {
                rows.iter().map(|(_, values)| values.iter().sum()).fold(1.0, f64::max)
            }
            _ => all().fold(1.0, f64::max),
        };
        // The power of ten below the least value, so that every bar has a length.
        let floor = 10_f64.powf((all().fold(most, f64::min).max(1.0) * 0.9).log10().floor());
        let length = |value: f64| match scale {
            Scale::Logarithmic => (value.max(floor) / floor).ln() / (most / floor).ln(),
            _ => value / most,
        };
        let bar = |&value: &f64| ((length(value) * 1000.0).round() / 10.0, unit.show(value));
        let row = |(label, values): (Label, Vec<f64>)| {
            let total: f64 = values.iter().sum();
            Bars {
                label,
                bars: values.iter().map(bar).collect(),
                total: (total.round(), unit.show(total)),
            }
        };
        Self::Bars {
            legend: owned(legend),
            rows: rows.into_iter().map(row).collect(),
            scale: match scale {
                Scale::Logarithmic => {
                    format!("Logarithmic scale from {} {}.", floor / unit.divisor, unit.name)
                }
                _ => "Linear scale from 0.".to_owned(),
            },
            stacked: scale == Scale::Stacked,
        }
    }
}
