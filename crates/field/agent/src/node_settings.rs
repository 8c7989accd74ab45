//! A node keeps the `[radio]` settings that it was provisioned with, whatever an order says.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{ensure, Result};
use pqiot_config::Radio;
use pqiot_device::{nodes::Nodes, state_file, Layout, Tuning};
use pqiot_gateway::status::Status;

/// By the id of a node's key: the interval and the power from before an order first changed them.
type Kept = BTreeMap<u64, (u16, i8)>;

fn file(layout: &Layout) -> PathBuf {
    layout.identity.join("node-settings.json")
}

fn read(layout: &Layout) -> Kept {
    state_file::read(&file(layout)).unwrap_or_default()
}

fn nodes(layout: &Layout) -> Result<Nodes> {
    Ok(Nodes::read(&layout.gateway.nodes_file())?)
}

/// Refuses a tuning with which the gateway would lose any node that `replacements` has no new key for.
pub fn check_tuning(layout: &Layout, old: &Radio, new: &Radio, replacements: &Nodes) -> Result<()> {
    let (old, new) = (Tuning::of(old), Tuning::of(new));
    if old == new {
        return Ok(());
    }
    let nodes = nodes(layout)?;
    let stranded = Vec::from_iter(
        nodes.iter().map(|(name, _)| name).filter(|name| replacements.get(name).is_none()),
    );
    ensure!(stranded.is_empty(), old.describe_stranding(new, &stranded));
    Ok(())
}

pub fn record_change(layout: &Layout, old: &Radio, new: &Radio) -> Result<()> {
    let before = (old.interval, old.power);
    if before == (new.interval, new.power) {
        return Ok(());
    }
    let known = read(layout);
    let kept = |id| (id, known.get(&id).copied().unwrap_or(before));
    state_file::write(
        &file(layout),
        &Kept::from_iter(nodes(layout)?.iter().map(|(_, node)| kept(node.key_id()))),
    )
}

/// Takes the site's word for the nodes that it has provisioned, which may not have been here at a change.
pub fn adopt(layout: &Layout, given: &Kept) -> Result<()> {
    let known = read(layout);
    let all = Kept::from_iter(known.iter().chain(given).map(|(&id, &kept)| (id, kept)));
    match all == known {
        true => Ok(()),
        false => state_file::write(&file(layout), &all),
    }
}

/// Describes each of those settings that is not in effect on some nodes.
pub fn pending(layout: &Layout, radio: &Radio) -> Vec<String> {
    let kept = read(layout);
    let (nodes, status) = (nodes(layout).unwrap_or_default(), Status::read(&layout.gateway).ok());
    let reported_interval =
        |name| status.as_ref()?.nodes.iter().find(|node| node.name == name)?.counts.interval_s;
    let (mut intervals, mut powers) = (Vec::new(), Vec::new());
    for (name, node) in nodes.iter() {
        let Some(&(interval, power)) = kept.get(&node.key_id()) else { continue };
        intervals.extend(
            (interval != radio.interval && reported_interval(name) != Some(radio.interval))
                .then_some(name),
        );
        powers.extend((power != radio.power).then_some(name));
    }
    let describe = |(key, names): (&str, Vec<&str>)| {
        (!names.is_empty()).then(|| {
            format!(
                "nodes keep their [radio] {key} until they are provisioned again: {}",
                names.join(", ")
            )
        })
    };
    [("interval", intervals), ("power", powers)].into_iter().filter_map(describe).collect()
}
