//! Schedules the connections of each scenario, and captures their packets.

use std::{
    collections::HashMap,
    ops::RangeInclusive,
    thread,
    time::{Duration, Instant},
};

use anyhow::{anyhow, Result};
use pqiot_mqtt::Endpoint;
use pqiot_os::Address;
use pqiot_results::Series;
use pqiot_runs::{Link, Method};

use super::{
    broker::Broker, capture::Capture, client::ConnectionRecord, connection_log::ConnectionLog,
    network::Network,
};
use crate::{
    job::{ConnectTask, Job},
    link,
    scheduler::{ActiveSeries, Scheduler},
    session::Session,
    worker::Worker,
    Plan, Target,
};

const FIRST_PORT: u16 = 8883;
/// The capture is read this often, which is the most that a power cut can lose.
const CAPTURE_INTERVAL: Duration = Duration::from_secs(300);
/// The timeout of each step of a connection on an emulated link.
const LINK_TIMEOUT: Duration = Duration::from_secs(120);
/// How often a series' warm-up connection may be tried on an emulated link.
const WARM_UP_ATTEMPTS: usize = 3;

pub fn measure(session: &mut Session) -> Result<()> {
    let plan = session.plan;
    if plan.groups().next().is_none() {
        session.note("The handshake suite had no KEM to measure.".to_owned());
        return Ok(());
    }
    let mut suite = HandshakeSuite {
        testbed: Testbed::new(plan)?,
        log: ConnectionLog::default(),
        capture: None,
    };
    if let Some(mut probe) = suite.testbed.network.probe(plan, &session.launcher())? {
        let before_resuming = session.conditions().link.take();
        probe.deviations.extend(before_resuming.into_iter().flat_map(|earlier| earlier.deviations));
        session.conditions().link = Some(probe);
    }
    let measured = session.stages(|session, method| suite.run_stage(session, method));
    // What was measured is kept after a failure or an interruption too.
    suite.read_capture(session)?;
    suite.log.close(session)?;
    measured
}

struct HandshakeSuite<'a> {
    testbed: Testbed<'a>,
    log: ConnectionLog,
    /// It continues from one stage into the next, because tshark takes seconds to start on a Pi.
    capture: Option<Capture>,
}

impl HandshakeSuite<'_> {
    fn run_stage(&mut self, session: &mut Session, method: Method) -> Result<()> {
        self.drain_previous_stage(session)?;
        let mut scheduler = self.testbed.start_clients(session, method)?;
        let mut is_warm = false;
        while !scheduler.is_empty() && !session.stop.requested() {
            let Self { testbed, log, capture } = self;
            let capture = match capture {
                Some(running) => running,
                None => capture.insert(Capture::start(
                    &testbed.network,
                    testbed.ports(),
                    &session.recorder,
                )?),
            };
            if !std::mem::replace(&mut is_warm, true) {
                // The first connection includes what both sides set up once, and is not recorded.
                scheduler.retain_successful(session, |active| {
                    testbed.warm_up(active).map(|record| log.add_series(active, record))
                })?;
                log.check_same_pki(&session.recorder.run.connections)?;
            }
            let until_read = CAPTURE_INTERVAL.saturating_sub(capture.age());
            scheduler.run_round_robin(session, until_read, |_, active| {
                let started = Instant::now();
                let record = testbed.connect(active)?;
                active.state.spent += started.elapsed();
                Ok(log.add(active, record))
            })?;
            if capture.age() >= CAPTURE_INTERVAL {
                self.read_capture(session)?;
            }
        }
        Ok(())
    }

    /// Each stage restarts the suite's own brokers. That must not add packets to a connection of
    /// the stage before.
    fn drain_previous_stage(&mut self, session: &mut Session) -> Result<()> {
        match &self.capture {
            // After a loss, a connection can stay half closed for longer than it is worth waiting.
            Some(_) if self.testbed.plan.link.is_some() => self.read_capture(session),
            Some(capture) if !self.testbed.brokers.is_empty() => capture.wait_until_idle(),
            _ => Ok(()),
        }
    }

    /// Ends the capture, if one is running, and writes the rows that come from it.
    fn read_capture(&mut self, session: &mut Session) -> Result<()> {
        let Some(capture) = self.capture.take() else { return Ok(()) };
        self.log.match_capture(session, &self.testbed.network, &capture.finish()?)
    }
}

/// The network and the brokers, which all stages share.
struct Testbed<'a> {
    plan: &'a Plan,
    network: Network,
    /// The suite's own brokers, by the `pki` of a scenario. It is empty with a remote broker.
    brokers: HashMap<Option<String>, Broker>,
}

impl<'a> Testbed<'a> {
    fn new(plan: &'a Plan) -> Result<Self> {
        let network = Network::open(plan)?;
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

    /// Starts a worker for each series, and configures the brokers for the groups that work.
    fn start_clients(&mut self, session: &mut Session, method: Method) -> Result<Scheduler> {
        let (launcher, timeout) =
            (session.launcher(), self.plan.link.as_ref().map(|_| LINK_TIMEOUT));
        let mut scheduler = Scheduler::start(session, self.plan.connections, |case, series| {
            let task = ConnectTask { endpoint: self.endpoint(series), method, timeout };
            launcher.start(
                self.network.at_client(Worker::command()?),
                &Job::Connect(case, Box::new(task)),
            )
        })?;
        scheduler.retain_successful(session, |active| active.worker.receive())?;
        for (pki, broker) in &mut self.brokers {
            let clients = scheduler.iter().filter(|active| active.series.scenario.pki == *pki);
            broker.configure(
                &Vec::from_iter(clients.map(|active| active.case.algorithm())),
                method,
            )?;
        }
        Ok(scheduler)
    }

    fn warm_up(&mut self, active: &mut ActiveSeries) -> Result<ConnectionRecord> {
        for _ in 1..WARM_UP_ATTEMPTS {
            if let Ok(record) = self.connect(active)? {
                return Ok(record);
            }
        }
        self.connect(active)?.map_err(|why| {
            anyhow!("its first {WARM_UP_ATTEMPTS} connections failed; the last error: {why}")
        })
    }

    /// Makes one connection. The inner error is a failure that an emulated link may have caused.
    fn connect(&mut self, active: &mut ActiveSeries) -> Result<Result<ConnectionRecord, String>> {
        let mut broker = self.brokers.get_mut(&active.series.scenario.pki);
        if let Some(broker) = &mut broker {
            broker.start_if_down(&self.network, self.plan.portable)?;
        }
        let mut ask = || active.worker.ask::<Result<ConnectionRecord, String>>(&());
        let (record, milliwatts) = match &self.plan.sensor {
            Some(sensor) => sensor.during(ask)?,
            None => (ask()?, None),
        };
        let may_fail = self.plan.link.is_some() && broker.is_some_and(Broker::is_running);
        if let Some(link) = &self.plan.link {
            thread::sleep(time_to_close(link));
        }
        match record {
            Err(why) if !may_fail => Err(anyhow!(why)),
            record => Ok(record.map(|record| ConnectionRecord { milliwatts, ..record })),
        }
    }
}

/// Returns how long a connection takes to close, after which the next has the link to itself.
fn time_to_close(link: &Link) -> Duration {
    link::round_trip(link).mul_f64(1.5) + link::time_to_send(link, 800)
}
