//! A gateway's page: its problems, the last day of each node, and its benchmarks.

use anyhow::Result;
use minijinja::{context, Value};
use pqiot_fleet::Gateway;
use pqiot_pages::timeline::Period;
use pqiot_protocol::Row;

use super::{
    benchmarks, fleet_page,
    node_page::{self, LeftOut},
    query::Query,
};
use crate::store::{Filter, Store};

/// The page has this many nodes, or fewer if they have this many plots. A link leads on.
const MAX_NODES: usize = 50;
const MAX_PLOTS: usize = 100;
const MAX_RUNS: usize = 5;

/// The query may have `node`, the first node to show, and `run`, the number of runs to pass over.
pub fn content(store: &Store, gateway: &Gateway, query: &Query, now: i64) -> Result<Value> {
    let (first_run, mut left_out) = (query.get("run").unwrap_or(0), LeftOut::default());
    let nodes =
        nodes(store, &gateway.name, query.text("node").unwrap_or_default(), now, &mut left_out)?;

    let filter = Filter { gateway: Some(gateway.name.clone()), ..Filter::default() };
    let mut ids = store.benchmark_ids(&filter)?.into_iter().rev().skip(first_run);
    let mut runs = Vec::new();
    for id in ids.by_ref().take(MAX_RUNS) {
        runs.extend(
            left_out.keep(store.benchmark(id)?).as_ref().map(benchmarks::content).transpose()?,
        );
    }
    Ok(context! {
        gateway => fleet_page::facts(gateway, now),
        group => store.status(&gateway.name)?["broker"]["group"].as_str(),
        runs,
        next_run => ids.next().map(|_| first_run + MAX_RUNS),
        left_out => left_out.0,
        ..nodes
    })
}

/// A row and the plots for each node of this page.
fn nodes(
    store: &Store,
    gateway: &str,
    first: &str,
    now: i64,
    left_out: &mut LeftOut,
) -> Result<Value> {
    let (mut nodes, mut plots, mut has_others) = (Vec::new(), Vec::new(), false);
    let mut names = store.nodes(gateway, first, MAX_NODES + 1)?.into_iter();
    for node in names.by_ref().take(MAX_NODES) {
        plots.extend(node_page::plots(store, (gateway, &node), Period::Day, now, left_out)?);
        let Some(newest) = node_page::newest(store, gateway, &node)? else { continue };
        let others = newest.others_cell();
        has_others |= !others.is_empty();
        nodes.push(context! { name => node, cells => newest.cells(), others });
        if plots.len() >= MAX_PLOTS {
            break;
        }
    }
    Ok(context! { columns => Row::COLUMNS, has_others, nodes, plots, next_node => names.next() })
}
