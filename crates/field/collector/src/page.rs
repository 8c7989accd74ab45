//! The fleet page, and a page for each gateway.

use anyhow::Result;
use minijinja::{context, Value};
use pqiot_pages::{format, plot};
use pqiot_protocol::{Reading, Row, Series, Time};
use pqiot_runs::Figure;

use crate::{
    store::{Benchmark, Filter, Gateway, Store, Stored},
    time::rfc3339,
};

const POINTS: usize = 360;
/// A gateway sends its status each minute.
const SILENT_AFTER_MS: i64 = 180_000;

/// Returns None if there is no such page.
pub fn render(store: &Store, path: &str, now_ms: i64) -> Result<Option<String>> {
    let (template, content) = match path.strip_prefix("/gateway/") {
        None if path == "/" => {
            let gateways =
                Vec::from_iter(store.gateways(None)?.iter().map(|gateway| facts(gateway, now_ms)));
            let notices = store.damage_notices().into_iter();
            let damage = Vec::from_iter(notices.map(|notice| notice.to_string()));
            (include_str!("../templates/fleet.html"), context! { gateways, damage })
        }
        None => return Ok(None),
        Some(name) => {
            let Some(gateway) = store.gateways(Some(name))?.pop() else { return Ok(None) };
            (include_str!("../templates/gateway.html"), details(store, &gateway, now_ms)?)
        }
    };
    Ok(Some(pqiot_pages::templates()?.render_named_str("page.html", template, content)?))
}

fn facts(Gateway { name, last_contact_ms, status, benchmarks }: &Gateway, now_ms: i64) -> Value {
    let state = match (status["online"].as_bool(), last_contact_ms) {
        (Some(false), _) => "offline",
        (_, Some(then_ms)) if now_ms - then_ms < SILENT_AFTER_MS => "online",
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

fn details(store: &Store, gateway: &Gateway, now_ms: i64) -> Result<Value> {
    let (mut nodes, mut plots) = (Vec::new(), Vec::new());
    for readings in store.recent_readings(&gateway.name, POINTS)? {
        let node = &readings[0].reading.node;
        nodes.push(context! { name => node, cells => dated(&readings[0]).cells() });
        let minutes = |stored: &Stored| Some((stored.time()?.0 - now_ms).min(0) as f64 / 60_000.0);
        let dated = readings.iter().filter_map(|stored| Some((minutes(stored)?, &stored.reading)));
        for Series { name, symbol, points } in Series::of(dated) {
            let svg =
                plot::history(points, "minutes from now", &symbol)?.map(Value::from_safe_string);
            plots.extend(svg.map(|svg| context! { node, quantity => name, svg }));
        }
    }
    let mut runs = Vec::new();
    let filter = Filter { gateway: Some(gateway.name.clone()), ..Filter::default() };
    store.each_benchmark(&filter, |benchmark| run(&benchmark).map(|run| runs.insert(0, run)))?;
    Ok(context! { gateway => facts(gateway, now_ms), columns => Row::COLUMNS, nodes, plots, runs })
}

fn dated(stored: &Stored) -> Row {
    let time = stored.time().map_or(Time::Unknown, |(unix_ms, _)| Time::At { unix_ms });
    Row::from(&Reading { time, ..stored.reading.clone() })
}

/// A row for each implementation, with its medians.
fn run(Benchmark { received_ms, upload, .. }: &Benchmark) -> Result<Value> {
    let mut figures = upload.figures()?;
    figures.retain(|figure| figure.scenario == "default");
    let mut subjects: Vec<&Figure> = Vec::new();
    let is_same = |a: &Figure, b: &Figure| {
        (&a.algorithm, &a.implementation) == (&b.algorithm, &b.implementation)
    };
    for figure in &figures {
        if !subjects.iter().any(|known| is_same(known, figure)) {
            subjects.push(figure);
        }
    }
    let rows = subjects.iter().map(|subject| {
        let largest_median = |operations: &[&str], metric: &str, unit: format::Unit| {
            let own =
                figures.iter().filter(|figure| is_same(subject, figure) && figure.metric == metric);
            let medians = own
                .filter(|figure| operations.contains(&&*figure.operation))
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
        context! { cells, ..Value::from_serialize(subject) }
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
