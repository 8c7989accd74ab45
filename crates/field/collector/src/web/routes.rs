//! What each path serves.

use anyhow::Result;
use minijinja::Value;
use pqiot_fleet::{metrics, Report, State};

use super::{fleet_page, gateway_page, node_page, query::Query};
use crate::store::Store;

pub const HTML: &str = "text/html; charset=utf-8";

pub struct Page {
    pub content_type: &'static str,
    pub text: String,
}

/// `target` is the request's path and query. Returns None if there is no such page.
pub fn render(store: &Store, report: &Report, target: &str, now: i64) -> Result<Option<Page>> {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let (query, parts) = (Query::parse(query), Vec::from_iter(path.split('/').skip(1)));
    let gateway = |name| report.gateways.iter().find(|gateway| gateway.name == name);
    match parts[..] {
        [""] => html(
            include_str!("../../templates/fleet.html"),
            Some(fleet_page::content(report, &query, now)),
        ),
        ["metrics"] => Ok(Some(Page {
            content_type: metrics::CONTENT_TYPE,
            text: metrics_text(store, report)?,
        })),
        ["fleet.json"] => Ok(Some(Page {
            content_type: "application/json",
            text: serde_json::to_string(report)?,
        })),
        ["gateway", name] => {
            let content =
                gateway(name).map(|gateway| gateway_page::content(store, gateway, &query, now));
            html(include_str!("../../templates/gateway.html"), content.transpose()?)
        }
        ["gateway", name, node] => {
            let content =
                gateway(name).map(|gateway| node_page::content(store, gateway, node, &query, now));
            html(include_str!("../../templates/node.html"), content.transpose()?.flatten())
        }
        _ => Ok(None),
    }
}

fn html(template: &str, content: Option<Value>) -> Result<Option<Page>> {
    let Some(content) = content else { return Ok(None) };
    let text = pqiot_pages::templates()?.render_named_str("page.html", template, content)?;
    Ok(Some(Page { content_type: HTML, text }))
}

fn metrics_text(store: &Store, report: &Report) -> Result<String> {
    let mut newest = Vec::new();
    for gateway in report.gateways.iter().filter(|gateway| gateway.state != State::Revoked) {
        for node in store.nodes(&gateway.name, "", usize::MAX >> 1)? {
            let Some(stored) = store.newest_reading(&gateway.name, &node)? else { continue };
            let time = stored.time().map(|(unix_ms, _)| unix_ms as f64 / 1000.0);
            newest.push((stored.reading, time));
        }
    }
    Ok(metrics::render(report, &newest))
}
