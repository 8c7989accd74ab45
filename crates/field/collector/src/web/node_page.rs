//! A node's page: a day, a week or a year of each thing that it measures.

use anyhow::Result;
use minijinja::{context, Value};
use pqiot_fleet::Gateway;
use pqiot_os::time::rfc3339;
use pqiot_pages::timeline::{Period, Timeline};
use pqiot_protocol::{Reading, Row, Series, Time};
use strum::VariantNames;

use super::query::Query;
use crate::store::{Impossible, Store};

const MAX_LEFT_OUT: usize = 5;
/// A gateway's clock may be this far ahead of the collector's.
const CLOCK_MARGIN_S: i64 = 300;

/// The first few impossible rows that a page has met.
#[derive(Default)]
pub struct LeftOut(pub Vec<String>);

impl LeftOut {
    pub fn keep<T>(&mut self, row: Result<T, Impossible>) -> Option<T> {
        if self.0.len() < MAX_LEFT_OUT {
            self.0.extend(row.as_ref().err().map(ToString::to_string));
        }
        row.ok()
    }
}

/// The query may have `period`. Returns None if the node has no reading.
pub fn content(
    store: &Store,
    gateway: &Gateway,
    node: &str,
    query: &Query,
    now: i64,
) -> Result<Option<Value>> {
    let Some(newest) = newest(store, &gateway.name, node)? else { return Ok(None) };
    let (period, mut left_out) = (query.get("period").unwrap_or(Period::Day), LeftOut::default());
    let problems = gateway
        .problems
        .iter()
        .filter(|problem| problem.node.as_deref().is_none_or(|name| name == node));
    Ok(Some(context! {
        gateway => gateway.name,
        node,
        problems => Vec::from_iter(problems),
        newest => Vec::from_iter(Row::COLUMNS.into_iter().zip(newest.cells())),
        others => newest.others_cell(),
        periods => Period::VARIANTS,
        period => period.to_string(),
        start => rfc3339(now - period.seconds()),
        plots => plots(store, (&gateway.name, node), period, now, &mut left_out)?,
        left_out => left_out.0,
    }))
}

pub fn newest(store: &Store, gateway: &str, node: &str) -> Result<Option<Row>> {
    Ok(store.newest_reading(gateway, node)?.map(|stored| {
        let time = stored.time().map_or(Time::Unknown, |(unix_ms, _)| Time::At { unix_ms });
        Row::from(&Reading { time, ..stored.reading })
    }))
}

pub fn plots(
    store: &Store,
    names @ (_, node): (&str, &str),
    period: Period,
    now: i64,
    left_out: &mut LeftOut,
) -> Result<Vec<Value>> {
    let (start, mut all) = (now - period.seconds(), Vec::new());
    store.each_reading_back_to(names, start * 1000, |row| {
        let Some(stored) = left_out.keep(row) else { return };
        let time = stored.time().map(|(unix_ms, _)| unix_ms / 1000);
        if let Some(time) = time.filter(|time| (start..now + CLOCK_MARGIN_S).contains(time)) {
            let add = |timeline: &mut Timeline, number| timeline.add(time.min(now), number);
            Series::add(&mut all, &stored.reading, || Timeline::new(period, now), add);
        }
    })?;
    let plot = |Series { name, symbol, points }: Series<Timeline>| {
        Ok(
            context! { node, quantity => name, svg => Value::from_safe_string(points.svg(&symbol)?) },
        )
    };
    all.into_iter().map(plot).collect()
}
