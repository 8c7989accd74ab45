//! `pqiot compare`

use std::path::{Path, PathBuf};

use anyhow::{ensure, Context, Result};
use pqiot_cli::{print, print_json, table, write_new};
use pqiot_os::BadInput;
use pqiot_report::comparison::{Comparison, Pair};
use pqiot_results::Results;

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder of the run to measure against
    a: PathBuf,
    /// The folder of the other. A ratio above 1 means that it costs more there
    b: PathBuf,
    /// A new HTML file, with the tables and with plots of cost against size
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { a, b, out, json }: Arguments) -> Result<()> {
    let load = |dir: &Path| Results::load(dir).context(BadInput("nothing was compared".to_owned()));
    let (a, b) = (load(&a)?, load(&b)?);
    let comparison = Comparison::of(&a, &b);
    ensure!(
        !comparison.ratios.is_empty(),
        BadInput("these runs measured no algorithm in the same suite".to_owned())
    );
    if let Some(path) = out {
        let html = comparison.render()?;
        write_new(&path, |file| Ok(file.write_all(html.as_bytes())?))?;
    }
    if json {
        return print_json(&comparison);
    }

    print(format_args!("A ran on {}, and B on {}.", comparison.a, comparison.b))?;
    for test in &comparison.tests {
        let headings = ["algorithm", "status", "implementation"].iter().chain(&Pair::COLUMNS);
        let rows = comparison.pairs_of(test).map(|pair| {
            [
                vec![pair.algorithm.to_owned(), pair.status.to_owned(), pair.implementations()],
                pair.cells().into(),
            ]
            .concat()
        });
        let rows = table(
            [Vec::from_iter(headings.map(|&heading| heading.to_owned()))].into_iter().chain(rows),
        );
        print(format_args!("\n{}\n{rows}\n {}", test.quantity.title(), test.sentence()))?;
    }
    // The warnings come last, where they are seen.
    comparison.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    Ok(())
}
