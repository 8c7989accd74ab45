//! Adds to the devices' own problems those that only show from outside.

use std::collections::BTreeMap;

use pqiot_os::time::{rfc3339, DAY};
use pqiot_problems::{expiry, Code, Problem};
use serde_json::Value;

use crate::{
    report::{Broker, Gateway, Kind, Report, State, BROKER},
    roster::Roster,
    status,
};

/// A gateway is silent when its status is this late.
const SILENT_AFTER_S: i64 = 120;
/// The broker has this long to follow a revocation, and the admin's clock may differ by as much.
const REVOCATION_MARGIN_S: i64 = 60;
/// A gateway that no roster lists cannot be revoked, so it counts as retired after this long away.
const RETIRED_AFTER_S: i64 = 31 * DAY;
/// With one of these on the broker, a gateway's silence is not its own.
const DEAFNESS: [Code; 4] =
    [Code::ServiceStopped, Code::BrokerUnreachable, Code::CollectorCannotStore, Code::DiskFull];
/// With one of these, not even a recent status shows that its gateway is still there.
const ABSENCE: [Code; 2] = [Code::ServiceStopped, Code::BrokerUnreachable];

/// What the collector knows of a gateway.
#[derive(Default)]
pub struct Contact {
    /// In seconds since 1970. None if only its retained status has been seen.
    pub last: Option<i64>,
    pub status: Value,
}

impl Report {
    pub fn of(
        mut broker: Broker,
        contacts: BTreeMap<String, Contact>,
        roster: &Roster,
        now: i64,
    ) -> Self {
        let mut all = BTreeMap::from_iter(roster.gateways.keys().map(|name| (name.clone(), None)));
        all.extend(contacts.into_iter().map(|(name, contact)| (name, Some(contact))));
        let assess = |(name, contact)| gateway(name, contact, roster, &broker, now);
        let gateways = all.into_iter().map(assess).collect();

        let subscribers = roster.subscribers.iter().filter(|(_, member)| member.revoked.is_none());
        broker.problems.extend(subscribers.filter_map(|(name, member)| {
            expiry::of_certificate(
                &format!("the certificate of the subscriber {name}"),
                member.expires,
                now,
            )
        }));
        broker.problems.extend(waiting_order(roster, BROKER, broker.order.take()));
        broker.problems.sort();
        Self { broker, gateways }
    }
}

fn gateway(
    name: String,
    contact: Option<Contact>,
    roster: &Roster,
    broker: &Broker,
    now: i64,
) -> Gateway {
    let broker_has =
        |codes: &[Code]| broker.problems.iter().any(|problem| codes.contains(&problem.code));
    let (member, has_come) = (roster.gateways.get(&name), contact.is_some());
    let Contact { last, status } = contact.unwrap_or_default();
    let is_recent =
        last.is_some_and(|then| now - then < status::interval_s(&status) + SILENT_AFTER_S);
    let since = last.or(member.filter(|_| !has_come).and_then(|member| member.added));
    let is_retired = member.is_none() && last.is_some_and(|then| now - then > RETIRED_AFTER_S);
    let outside = |code, message| {
        Vec::from_iter((!is_retired).then(|| Problem::new(code, message).since(since)))
    };
    let is_m4_node = member.map_or(status["kind"] == "m4-node", |member| member.is_m4_node);
    let (kind, [offline, silent, never_seen]) = match is_m4_node {
        true => (Kind::M4Node, [Code::M4NodeOffline, Code::M4NodeOffline, Code::M4NodeNeverSeen]),
        false => {
            (Kind::Gateway, [Code::GatewayOffline, Code::GatewaySilent, Code::GatewayNeverSeen])
        }
    };
    let revoked = member.and_then(|member| member.revoked);
    let (state, mut problems) = match status["online"].as_bool() {
        Some(true)
            if is_recent && revoked.is_some_and(|then| last > Some(then + REVOCATION_MARGIN_S)) =>
        {
            let problem =
                Problem::new(Code::RevocationIgnored, "it is revoked, and still connected");
            (State::Revoked, vec![problem.since(revoked)])
        }
        _ if revoked.is_some() => (State::Revoked, Vec::new()),
        Some(false) => (State::Offline, outside(offline, "it is offline")),
        _ if is_recent && !broker_has(&ABSENCE) => (State::Online, status::problems(&status)),
        _ if broker_has(&DEAFNESS) => (State::Unknown, Vec::new()),
        _ if has_come => {
            (State::Silent, outside(silent, "it has stopped sending, and has not left"))
        }
        _ => (State::NeverSeen, outside(never_seen, "it has never connected")),
    };
    if let Some(member) = member.filter(|member| member.revoked.is_none()) {
        let expiring = expiry::of_certificate("client.crt", member.expires, now);
        let is_new = |new: &Problem| !problems.iter().any(|own| own.message == new.message);
        problems.extend(expiring.filter(is_new));
        problems.extend(waiting_order(roster, &name, status["order"].as_u64()));
    }
    problems.sort();
    Gateway {
        name,
        kind,
        state,
        release: status::release(&status),
        last_contact: last.map(rfc3339),
        nodes: status["nodes"].as_u64(),
        waiting: status["queue"]["waiting"].as_u64(),
        dropped: status["queue"]["dropped"].as_u64(),
        problems,
    }
}

/// `done` is the number of the last order that the device says it has dealt with.
fn waiting_order(roster: &Roster, device: &str, done: Option<u64>) -> Option<Problem> {
    let order = roster.orders.get(device).filter(|order| done < Some(order.sequence))?;
    Some(Problem::new(Code::OrderWaiting, "its last order has no receipt").since(Some(order.sent)))
}
