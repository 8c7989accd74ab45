//! The problems that show in the state of the bridge, the nodes, the clock, the broker and the queue.

use pqiot_device::NO_BAND;
use pqiot_os::time::parse_rfc3339;
use pqiot_problems::{Code, Problem};

use crate::{
    status::{Bridge, Broker, Node, Queue, Status},
    usb::NO_RADIO,
};

/// More nodes with one problem are only counted, so that the status stays small.
const MAX_NAMED_NODES: usize = 20;

type NodeCheck = fn(&Node) -> Option<Problem>;

/// Each check, with what is said of the nodes that are only counted.
const NODE_CHECKS: [(NodeCheck, &str); 5] = [
    (overdue, "are overdue"),
    (fault, "have a sensor's fault"),
    (low_battery, "have a low battery"),
    (weak_link, "have a weak link"),
    (undone_power, "have undone a change of power"),
];

pub fn of(status: &Status) -> Vec<Problem> {
    let has_only_m4_nodes = status.nodes.is_empty() && !status.m4_ports.is_empty();
    let bridge = bridge(&status.bridge).filter(|_| !has_only_m4_nodes);
    // Without a bridge, or before it is found, every node would be overdue.
    let nodes = if bridge.is_some() || status.bridge == Bridge::default() {
        &[][..]
    } else {
        &status.nodes
    };
    let clock = (!status.clock_is_set)
        .then(|| Problem::new(Code::ClockUnset, "the clock is not set, so readings have no date"));
    let own = [bridge, clock, broker(&status.broker)].into_iter().chain(queue(&status.queue));
    let of_nodes = NODE_CHECKS
        .iter()
        .flat_map(|&(check, what)| limited(nodes.iter().filter_map(check).collect(), what));
    own.flatten().chain(of_nodes).collect()
}

fn bridge(bridge: &Bridge) -> Option<Problem> {
    let why =
        bridge.problem.as_deref().filter(|&why| why != Bridge::PAUSED && why != Bridge::TUNING)?;
    if why == NO_BAND {
        return Some(Problem::new(
            Code::BandUnset,
            "no band is set, so nothing is sent or received",
        ));
    }
    let code = if why == NO_RADIO { Code::BridgeFaulty } else { Code::BridgeMissing };
    Some(Problem::new(code, format_args!("the bridge: {why}")))
}

fn broker(Broker { address, group, problem }: &Broker) -> Option<Problem> {
    let why = problem.as_ref()?;
    Some(match group {
        Some(_) => Problem::new(Code::BrokerRefuses, why),
        None => {
            Problem::new(Code::BrokerUnreachable, format_args!("not connected to {address}: {why}"))
        }
    })
}

fn queue(&Queue { waiting, capacity, incomplete, .. }: &Queue) -> [Option<Problem>; 2] {
    let full = "the queue is nearly full, and then drops its oldest readings";
    let cut_short = "readings have values that no collector is known to have stored, since one of release 0.1.0 drops them";
    [
        (waiting >= u64::from(capacity) / 10 * 9).then(|| Problem::new(Code::QueueFull, full)),
        (incomplete > 0).then(|| Problem::new(Code::ReadingsIncomplete, cut_short)),
    ]
}

fn overdue(node: &Node) -> Option<Problem> {
    let Node { name, counts, newest, .. } = node;
    let problem = match counts.received {
        _ if !node.overdue => return None,
        0 => Problem::new(Code::NodeOverdue, format_args!("{name} has never been heard")),
        _ => Problem::new(Code::NodeOverdue, format_args!("{name} is overdue")),
    };
    let last_heard = newest.as_ref().and_then(|row| parse_rfc3339(row.time.as_deref()?));
    Some(problem.of_node(name).since(last_heard))
}

fn fault(node: &Node) -> Option<Problem> {
    let (name, fault) = (&node.name, node.fault().filter(|_| !node.overdue)?);
    Some(
        Problem::new(Code::NodeFault, format_args!("{name}'s sensor has the fault {fault:.64}"))
            .of_node(name),
    )
}

// These messages hold no measured value, since each change of one would publish the status.

fn low_battery(Node { name, health, .. }: &Node) -> Option<Problem> {
    let problem = || Problem::new(Code::NodeBatteryLow, format_args!("{name}'s battery is low"));
    health.has_low_battery.then(|| problem().of_node(name))
}

fn weak_link(Node { name, health, .. }: &Node) -> Option<Problem> {
    let problem = || Problem::new(Code::NodeLinkWeak, format_args!("{name}'s link is weak"));
    health.has_weak_link.then(|| problem().of_node(name))
}

fn undone_power(Node { name, health, .. }: &Node) -> Option<Problem> {
    let (tried, kept) = health.undone_power_dbm.zip(health.power_dbm)?;
    let message = format!("{name} did not get through at {tried} dBm, and has gone back to {kept}");
    Some(Problem::new(Code::NodePowerUndone, message).of_node(name))
}

fn limited(mut problems: Vec<Problem>, what: &str) -> Vec<Problem> {
    if let Some(rest @ [first, _, ..]) = problems.get(MAX_NAMED_NODES..) {
        let others = Problem::new(first.code, format_args!("{} more nodes {what}", rest.len()));
        problems.splice(MAX_NAMED_NODES.., [others]);
    }
    problems
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_of_many_nodes_are_named() {
        let named = |number| Problem::new(Code::NodeOverdue, "").of_node(&format!("node-{number}"));
        let all = limited((0..254).map(named).collect(), "are overdue");
        assert_eq!(
            (all.len(), &*all[20].message, &all[20].node),
            (21, "234 more nodes are overdue", &None)
        );
        assert!(limited((0..21).map(named).collect(), "")
            .iter()
            .all(|problem| problem.node.is_some()));
    }
}
