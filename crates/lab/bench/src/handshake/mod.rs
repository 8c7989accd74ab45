//! The handshake suite: Paho C to Mosquitto, from SYN to CONNACK.

mod broker;
mod capture;
mod ledger;
mod network;
mod visit;

use std::{
    collections::HashMap,
    ops::RangeInclusive,
    thread,
    time::{Duration, Instant},
};

use anyhow::{anyhow, Result};
use pqiot_catalogue::Library;
use pqiot_mqtt::Endpoint;
use pqiot_os::Address;
use pqiot_results::Series;
use pqiot_runs::{Link, Method};
pub use visit::{serve, Task};

use self::{broker::Broker, capture::Capture, ledger::Ledger, network::Network, visit::Visit};
use crate::{
    link,
    session::Session,
    turns::{Contender, Field},
    worker::{Job, Worker},
    Plan, Target,
};

const FIRST_PORT: u16 = 8883;
/// The capture is read this often, which is the most that a power cut can cost.
const BATCH: Duration = Duration::from_secs(300);
/// On an emulated link, for each step of a connection.
const PATIENCE: Duration = Duration::from_secs(120);
/// On an emulated link, for the first connection.
const TRIES: usize = 3;

pub fn measure(session: &mut Session) -> Result<()> {
    if session.plan.groups().next().is_none() {
        session.note("The handshake suite had no KEM to measure.".to_owned());
        return Ok(());
    }
    let mut ground = Ground::open(session)?;
    session.stages(|session, method| ground.connect_all(session, method))
}

/// The network and the brokers, which all stages share.
struct Ground<'a> {
    plan: &'a Plan,
    network: Network,
    /// By the `pki` of a scenario. None of them is there if the broker is someone else's.
    brokers: HashMap<Option<String>, Broker>,
}

impl<'a> Ground<'a> {
    fn open(session: &mut Session<'a>) -> Result<Self> {
        let (plan, network) = (session.plan, Network::open(session)?);
        let own = plan.local_pki().map(|pki| (None, pki));
        let compared = plan.compared_pkis().iter().map(|&pki| (Some(pki.to_string()), pki));
        let brokers =
            own.into_iter().chain(compared).zip(FIRST_PORT..).map(|((name, pki), port)| {
                Ok((name, Broker::new(pki, Address { host: network.host.clone(), port })?))
            });
        Ok(Self { plan, brokers: brokers.collect::<Result<_>>()?, network })
    }

    fn endpoint(&self, series: &Series) -> Endpoint {
        match &self.plan.target {
            Target::Remote(endpoint) => endpoint.clone(),
            Target::Local(_) => self.brokers[&series.scenario.pki].endpoint.clone(),
        }
    }

    fn ports(&self) -> RangeInclusive<u16> {
        match &self.plan.target {
            Target::Remote(endpoint) => endpoint.address.port..=endpoint.address.port,
            Target::Local(_) => FIRST_PORT..=FIRST_PORT + self.brokers.len() as u16 - 1,
        }
    }

    fn connect_all(&mut self, session: &mut Session, method: Method) -> Result<()> {
        let patience = self.plan.link.as_ref().map(|_| PATIENCE);
        let mut field =
            Field::enter(session, self.plan.connections, |session, subject, series| {
                let job = Job::Connect(
                    subject,
                    Box::new(Task { endpoint: self.endpoint(series), method, patience }),
                );
                Worker::start(self.network.at_client(Worker::command()?), &job, session)
            })?;
        field.sift(session, |it| it.worker.receive())?;
        for (pki, broker) in &mut self.brokers {
            let clients = field.iter().filter(|it| it.series.scenario.pki == *pki);
            broker.configure(&Vec::from_iter(clients.map(|it| it.subject.algorithm())), method)?;
        }

        let (mut ledger, mut is_warm) = (Ledger::default(), false);
        while !field.is_empty() && !session.stop.requested() {
            let capture = Capture::start(&self.network, self.ports(), &session.recorder)?;
            if !std::mem::replace(&mut is_warm, true) {
                // The first connection pays for what both sides set up once, and is not recorded.
                field
                    .sift(session, |it| self.first_visit(it).map(|visit| ledger.open(it, visit)))?;
                ledger.continues(&session.recorder.run.connections)?;
            }
            let connected = field.take_turns(session, BATCH, |_, contender| {
                let started = Instant::now();
                let visit = self.visit(contender)?;
                contender.standing.spent += started.elapsed();
                Ok(ledger.add(contender, visit))
            });
            // Also after a failure or an interruption: what was measured is kept.
            ledger.settle(session, &self.network, &capture.finish()?)?;
            connected?;
        }
        ledger.close(session)
    }

    fn first_visit(&mut self, contender: &mut Contender) -> Result<Visit> {
        for _ in 1..TRIES {
            if let Ok(visit) = self.visit(contender)? {
                return Ok(visit);
            }
        }
        self.visit(contender)?
            .map_err(|why| anyhow!("its first {TRIES} connections failed, the last so: {why}"))
    }

    /// The inner error is an attempt that an emulated link may have made fail.
    fn visit(&mut self, contender: &mut Contender) -> Result<Result<Visit, String>> {
        let mut broker = self.brokers.get_mut(&contender.series.scenario.pki);
        if let Some(broker) = &mut broker {
            broker.start_if_down(&self.network, self.plan.portable)?;
        }
        let mut ask = || contender.worker.ask::<Result<Visit, String>>(&());
        let (visit, milliwatts) = match &self.plan.sensor {
            Some(sensor) => sensor.during(ask)?,
            None => (ask()?, None),
        };
        let may_fail = self.plan.link.is_some() && broker.is_some_and(|it| it.is_running());
        if let Some(link) = &self.plan.link {
            thread::sleep(time_to_close(link));
        }
        match visit {
            Err(why) if !may_fail => Err(anyhow!(why)),
            visit => Ok(visit.map(|it| Visit { milliwatts, ..it })),
        }
    }
}

fn library(method: Method) -> Library {
    match method {
        Method::Liboqs => Library::Liboqs,
        _ => Library::Openssl,
    }
}

/// After which the next connection has the link to itself.
fn time_to_close(link: &Link) -> Duration {
    link::round_trip(link).mul_f64(1.5) + link::time_to_send(link, 800)
}
