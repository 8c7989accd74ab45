//! sensors.html: the status, and plots of the recent readings.

use anyhow::Result;
use minijinja::{context, Value};
use pqiot_readings::{Reading, Row, Time};
use pqiot_report::plot;
use pqiot_site::settings::Web;

use crate::{clock::Now, status::Status, store::Store};

pub const FILE: &str = "sensors.html";
const POINTS: usize = 120;

type Quantity = (&'static str, &'static str, fn(&Row) -> Option<f64>);
const QUANTITIES: [Quantity; 2] =
    [("temperature", "°C", |row| row.temperature_c), ("humidity", "%", |row| row.humidity_percent)];

pub fn render(web: &Web, status: &Status, store: &Store, now: Now) -> Result<String> {
    let page = match web.enabled && web.readings {
        false => context! { shown => false },
        true => context! {
            shown => true,
            facts => status.facts(),
            table => status.table(),
            plots => plots(status, &store.recent(POINTS * status.nodes.len(), now)?, now)?,
        },
    };
    let template = include_str!("../templates/sensors.html");
    Ok(pqiot_report::templates()?.render_named_str(FILE, template, page)?)
}

fn plots(status: &Status, recent: &[Reading], now: Now) -> Result<Vec<Value>> {
    let mut plots = Vec::new();
    for node in &status.nodes {
        let its = recent.iter().filter(|reading| reading.node == node.name).take(POINTS);
        let mut rows =
            Vec::from_iter(its.filter_map(|it| Some((minutes_from(now, it.time)?, Row::from(it)))));
        rows.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        for (quantity, unit, value) in QUANTITIES {
            let line = Vec::from_iter(rows.iter().filter_map(|(at, row)| Some((*at, value(row)?))));
            if line.len() < 2 {
                continue;
            }
            let span = |part: fn(&(f64, f64)) -> f64| {
                let values = || line.iter().map(part);
                (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max))
            };
            let ((first, _), (least, most)) = (span(|point| point.0), span(|point| point.1));
            let x = (first.min(-1.0)..0.0, "minutes from now");
            let svg = plot::lines_within(&[line], x, (least - 0.5..most + 0.5, unit))?;
            plots.push(
                context! { node => node.name, quantity, svg => Value::from_safe_string(svg) },
            );
        }
    }
    Ok(plots)
}

fn minutes_from(now: Now, time: Time) -> Option<f64> {
    now.age_ms(time).map(|ms| (-ms).min(0) as f64 / 60_000.0)
}
