//! The fleet page, and a page for each gateway.

use std::collections::HashMap;

use anyhow::Result;
use minijinja::{context, Value};
use pqiot_pages::{format, plot};
use pqiot_protocol::{Reading, Row, Series, Time};
use pqiot_runs::Figure;

use crate::{
    status,
    store::{Benchmark, Filter, Gateway, Impossible, Store, Stored},
    time::rfc3339,
};

const POINTS: usize = 360;
/// A gateway's page has this many nodes, or fewer if they have this many plots. A link leads on.
const MAX_NODES: usize = 50;
const MAX_PLOTS: usize = 100;
const MAX_RUNS: usize = 5;
const MAX_RUN_ROWS: usize = 1000;
const MAX_IMPOSSIBLE_ROWS: usize = 5;
/// A gateway that does not say otherwise sends its status each minute.
const STATUS_INTERVAL_S: u32 = 60;
const MAX_STATUS_INTERVAL_S: u32 = 86_400;
/// A gateway is silent when its status is this late.
const SILENT_AFTER_S: u32 = 120;

/// `target` is the request's path and query. Returns None if there is no such page.
pub fn render(
    store: &Store,
    target: &str,
    now_ms: i64,
    broker_damage: Option<String>,
) -> Result<Option<String>> {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let (template, content) = match path.strip_prefix("/gateway/") {
        None if path == "/" => {
            let mut gateways = Vec::new();
            for name in store.gateway_names()? {
                gateways.extend(store.gateway(&name)?.map(|gateway| facts(&gateway, now_ms)));
            }
            let notices = store.damage_notices().into_iter();
            let damage = Vec::from_iter(notices.map(|notice| notice.to_string()));
            (include_str!("../templates/fleet.html"), context! { gateways, damage, broker_damage })
        }
        None => return Ok(None),
        Some(name) => {
            let Some(gateway) = store.gateway(name)? else { return Ok(None) };
            (include_str!("../templates/gateway.html"), details(store, &gateway, query, now_ms)?)
        }
    };
    Ok(Some(pqiot_pages::templates()?.render_named_str("page.html", template, content)?))
}

fn facts(Gateway { name, last_contact_ms, status, benchmarks }: &Gateway, now_ms: i64) -> Value {
    let interval_s = status::probe(status).map_or(STATUS_INTERVAL_S, |probe| probe.next_s);
    let silent_ms = i64::from(interval_s.min(MAX_STATUS_INTERVAL_S) + SILENT_AFTER_S) * 1000;
    let state = match (status["online"].as_bool(), last_contact_ms) {
        (Some(false), _) => "offline",
        (_, Some(then_ms)) if now_ms - then_ms < silent_ms => "online",
        _ => "silent",
    };
    let count = |value: &serde_json::Value| {
        value.as_u64().map(|count| count.to_string()).unwrap_or_default()
    };
    let listed =
        status["problems"].as_array().into_iter().flatten().filter_map(|problem| problem.as_str());
    let bridge = status["bridge"]["problem"].as_str().map(|why| format!("the bridge: {why}"));
    context! {
        name,
        state,
        benchmarks,
        contact => last_contact_ms.map_or("unknown".to_owned(), minute_of),
        ago => last_contact_ms.map(|then_ms| format_age((now_ms - then_ms).max(0) / 1000)),
        nodes => count(&status["nodes"]),
        waiting => count(&status["queue"]["waiting"]),
        dropped => count(&status["queue"]["dropped"]),
        group => status["broker"]["group"].as_str().unwrap_or_default(),
        problems => Vec::from_iter(listed.map(str::to_owned).chain(bridge)),
    }
}

/// The query may have `node`, the first node to show, and `run`, the number of runs to pass over.
fn details(store: &Store, gateway: &Gateway, query: &str, now_ms: i64) -> Result<Value> {
    let parameter =
        |key| query.split('&').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='));
    let first_node = parameter("node").unwrap_or_default();
    let first_run = parameter("run").and_then(|number| number.parse().ok()).unwrap_or(0);
    let mut impossible = Vec::new();
    let nodes = nodes(store, &gateway.name, first_node, now_ms, &mut impossible)?;

    let filter = Filter { gateway: Some(gateway.name.clone()), ..Filter::default() };
    let mut ids = store.benchmark_ids(&filter)?.into_iter().rev().skip(first_run);
    let mut runs = Vec::new();
    for id in ids.by_ref().take(MAX_RUNS) {
        runs.extend(keep(store.benchmark(id)?, &mut impossible).as_ref().map(run).transpose()?);
    }
    let next_run = ids.next().map(|_| first_run + MAX_RUNS);
    Ok(context! { gateway => facts(gateway, now_ms), runs, next_run, impossible, ..nodes })
}

/// A row and the plots for each node of this page.
fn nodes(
    store: &Store,
    gateway: &str,
    first: &str,
    now_ms: i64,
    impossible: &mut Vec<String>,
) -> Result<Value> {
    let (mut nodes, mut plots, mut has_others) = (Vec::new(), Vec::new(), false);
    let mut names = store.nodes(gateway, first, MAX_NODES + 1)?.into_iter();
    for node in names.by_ref().take(MAX_NODES) {
        let readings = store.recent_readings(gateway, &node, POINTS)?.into_iter();
        let readings = Vec::from_iter(readings.filter_map(|stored| keep(stored, impossible)));
        let Some(newest) = readings.first().map(dated) else { continue };
        let others = newest.others_cell();
        has_others |= !others.is_empty();
        nodes.push(context! { name => node, cells => newest.cells(), others });

        let minutes = |stored: &Stored| Some((stored.time()?.0 - now_ms).min(0) as f64 / 60_000.0);
        let dated = readings.iter().filter_map(|stored| Some((minutes(stored)?, &stored.reading)));
        for Series { name, symbol, points } in Series::of(dated) {
            let svg =
                plot::history(points, "minutes from now", &symbol)?.map(Value::from_safe_string);
            plots.extend(svg.map(|svg| context! { node, quantity => name, svg }));
        }
        if plots.len() >= MAX_PLOTS {
            break;
        }
    }
    Ok(context! { columns => Row::COLUMNS, has_others, nodes, plots, next_node => names.next() })
}

/// Returns the row's content, or else adds it to the first few `impossible` ones.
fn keep<T>(row: Result<T, Impossible>, impossible: &mut Vec<String>) -> Option<T> {
    if impossible.len() < MAX_IMPOSSIBLE_ROWS {
        impossible.extend(row.as_ref().err().map(ToString::to_string));
    }
    row.ok()
}

fn dated(stored: &Stored) -> Row {
    let time = stored.time().map_or(Time::Unknown, |(unix_ms, _)| Time::At { unix_ms });
    Row::from(&Reading { time, ..stored.reading.clone() })
}

/// A row for each implementation, with its medians.
fn run(Benchmark { received_ms, upload, .. }: &Benchmark) -> Result<Value> {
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
        received => minute_of(*received_ms),
        machine => pqiot_runs::machine_name(run),
        over => run.connections.first().map(|connection| format!("{}, with {} certificates", connection.link, connection.pki)),
        warnings => pqiot_runs::warnings(run),
        failures => Vec::from_iter(run.failures.iter().map(ToString::to_string)),
        rows => Vec::from_iter(rows),
    })
}

fn minute_of(unix_ms: i64) -> String {
    rfc3339(unix_ms)[..16].replace('T', " ")
}

fn format_age(seconds: i64) -> String {
    match seconds {
        ..120 => format!("{seconds} s"),
        120..7200 => format!("{} min", seconds / 60),
        7200..172_800 => format!("{} h", seconds / 3600),
        _ => format!("{} days", seconds / 86_400),
    }
}
