//! The network and the brokers that some stages share, and the start of their clients.

use std::{collections::HashMap, ops::RangeInclusive, time::Duration};

use anyhow::Result;
use pqiot_catalogue::Algorithm;
use pqiot_mqtt::{Endpoint, TIMEOUT};
use pqiot_os::Address;
use pqiot_results::Series;
use pqiot_runs::{Factor, Method, Scenario};

use super::{broker::Broker, network::Network};
use crate::{
    case::Case,
    job::{ConnectTask, Job},
    self_test,
    worker::{Launcher, Worker},
    Plan, Target,
};

const FIRST_PORT: u16 = 8883;
/// The timeout of each step of a connection on an emulated link.
const LINK_TIMEOUT: Duration = Duration::from_secs(120);
/// The steps that each may take a timeout: to connect, to publish and to close.
const STEPS_PER_REPLY: u32 = 3;

pub struct Testbed<'a> {
    pub plan: &'a Plan,
    pub network: Network,
    /// The suite's own brokers. It is empty with a remote broker.
    brokers: HashMap<BrokerKey, Broker>,
}

/// Which of the suite's own brokers a series connects to.
#[derive(PartialEq, Eq, Hash)]
struct BrokerKey {
    /// The `pki` of its scenario.
    pki: Option<String>,
    /// A user's module has a broker to itself, since it may crash, hang or corrupt it at any time.
    module: Option<&'static str>,
}

impl BrokerKey {
    fn of(series: &Series) -> Self {
        let mut modules = pqiot_catalogue::registered().iter().map(|module| module.name);
        Self {
            pki: series.scenario.pki.clone(),
            module: modules.find(|&name| name == series.algorithm),
        }
    }
}

impl<'a> Testbed<'a> {
    /// Sets up for a sweep's point, or for the run's own scenarios if `scenario` has none.
    pub fn new(plan: &'a Plan, scenario: &Scenario) -> Result<Self> {
        let network = Network::open(&plan.target, plan.link_of(scenario))?;
        let own = plan.pki_of(scenario).map(|pki| (None, pki));
        let compared = plan.compared_pkis().iter().filter(|_| scenario.point.is_none());
        let pkis = own.into_iter().chain(compared.map(|&pki| (Some(pki.to_string()), pki)));
        let depth = scenario.swept(Factor::Depth).unwrap_or(1);
        let mut ports = FIRST_PORT..;
        let mut next_address = || Address {
            host: network.host.clone(),
            port: ports.next().expect("the range has no end"),
        };
        let mut brokers = HashMap::new();
        for (name, pki) in pkis {
            let shared = Broker::new(pki, depth, next_address())?;
            for module in plan.groups().filter(|group| group.is_user_module()) {
                let key = BrokerKey { pki: name.clone(), module: Some(module.name) };
                brokers.insert(key, shared.duplicate(next_address())?);
            }
            brokers.insert(BrokerKey { pki: name, module: None }, shared);
        }
        Ok(Self { plan, network, brokers })
    }

    pub fn is_remote(&self) -> bool {
        self.brokers.is_empty()
    }

    pub fn ports(&self) -> RangeInclusive<u16> {
        match &self.plan.target {
            Target::Remote(endpoint) => endpoint.address.port..=endpoint.address.port,
            Target::Local(_) => FIRST_PORT..=FIRST_PORT + self.brokers.len() as u16 - 1,
        }
    }

    /// Returns the limit for each step of a connection.
    pub fn timeout(&self) -> Duration {
        self.network.link().map_or(TIMEOUT, |_| LINK_TIMEOUT)
    }

    fn endpoint(&self, series: &Series) -> Endpoint {
        match &self.plan.target {
            Target::Remote(endpoint) => Endpoint::clone(endpoint),
            Target::Local(_) => self.brokers[&BrokerKey::of(series)].endpoint.clone(),
        }
    }

    pub fn start_client(&self, launcher: &Launcher, case: Case, series: &Series) -> Result<Worker> {
        let (scenario, timeout) = (series.scenario.clone(), self.timeout());
        let task = ConnectTask { endpoint: self.endpoint(series), scenario, timeout };
        let command = self.network.at_client(Worker::command()?);
        let mut worker = launcher.start(command, &Job::Connect(case, Box::new(task)))?;
        if let Some(for_module) = self_test::reply_timeout(case, series.suite) {
            worker.timeout = for_module + STEPS_PER_REPLY * timeout;
        }
        Ok(worker)
    }

    /// Has each broker accept the groups of its own series, and no others.
    pub fn configure_brokers(
        &mut self,
        clients: &[(&'static Algorithm, &Series)],
        method: Method,
    ) -> Result<()> {
        for (key, broker) in &mut self.brokers {
            let own = clients.iter().filter(|(_, series)| BrokerKey::of(series) == *key);
            broker.configure(&Vec::from_iter(own.map(|&(group, _)| group)), method)?;
        }
        Ok(())
    }

    pub fn start_broker_if_down(&mut self, series: &Series) -> Result<()> {
        let broker = self.brokers.get_mut(&BrokerKey::of(series));
        broker.map_or(Ok(()), |broker| broker.start_if_down(&self.network, self.plan.portable))
    }

    /// Returns the broker of `series`, unless it is a remote one.
    pub fn broker(&mut self, series: &Series) -> Option<&mut Broker> {
        self.brokers.get_mut(&BrokerKey::of(series))
    }
}
