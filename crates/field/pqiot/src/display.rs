//! How `pqiot subscribe` prints readings.

use std::{
    collections::BTreeMap,
    io::{self, IsTerminal, Write},
};

use anyhow::Result;
use pqiot_cli::{print, table};
use pqiot_protocol::{quantity, Reading, Row};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Table,
    Csv,
    /// An object on each line
    Json,
}

pub struct Display {
    format: Format,
    is_first: bool,
    /// Each node's newest cells, for the live table.
    newest: BTreeMap<String, [String; 5]>,
}

impl Display {
    pub fn new(format: Format) -> Self {
        Self { format, is_first: true, newest: BTreeMap::new() }
    }

    pub fn show(&mut self, reading: &Reading) -> Result<()> {
        let (row, is_first) = (Row::from(reading), std::mem::take(&mut self.is_first));
        let name = format!("{}/{}", row.gateway, row.node);
        let headings = Row::COLUMNS.map(str::to_owned);
        match self.format {
            Format::Json => print(serde_json::to_string(&row)?),
            Format::Csv => {
                let columns = ["time", "age_s", "gateway", "node"].into_iter();
                let columns =
                    columns.chain(quantity::ALL.map(|quantity| quantity.column)).chain(["id"]);
                let mut csv = csv::Writer::from_writer(Vec::new());
                if is_first {
                    csv.write_record(columns.clone())?;
                }
                let row = serde_json::to_value(row)?;
                csv.serialize(Vec::from_iter(columns.map(|column| &row[column])))?;
                Ok(io::stdout().write_all(&csv.into_inner()?)?)
            }
            Format::Table if io::stdout().is_terminal() => {
                self.newest.insert(name, row.cells());
                let all = [("node".to_owned(), headings)].into_iter().chain(self.newest.clone());
                let rows = all.map(|(name, cells)| [name].into_iter().chain(cells));
                // Move the cursor to the top left, and clear the screen from there.
                print(format_args!("\x1b[H\x1b[J{}", table(rows)))
            }
            Format::Table => {
                if is_first {
                    print_line("node", headings)?;
                }
                print_line(&name, row.cells())
            }
        }
    }
}

fn print_line(
    name: &str,
    [time, temperature, humidity, supply, signal]: [String; 5],
) -> Result<()> {
    print(format_args!(
        "{name:20} {time:20} {temperature:>11} {humidity:>8} {supply:>7} {signal:>8}"
    ))
}
