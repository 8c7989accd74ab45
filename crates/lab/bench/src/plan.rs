//! What to measure, and how much of it.

use std::time::Duration;

use anyhow::{Context, Result};
use pqiot_catalogue::Algorithm;
use pqiot_mqtt::Endpoint;
use pqiot_pki::Pki;
use pqiot_results::Series;
use pqiot_runs::{Factor, Link, Method, Profile, Run, Scenario, Settings, Suite, Sweep};

use crate::{
    case::Case,
    m4_plan::M4Plan,
    profiles::{self, Quota, MAX_ENERGY_WINDOWS, PKI_COMPARISON_GROUP},
    stage::Stage,
    Sensor,
};

#[derive(Debug)]
pub struct Plan {
    pub profile: Profile,
    pub suites: Vec<Suite>,
    pub algorithms: Vec<&'static Algorithm>,
    pub portable: bool,
    pub target: Target,
    /// PKIs that are each measured with one group. The target's own is measured with every group.
    compared_pkis: Vec<Pki>,
    pub link: Option<Link>,
    pub sensor: Option<Sensor>,
    pub sweeps: Vec<Sweep>,
    pub repeats: u32,
    pub(crate) m4: Option<M4Plan>,
    /// Notes for the report.
    pub notes: Vec<String>,
    /// The scenarios that the user chose in place of the profile's.
    pub(crate) chosen_methods: Option<Vec<Method>>,
    pub(crate) operations: Quota,
    connections: Quota,
    /// The cap that the connections of the scenario `default` share, unless a link is emulated.
    shared_cap: Option<Duration>,
}

#[derive(Debug)]
pub enum Target {
    /// A Mosquitto of the suite's own, with these certificates.
    Local(Pki),
    Remote(Box<Endpoint>),
}

fn has_method(suite: Suite, method: Method) -> bool {
    match method {
        Method::Default => true,
        Method::KemAead | Method::Energy => suite == Suite::Cpu,
        Method::AsPublished | Method::Resumed | Method::Transfer | Method::Liboqs => {
            suite == Suite::Handshake
        }
    }
}

impl Plan {
    pub fn new(profile: Profile) -> Self {
        let (operations, connections) = profiles::quotas(profile);
        Self {
            profile,
            suites: vec![Suite::Cpu, Suite::Memory, Suite::Handshake],
            algorithms: profiles::algorithms(profile),
            portable: false,
            target: Target::Local(Pki::for_benchmarks()),
            compared_pkis: profiles::compared_pkis(profile),
            link: None,
            sensor: None,
            sweeps: Vec::new(),
            repeats: 1,
            m4: None,
            notes: Vec::new(),
            chosen_methods: None,
            operations,
            connections,
            shared_cap: profiles::shared_cap(profile),
        }
    }

    /// Returns the plan that `run` had. Fails if it used a remote broker.
    pub fn of(run: &Run) -> Result<Self> {
        let settings = &run.settings;
        let cap = |seconds: Option<f64>| seconds.map(Duration::try_from_secs_f64).transpose();
        let quota = |samples, seconds| -> Result<Quota> {
            anyhow::ensure!(samples > 0, "its run.json asks for no samples");
            Ok(Quota::new(samples, cap(seconds)?))
        };
        let pki = settings.pki.as_ref().context(match &settings.broker {
            Some(broker) => {
                format!("it connected to {broker}; give all its options again, beside --resume")
            }
            None => "its run.json names neither a PKI nor a broker".to_owned(),
        })?;
        let algorithms = run.algorithms.iter().map(|facts| pqiot_catalogue::find(&facts.name));
        Ok(Self {
            profile: settings.profile,
            suites: settings.suites.clone(),
            algorithms: algorithms.collect::<Result<_, _>>()?,
            portable: settings.portable,
            target: Target::Local(pki.parse()?),
            compared_pkis: settings
                .compared_pkis
                .iter()
                .map(|pki| pki.parse())
                .collect::<Result<_>>()?,
            link: settings.link.as_ref().map(|link| link.name.parse()).transpose()?,
            sensor: settings.power_sensor.as_deref().map(str::parse).transpose()?,
            sweeps: settings
                .sweeps
                .iter()
                .map(|sweep| sweep.to_string().parse())
                .collect::<Result<_>>()?,
            repeats: settings.repeats,
            m4: settings.m4.as_ref().map(M4Plan::of).transpose()?,
            notes: Vec::new(),
            chosen_methods: Some(settings.scenarios.clone()),
            operations: quota(settings.iterations, settings.operation_cap_seconds)?,
            connections: quota(settings.connections, settings.connection_cap_seconds)?,
            shared_cap: cap(settings.shared_cap_seconds)?,
        })
    }

    /// Takes exactly this many samples, however long that is.
    pub fn set_iterations(&mut self, samples: u32) {
        self.operations = Quota::new(samples, None);
        (self.connections, self.shared_cap) = (self.operations, None);
    }

    /// Chooses the scenarios, and drops the suites that have none of them.
    pub fn set_methods(&mut self, mut methods: Vec<Method>) {
        methods.sort();
        methods.dedup();
        self.suites.retain(|&suite| methods.iter().any(|&method| has_method(suite, method)));
        self.chosen_methods = Some(methods);
    }

    /// Every group is measured under `own`. If `all` has several, they are compared, in place of
    /// the profile's.
    pub fn set_pkis(&mut self, own: Pki, all: &[Pki]) {
        let mut seen = std::collections::HashSet::new();
        self.target = Target::Local(own);
        self.compared_pkis =
            all.iter().copied().filter(|pki| seen.insert(pki.to_string())).collect();
        if seen.len() < 2 {
            self.compared_pkis.clear();
        }
    }

    /// Takes the machine's power sensor, if it has just one.
    pub fn find_sensor(&mut self) {
        let mut found = Sensor::all_in("/sys".as_ref());
        match found.len() {
            0 | 1 => self.sensor = found.pop(),
            count => self.notes.push(format!("No energy was measured: this machine has {count} power sensors, and --power-sensor names none.")),
        }
    }

    pub(crate) fn methods(&self) -> Vec<Method> {
        let fits = |method: &Method| match method {
            // Paho's default timeout is too short for a slow link.
            Method::AsPublished => self.link.is_none(),
            // Someone else's broker may give no tickets, and is not published to unasked.
            Method::Resumed | Method::Transfer => self.local_pki().is_some(),
            // Someone else's broker cannot be told which library to use.
            Method::Liboqs => {
                self.local_pki().is_some()
                    && self.groups().any(|group| group.alternative().is_some())
            }
            _ => true,
        };
        self.chosen_methods.clone().unwrap_or_else(|| {
            let energy = self.sensor.as_ref().map(|_| Method::Energy);
            profiles::methods(self.profile).into_iter().filter(fits).chain(energy).collect()
        })
    }

    pub(crate) fn energy_quota(&self) -> Quota {
        Quota { samples: self.operations.samples.min(MAX_ENERGY_WINDOWS), ..self.operations }
    }

    /// Returns the quota of each handshake series in `scenario`.
    pub(crate) fn connection_quota(&self, scenario: &Scenario) -> Quota {
        let bursts = self.connections;
        match self
            .shared_cap()
            .filter(|_| (scenario.method, &scenario.point) == (Method::Default, &None))
        {
            Some(cap) => Quota { cap: Some(cap), is_cap_shared: true, ..bursts },
            None => Quota { burst: scenario.swept(Factor::Clients).unwrap_or(1), ..bursts },
        }
    }

    fn shared_cap(&self) -> Option<Duration> {
        self.shared_cap.filter(|_| self.link.is_none())
    }

    /// Returns every stage, in order. Each repeat is a whole pass, but memory and the M4 are measured once.
    pub(crate) fn stages(&self) -> Vec<Stage> {
        let mut pass = Vec::new();
        for &suite in &self.suites {
            let methods = self.methods().into_iter().filter(|&method| has_method(suite, method));
            pass.extend(methods.map(|method| Stage::of(suite, method)));
            if suite == Suite::Handshake {
                pass.extend(self.sweeps.iter().flat_map(Sweep::points).map(Stage::at));
            }
        }
        let repeated = |repeat| pass.iter().map(move |stage| Stage { repeat, ..stage.clone() });
        let all = (0..self.repeats).flat_map(repeated);
        all.filter(|stage| stage.repeat == 0 || !matches!(stage.suite, Suite::Memory | Suite::M4))
            .collect()
    }

    /// Returns what a stage measures, in order.
    pub(crate) fn cases(&self, stage: &Stage) -> Vec<(Case, Series)> {
        let (suite, method) = (stage.suite, stage.method());
        let with_series = |case: Case, pki| {
            let series = case.series(suite, Scenario { pki, ..stage.scenario.clone() });
            (case, Series { repeat: stage.repeat, ..series })
        };
        if suite == Suite::M4 {
            let all = self.m4.iter().flat_map(|m4| m4.series(&self.algorithms));
            let of_pqclean = |(algorithm, pki)| {
                let (case, series) = with_series(Case::in_tls(algorithm), pki);
                (case, Series { implementation: M4Plan::IMPLEMENTATION.to_owned(), ..series })
            };
            return all.map(of_pqclean).collect();
        }
        if suite != Suite::Handshake {
            let wanted = self
                .algorithms
                .iter()
                .filter(|algorithm| method != Method::KemAead || algorithm.is_kem());
            return wanted
                .flat_map(|algorithm| Case::all_of(algorithm))
                .map(|case| with_series(case, None))
                .collect();
        }
        if method == Method::Liboqs {
            return self
                .liboqs_cases()
                .into_iter()
                .map(|(case, pki)| with_series(case, pki))
                .collect();
        }
        let mut all =
            Vec::from_iter(self.groups().map(|group| with_series(Case::in_tls(group), None)));
        let compares = method != Method::AsPublished && stage.scenario.point.is_none();
        if let Some(group) = self.pki_comparison_group().filter(|_| compares) {
            let under = |pki: &Pki| with_series(Case::in_tls(group), Some(pki.to_string()));
            all.extend(self.compared_pkis().iter().map(under));
        }
        all
    }

    /// Returns the groups and the compared PKIs that have an implementation in liboqs as well.
    fn liboqs_cases(&self) -> Vec<(Case, Option<String>)> {
        let differs = |algorithm: &&Algorithm| algorithm.alternative().is_some();
        let pkis = self.compared_pkis().iter().filter(|pki| pki.algorithms().iter().any(differs));
        let compared =
            pkis.filter_map(|pki| Some((self.pki_comparison_group()?, Some(pki.to_string()))));
        let all = self.groups().filter(differs).map(|group| (group, None)).chain(compared);
        all.filter_map(|(group, pki)| Some((Case::all_of(group).last()?, pki))).collect()
    }

    fn pki_comparison_group(&self) -> Option<&'static Algorithm> {
        self.groups().find(|group| group.name == PKI_COMPARISON_GROUP).or(self.groups().next())
    }

    pub(crate) fn groups(&self) -> impl Iterator<Item = &'static Algorithm> + '_ {
        self.algorithms.iter().copied().filter(|a| a.tls_group().is_some())
    }

    pub(crate) fn local_pki(&self) -> Option<Pki> {
        match self.target {
            Target::Local(pki) => Some(pki),
            Target::Remote(_) => None,
        }
    }

    /// Only a broker of our own can be given other certificates.
    pub(crate) fn compared_pkis(&self) -> &[Pki] {
        match self.local_pki() {
            Some(_) if self.suites.contains(&Suite::Handshake) => &self.compared_pkis,
            _ => &[],
        }
    }

    /// Returns the PKI of a connection in `scenario`. It is None with a remote broker.
    pub(crate) fn pki_of(&self, scenario: &Scenario) -> Option<Pki> {
        let swept = scenario.point.as_ref().filter(|point| point.factor == Factor::Pki);
        match scenario.pki.as_ref().or(swept.map(|point| &point.value)) {
            Some(name) => Some(name.parse().expect("a Pki wrote the name")),
            None => self.local_pki(),
        }
    }

    /// Returns the emulated link of a connection in `scenario`, if it has one.
    pub(crate) fn link_of(&self, scenario: &Scenario) -> Option<Link> {
        let Some(point) = scenario.point.as_ref().filter(|point| point.factor.is_of_link()) else {
            return self.link.clone();
        };
        let base = self.link.clone().unwrap_or_else(Link::ideal);
        Some(base.with(&point.to_string()).expect("a sweep checks its values"))
    }

    /// Returns every link that is emulated.
    pub(crate) fn links(&self) -> impl Iterator<Item = Link> + '_ {
        let swept = self.sweeps.iter().flat_map(Sweep::points).map(Scenario::at);
        [Scenario::DEFAULT].into_iter().chain(swept).filter_map(|scenario| self.link_of(&scenario))
    }

    /// Returns the report's notes, including what the plan leaves out of its profile.
    pub(crate) fn all_notes(&self) -> Vec<String> {
        let mut notes = self.notes.clone();
        let connects = self.suites.contains(&Suite::Handshake);
        if connects && self.profile == Profile::Full && self.local_pki().is_none() {
            notes.push("With a broker that is not the suite's own, no PKIs are compared, and resumed sessions and transfers are measured only if --scenario names them.".to_owned());
        }
        let too_large = self
            .algorithms
            .iter()
            .filter(|algorithm| algorithm.is_kem() && algorithm.tls_group().is_none());
        let too_large = Vec::from_iter(too_large.map(|algorithm| algorithm.name)).join(", ");
        if connects && !too_large.is_empty() {
            notes.push(format!("These have no handshakes, since their public keys or ciphertexts do not fit a TLS key share: {too_large}."));
        }
        notes
    }

    pub(crate) fn settings(&self) -> Settings {
        let stages = self.stages();
        let mut scenarios = self.methods();
        scenarios
            .retain(|method| stages.iter().any(|stage| stage.scenario == Scenario::of(*method)));
        Settings {
            profile: self.profile,
            suites: self.suites.clone(),
            iterations: self.operations.samples,
            connections: self.connections.samples,
            operation_cap_seconds: self.operations.cap.map(|cap| cap.as_secs_f64()),
            connection_cap_seconds: self.connections.cap.map(|cap| cap.as_secs_f64()),
            shared_cap_seconds: self.shared_cap().map(|cap| cap.as_secs_f64()),
            portable: self.portable,
            memory_includes_keys: self.suites.contains(&Suite::Memory),
            broker: match &self.target {
                Target::Local(_) => None,
                Target::Remote(endpoint) => Some(endpoint.address.to_string()),
            },
            scenarios,
            pki: self.local_pki().map(|pki| pki.to_string()),
            compared_pkis: self.compared_pkis().iter().map(Pki::to_string).collect(),
            link: self.link.clone(),
            power_sensor: self.sensor.as_ref().map(Sensor::to_string),
            repeats: self.repeats,
            sweeps: self.sweeps.clone(),
            m4: self.m4.as_ref().map(M4Plan::settings),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The plan in docs/lab/benchmark.md: with the connections at their caps, 230 s of the 15 minutes
    /// are left for the cpu suite, valgrind and tshark.
    #[test]
    fn the_paper_profile_asks_for_1000_connections_within_15_minutes() {
        let plan = Plan::new(Profile::Paper);
        let quota = |method| plan.connection_quota(&Scenario::of(method));
        let (default, published) = (quota(Method::Default), quota(Method::AsPublished));
        assert_eq!((default.samples, default.is_cap_shared), (1000, true));
        assert_eq!(
            (published.cap, published.is_cap_shared),
            (Some(Duration::from_secs(20)), false)
        );
        let caps = default.cap.unwrap() + published.cap.unwrap() * plan.groups().count() as u32;
        assert!(caps <= Duration::from_secs(15 * 60 - 230));
    }

    #[test]
    fn repeats_are_whole_passes_and_a_point_changes_one_factor() {
        let mut plan = Plan::new(Profile::Quick);
        (plan.repeats, plan.link) = (2, Some("ble".parse().unwrap()));
        plan.sweeps = vec!["loss=0,5".parse().unwrap()];
        let stages = plan.stages();
        let named = stages.iter().map(|at| format!("{} {} {}", at.repeat, at.suite, at.scenario));
        assert_eq!(
            Vec::from_iter(named).join("; "),
            "0 cpu default; 0 memory default; 0 handshake default; 0 handshake default:loss=0%; \
             0 handshake default:loss=5%; 1 cpu default; 1 handshake default; \
             1 handshake default:loss=0%; 1 handshake default:loss=5%"
        );
        let link = plan.link_of(&stages[4].scenario).unwrap();
        assert_eq!((&*link.name, link.loss_percent, link.mtu), ("ble,loss=5%", 5.0, 1280));
    }
}
