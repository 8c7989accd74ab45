use pqiot_os::time::DAY;
use pqiot_problems::{Code, Problem};
use serde_json::{json, Value};

use crate::*;

const NOW: i64 = 1_800_000_000;
const MEMBER: Member =
    Member { added: Some(NOW - DAY), expires: NOW + 1000 * DAY, revoked: None, is_m4_node: false };

fn roster(member: Member, order: Option<u64>) -> Roster {
    let orders = order.map(|sequence| ("roof".to_owned(), WaitingOrder { sequence, sent: NOW }));
    Roster {
        gateways: [("roof".to_owned(), member)].into(),
        orders: orders.into_iter().collect(),
        ..Roster::default()
    }
}

/// `contact` is the age of the last message of the gateway "roof", and its status.
fn report(broker: &[Code], contact: Option<(i64, Value)>, roster: &Roster) -> Report {
    let broker = Broker {
        problems: broker.iter().map(|&code| Problem::new(code, "")).collect(),
        ..Broker::default()
    };
    let contact =
        contact.map(|(age, status)| ("roof".to_owned(), Contact { last: Some(NOW - age), status }));
    Report::of(broker, contact.into_iter().collect(), roster, NOW)
}

fn outcome(report: Report) -> (State, Vec<Code>) {
    (
        report.gateways[0].state,
        report.gateways[0].problems.iter().map(|problem| problem.code).collect(),
    )
}

fn online(more: Value) -> Value {
    let mut status = json!({"online": true, "release": "1", "probe": {"id": 1, "next_s": 300}});
    status.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    status
}

#[test]
fn a_gateway_that_is_away_has_that_one_problem_and_a_revoked_one_has_none() {
    let faulty = online(json!({"problems": ["x"], "problem_details": [{"code": "undervoltage"}]}));
    let of = |contact| outcome(report(&[], contact, &roster(MEMBER, None)));
    assert_eq!(of(None), (State::NeverSeen, vec![Code::GatewayNeverSeen]));
    assert_eq!(of(Some((419, faulty.clone()))), (State::Online, vec![Code::Undervoltage]));
    assert_eq!(of(Some((420, faulty))), (State::Silent, vec![Code::GatewaySilent]));
    assert_eq!(
        of(Some((0, json!({"online": false})))),
        (State::Offline, vec![Code::GatewayOffline])
    );

    let revoked = roster(Member { revoked: Some(NOW - 100), expires: 0, ..MEMBER }, Some(7));
    assert_eq!(
        outcome(report(&[], Some((0, json!({"online": false}))), &revoked)),
        (State::Revoked, vec![])
    );
    let of = |age| outcome(report(&[], Some((age, online(json!({})))), &revoked)).1;
    assert_eq!([of(100), of(0)], [vec![], vec![Code::RevocationIgnored]]);
}

#[test]
fn a_gateway_that_cannot_be_revoked_is_retired_after_a_month_away() {
    let of = |days: i64, roster| {
        outcome(report(&[], Some((days * DAY, json!({"online": false}))), &roster)).1
    };
    assert_eq!(
        [of(30, Roster::default()), of(32, roster(MEMBER, None))],
        [[Code::GatewayOffline]; 2]
    );
    assert_eq!(of(32, Roster::default()), []);
}

#[test]
fn the_released_advice_that_loses_readings_is_not_passed_on() {
    let status =
        json!({"online": true, "problems": ["no collector answers: set `collector = false`"]});
    let report = report(&[], Some((0, status)), &Roster::default());
    assert_eq!(
        report.gateways[0].problems,
        [Problem::new(Code::CollectorSilent, "no collector answers")]
    );
}

#[test]
fn no_gateway_is_blamed_for_a_collector_that_cannot_listen() {
    for code in [Code::ServiceStopped, Code::BrokerUnreachable, Code::DiskFull] {
        for contact in [None, Some((DAY, online(json!({}))))] {
            assert_eq!(
                outcome(report(&[code], contact, &roster(MEMBER, None))),
                (State::Unknown, vec![])
            );
        }
    }
}

#[test]
fn no_gateway_is_called_online_while_the_collector_is_away() {
    let of = |code| outcome(report(&[code], Some((1, online(json!({})))), &roster(MEMBER, None))).0;
    assert_eq!([Code::ServiceStopped, Code::DiskFull].map(of), [State::Unknown, State::Online]);
}

#[test]
fn an_order_waits_until_the_status_has_its_number() {
    let of = |done| {
        outcome(report(&[], Some((0, online(json!({"order": done})))), &roster(MEMBER, Some(7)))).1
    };
    assert_eq!([of(None), of(Some(6))], [[Code::OrderWaiting]; 2]);
    assert_eq!(of(Some(7)), []);
}

#[test]
fn a_certificate_near_its_end_is_listed_once_even_if_its_gateway_is_away() {
    let roster = roster(Member { expires: NOW + DAY, ..MEMBER }, None);
    let own = pqiot_problems::expiry::of_certificate("client.crt", NOW + DAY, NOW).unwrap();
    let status =
        online(json!({"problems": [own.message], "problem_details": [{"code": own.code}]}));
    assert_eq!(outcome(report(&[], Some((0, status)), &roster)).1, [own.code]);
    assert_eq!(outcome(report(&[], None, &roster)).1, [Code::GatewayNeverSeen, own.code]);
}

#[test]
fn the_released_status_has_its_problems_too() {
    let status = json!({"online": true, "clock_is_set": false, "bridge": {"problem": "gone"}, "problems": ["x"]});
    let (_, codes) = outcome(report(&[], Some((0, status)), &Roster::default()));
    assert_eq!(codes, [Code::BridgeMissing, Code::ClockUnset, Code::Other]);
}

#[test]
fn what_a_gateway_says_stays_text_in_the_metrics_and_repeats_no_sample() {
    let details = json!([{"code": "a\"} 1\n", "node": "x\"y"}, 7]);
    let status = online(
        json!({"release": "1\"} 9\n\\", "problems": ["a\u{1b}[2J", "b"], "problem_details": details}),
    );
    let report = report(&[], Some((0, status)), &Roster::default());
    assert_eq!(report.gateways[0].problems[0].message, "a [2J");
    let text = metrics::render(&report, &[]);
    assert!(
        text.contains(
            "pqiot_problem{device=\"roof\",node=\"\",code=\"other\",severity=\"warning\"} 2\n"
        ),
        "{text}"
    );
    assert!(text.contains(r#"pqiot_release_info{device="roof",release="1\"} 9\\"} 1"#), "{text}");
    assert_eq!(wire::decode::<Report>(&wire::encode(&report).unwrap()).unwrap(), report);
}
