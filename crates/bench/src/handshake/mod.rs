//! The handshake suite: Paho C to Mosquitto, from SYN to CONNACK.

mod capture;
mod link;
mod namespace;
mod visit;

use std::{
    collections::HashMap,
    ops::Range,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use pqiot_results::{Connections, Metric, Sample, Scenario, Series, Statistics, Suite, CAPTURE};
pub use visit::{serve, Task};

use self::{
    capture::{Capture, Conversations},
    link::Link,
    visit::Visit,
};
use crate::{
    session::Session,
    subject::Subject,
    turns::{self, Contender},
    worker::{Job, Worker},
};

const CONNECT: &str = "connect";
const ETHERNET_HEADER: u64 = 14;

type Visits = HashMap<Series, Vec<Visit>>;

pub fn measure(session: &mut Session) -> Result<()> {
    if session.plan.groups().next().is_none() {
        session.note("The handshake suite had no KEM to measure.".to_owned());
        return Ok(());
    }
    let link = Link::open(&session.plan.target)?;
    let capture = Capture::start(&link, &session.recorder.dir().join(CAPTURE))?;
    let mut visits = Visits::new();
    let connected = [(Scenario::Default, 0.0..0.45), (Scenario::AsPublished, 0.45..0.9)]
        .into_iter()
        .try_for_each(|(scenario, share)| {
            connect_all(session, &link, scenario, share, &mut visits)
        });

    // Also after a failure or an interruption: what was measured is kept.
    let mut visits: Vec<_> = visits.into_iter().collect();
    visits.sort_by_key(|(series, _)| {
        (series.scenario, session.plan.groups().position(|a| a.name == series.algorithm))
    });
    let conversations = capture.finish(&link)?;
    for (series, visits) in &visits {
        match from_the_wire(session, series, visits, &conversations) {
            Ok(samples) => record(session, &link, series, &visits[0], &samples)?,
            Err(error) => session.fail(series, &error)?,
        }
    }
    connected.and(session.advance(1.0))
}

fn connect_all(
    session: &mut Session,
    link: &Link,
    scenario: Scenario,
    share: Range<f64>,
    visits: &mut Visits,
) -> Result<()> {
    if session.stop.requested() {
        return Ok(());
    }
    let plan = session.plan;
    let start = |subject: Subject| {
        let job = Job::Connect(subject, Task { endpoint: link.endpoint.clone(), scenario });
        let worker = Worker::start(link.attach(Worker::command()?), &job, session)?;
        Ok(Contender::new(subject, subject.series(Suite::Handshake, scenario), worker))
    };
    let in_tls = plan.groups().filter_map(|algorithm| Subject::all_of(algorithm).next());
    let contenders = in_tls.map(start).collect::<Result<_>>()?;
    let contenders =
        turns::survivors(session, contenders, |it| it.greet().and_then(|()| it.worker.receive()))?;
    if contenders.is_empty() {
        return Ok(());
    }

    let groups: Vec<_> = contenders.iter().map(|it| it.algorithm).collect();
    let start_broker = || link.start_broker(&groups, scenario, plan.portable);
    let mut broker = start_broker()?;
    let mut visit = |contender: &mut Contender| -> Result<Visit> {
        // An algorithm that brings the broker down must not take the others with it.
        if broker.as_mut().is_some_and(|broker| !broker.is_running()) {
            broker = start_broker()?;
        }
        contender.worker.ask(&())
    };

    // The first connection pays for what both sides set up once, and is not recorded.
    let contenders = turns::survivors(session, contenders, |it| visit(it).map(drop))?;
    turns::take_turns(session, contenders, plan.connections, share, |contender| {
        let started = Instant::now();
        let visit = visit(contender)?;
        contender.spent += started.elapsed();
        let parts = match scenario {
            Scenario::Default => vec![(Metric::TlsTime, visit.tls), (Metric::MqttTime, visit.mqtt)],
            Scenario::AsPublished => vec![(Metric::CallTime, visit.call)],
        };
        let sample = |(metric, time)| {
            contender.series.sample(CONNECT, metric, contender.samples, nanoseconds(time))
        };
        let samples = parts.into_iter().map(sample).collect();
        visits.entry(contender.series.clone()).or_default().push(visit);
        contender.samples += 1;
        Ok(samples)
    })
}

/// The figures that need the capture.
fn from_the_wire(
    session: &mut Session,
    series: &Series,
    visits: &[Visit],
    conversations: &Conversations,
) -> Result<Vec<Sample>> {
    let mut samples = Vec::new();
    for (iteration, visit) in (0..).zip(visits) {
        let whole = conversations.find(visit.port, visit.moment).filter(|it| it.closed);
        let (wire, answered, established) = whole
            .and_then(|it| Some((it, it.answered?, it.established?)))
            .with_context(|| format!("connection {iteration} is not whole in the capture"))?;
        if wire.largest_frame > u64::from(namespace::MTU) + ETHERNET_HEADER {
            session.note("The capture holds frames larger than Ethernet's, so a 1500-byte link would carry more packets and header bytes than are counted here. The interface has offloads on, or a larger MTU.".to_owned());
        }
        let tcp = established.saturating_sub(wire.first);
        let mut add =
            |metric, value| samples.push(series.sample(CONNECT, metric, iteration, value));
        match series.scenario {
            Scenario::Default => {
                add(Metric::Time, nanoseconds(tcp + visit.tls + visit.mqtt));
                add(Metric::TcpTime, nanoseconds(tcp));
            }
            Scenario::AsPublished => add(Metric::Time, nanoseconds(wire.last - wire.first)),
        }
        add(Metric::RoundTrip, nanoseconds(answered.saturating_sub(wire.first)));
        add(Metric::Packets, wire.packets);
        add(Metric::Bytes, wire.bytes);
    }
    Ok(samples)
}

fn record(
    session: &mut Session,
    link: &Link,
    series: &Series,
    first: &Visit,
    samples: &[Sample],
) -> Result<()> {
    let round_trips: Vec<_> =
        samples.iter().filter(|it| it.metric == Metric::RoundTrip).map(|it| it.value).collect();
    session.recorder.run.connections.push(Connections {
        algorithm: series.algorithm.clone(),
        scenario: series.scenario,
        link: link.description.clone(),
        round_trip_ns: Statistics::of(&round_trips).map(|it| it.median),
        pki: first.pki.clone(),
        group: first.group.clone(),
        cipher: first.cipher.clone(),
    });
    session.recorder.add_samples(samples)
}

fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos() as u64
}
