//! The database's content as CSV that is safe in a spreadsheet, or as lines of JSON.

use std::{collections::BTreeSet, io::Write, path::Path};

use anyhow::{Context, Result};
use log::warn;
use pqiot_os::{unix_ms, BadInput};
use pqiot_pages::format::spreadsheet_text;
use pqiot_protocol::{Reading, Row};
use serde_json::{json, Map, Value};

pub use crate::store::other_columns;
use crate::{
    store::{Filter, Impossible, Store},
    time::{measured, rfc3339},
};

const MAX_LISTED_ROWS: u64 = 20;
const READING: &str =
    "time clock received gateway node temperature_c humidity_percent fault supply_v rssi_dbm id";
const FIGURE: &str = "gateway run received machine emulated throttled outcome suite algorithm \
    implementation scenario operation metric unit n mean max stddev ci95_low ci95_high min q1 median q3 \
    status link round_trip_ns pki";

#[derive(Clone, Copy)]
pub enum Format {
    Csv,
    Json,
}

pub struct Export(Store);

impl Export {
    pub fn open(database: &Path) -> Result<Self> {
        anyhow::ensure!(
            database.try_exists().unwrap_or(true),
            "there is no {}, so no collector has run there, or it is lost and needs `pqiot restore`. For a benchmark's tables and figures, use `pqiot report DIR --export FOLDER`",
            database.display()
        );
        Store::open_to_read(database).map(Self)
    }

    pub fn gateway_names(&self) -> Result<BTreeSet<String>> {
        self.0.gateway_names()
    }

    /// Returns the names of that gateway's nodes, or of all.
    pub fn node_names(&self, gateway: Option<&str>) -> Result<BTreeSet<String>> {
        self.0.node_names(gateway)
    }

    /// Writes the readings that are stored when it begins. Impossible rows are left out, and logged.
    pub fn readings(&self, filter: &Filter, format: Format, out: impl Write) -> Result<()> {
        let last_id = self.0.last_reading_id()?;
        let mut writer = ReadingWriter::start(self.0.other_columns(filter, last_id)?, format, out)?;
        let mut left_out = LeftOut::default();
        self.0.each_reading(filter, last_id, |stored| match left_out.keep(stored) {
            Some(stored) => writer.add(&stored.reading, Some(stored.received_ms)),
            None => Ok(()),
        })?;
        left_out.finish();
        writer.finish()
    }

    pub fn benchmarks(&self, filter: &Filter, format: Format, out: impl Write) -> Result<()> {
        let mut table = Table::start(FIGURE, BTreeSet::new(), format, out)?;
        let mut left_out = LeftOut::default();
        for id in self.0.benchmark_ids(filter)? {
            let Some(benchmark) = left_out.keep(self.0.benchmark(id)?) else { continue };
            let run = &benchmark.upload.run;
            let about = json!({
                "gateway": benchmark.gateway,
                "run": benchmark.upload.name,
                "received": rfc3339(benchmark.received_ms),
                "machine": pqiot_runs::machine_name(run),
                "emulated": run.conditions.emulated,
                "throttled": run.conditions.throttled,
                "outcome": run.outcome,
            });
            for figure in benchmark.upload.figures()? {
                table.add(&[&about, &serde_json::to_value(figure)?])?;
            }
        }
        left_out.finish();
        Ok(table.out.flush()?)
    }
}

/// Parses a bound of a [`Filter`].
pub fn utc_time_ms(text: &str) -> Result<i64> {
    let parse = humantime::parse_rfc3339_weak;
    let time = parse(text).or_else(|_| parse(&format!("{text}T00:00:00"))).ok();
    time.map(unix_ms).context("expected a time in UTC, such as 2027-01-31 or 2027-01-31T12:00:00")
}

/// Refuses a name that is none of the `known` ones, since it would select nothing. `kind` is such as "gateway".
pub fn check_name(kind: &str, name: Option<&str>, known: &BTreeSet<String>) -> Result<()> {
    let Some(name) = name.filter(|&name| !known.contains(name)) else { return Ok(()) };
    let nearest = known.iter().min_by_key(|known| {
        strsim::damerau_levenshtein(&name.to_lowercase(), &known.to_lowercase())
    });
    let hint = nearest
        .map_or("none is known".to_owned(), |nearest| format!("the nearest name is {nearest}"));
    Err(BadInput(format!("there is no {kind} {name:.64}; {hint}")).into())
}

/// Writes readings from any source.
pub struct ReadingWriter<W> {
    table: Table<W>,
    others: BTreeSet<String>,
    /// How many readings had a value that has no column.
    incomplete: u64,
}

impl<W: Write> ReadingWriter<W> {
    /// `others` are the [`other_columns`] of the readings that will be added.
    pub fn start(others: BTreeSet<String>, format: Format, out: W) -> Result<Self> {
        Ok(Self {
            table: Table::start(READING, others.clone(), format, out)?,
            others,
            incomplete: 0,
        })
    }

    /// The reading must have passed [`Reading::check`]. `received_ms` is when a collector got it.
    pub fn add(&mut self, reading: &Reading, received_ms: Option<i64>) -> Result<()> {
        if other_columns(&reading.values).any(|column| !self.others.contains(&column)) {
            self.incomplete += 1;
        }
        let mut row = serde_json::to_value(Row::from(reading))?;
        let (time, clock) = measured(reading, received_ms).unzip();
        (row["time"], row["clock"]) = (time.map(rfc3339).into(), clock.into());
        row["received"] = received_ms.map(rfc3339).into();
        self.table.add(&[&row])
    }

    pub fn finish(mut self) -> Result<()> {
        if self.incomplete > 0 {
            warn!(
                "{} readings got new kinds of values during the export; run it again to have those too",
                self.incomplete
            );
        }
        Ok(self.table.out.flush()?)
    }
}

/// Counts the impossible rows, and logs the first few.
#[derive(Default)]
struct LeftOut(u64);

impl LeftOut {
    fn keep<T>(&mut self, row: Result<T, Impossible>) -> Option<T> {
        let note = |impossible: &Impossible| {
            self.0 += 1;
            if self.0 <= MAX_LISTED_ROWS {
                warn!("{impossible}");
            }
        };
        row.inspect_err(note).ok()
    }

    fn finish(self) {
        if self.0 > MAX_LISTED_ROWS {
            warn!("{} impossible rows are left out in all", self.0);
        }
    }
}

struct Table<W> {
    columns: Vec<String>,
    format: Format,
    out: W,
}

impl<W: Write> Table<W> {
    fn start(fixed: &str, others: BTreeSet<String>, format: Format, mut out: W) -> Result<Self> {
        let columns = Vec::from_iter(fixed.split_whitespace().map(str::to_owned).chain(others));
        if let Format::Csv = format {
            writeln!(out, "{}", columns.join(","))?;
        }
        Ok(Self { columns, format, out })
    }

    /// Each column is taken from the first of the objects that has it.
    fn add(&mut self, parts: &[&Value]) -> Result<()> {
        let values = self.columns.iter().map(|column| {
            (column, parts.iter().find_map(|part| part.get(column)).unwrap_or(&Value::Null))
        });
        match self.format {
            Format::Json => {
                let object = Map::from_iter(
                    values.map(|(column, value)| (column.to_owned(), value.clone())),
                );
                Ok(writeln!(self.out, "{}", Value::from(object))?)
            }
            Format::Csv => {
                let mut csv =
                    csv::WriterBuilder::new().buffer_capacity(512).from_writer(Vec::new());
                csv.write_record(values.map(|(_, value)| cell(value)))?;
                Ok(self.out.write_all(&csv.into_inner()?)?)
            }
        }
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => spreadsheet_text(text),
        _ => value.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_is_a_formula_and_numbers_stay_numbers() {
        let values = json!(["=1+1", "\t@SUM(A1)", "a;-2+3", "x\n=1", "ML-KEM-768", -7.5, null]);
        let cells = Vec::from_iter(values.as_array().unwrap().iter().map(cell));
        assert_eq!(cells, ["'=1+1", "' @SUM(A1)", "a;'-2+3", "x =1", "ML-KEM-768", "-7.5", ""]);
    }
}
