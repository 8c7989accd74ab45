//! A benchmark run, as its gateway's page shows it.

use std::collections::HashMap;

use anyhow::Result;
use minijinja::{context, Value};
use pqiot_pages::format;
use pqiot_runs::Figure;

use crate::{store::Benchmark, time::rfc3339};

const MAX_RUN_ROWS: usize = 1000;

/// A row for each implementation, with its medians.
pub fn content(Benchmark { received_ms, upload, .. }: &Benchmark) -> Result<Value> {
    let figures = upload.figures()?;
    let (mut subjects, mut places) = (Vec::<Vec<&Figure>>::new(), HashMap::new());
    for figure in figures.iter().filter(|figure| figure.scenario == "default") {
        let subject = (&figure.algorithm, &figure.implementation);
        match subjects.len() {
            count if *places.entry(subject).or_insert(count) == count => {
                subjects.push(vec![figure])
            }
            _ => subjects[places[&subject]].push(figure),
        }
    }
    let rows = subjects.iter().take(MAX_RUN_ROWS).map(|own| {
        let largest_median = |operations: &[&str], metric: &str, unit: format::Unit| {
            let medians = own
                .iter()
                .filter(|figure| {
                    figure.metric == metric && operations.contains(&&*figure.operation)
                })
                .map(|figure| figure.median);
            medians.reduce(f64::max).map(|value| unit.show(value)).unwrap_or_default()
        };
        let cells = [
            largest_median(&["keygen"], "time", format::MICROSECONDS),
            largest_median(&["encaps", "sign"], "time", format::MICROSECONDS),
            largest_median(&["decaps", "verify"], "time", format::MICROSECONDS),
            largest_median(
                &["keygen", "encaps", "decaps", "sign", "verify"],
                "peak_memory",
                format::BYTES,
            ),
            largest_median(&["connect"], "time", format::MILLISECONDS),
            largest_median(&["connect"], "bytes", format::BYTES),
        ];
        context! { cells, ..Value::from_serialize(own[0]) }
    });
    let run = &upload.run;
    Ok(context! {
        name => upload.name,
        received => rfc3339(*received_ms)[..16].replace('T', " "),
        machine => pqiot_runs::machine_name(run),
        over => run.connections.first().map(|connection| format!("{}, with {} certificates", connection.link, connection.pki)),
        warnings => pqiot_runs::warnings(run),
        failures => Vec::from_iter(run.failures.iter().map(ToString::to_string)),
        rows => Vec::from_iter(rows),
    })
}
