//! Turns one stage's connections into rows: at once what the client saw, and the rest when the
//! capture has been read.

use std::time::Duration;

use anyhow::{anyhow, ensure, Context, Result};
use pqiot_results::{Metric, Sample, Series, Statistics};
use pqiot_runs::{Connections, Method};

use super::{
    capture::{Conversation, Conversations},
    network::Network,
    visit::Visit,
};
use crate::{link::ETHERNET_HEADER, session::Session, turns::Contender};

/// Around a shorter connection, the sensor would mostly see Paho waiting.
const SHORTEST_FOR_ENERGY: Duration = Duration::from_millis(100);
const CONNECT: &str = "connect";

#[derive(Default)]
pub struct Ledger(Vec<Account>);

struct Account {
    series: Series,
    /// The unrecorded one. A resumed session shows no certificates, and this does.
    first: Visit,
    /// Each with its iteration.
    unsettled: Vec<(u32, Visit)>,
    round_trips: Vec<f64>,
    failed: u32,
    last_failure: Option<String>,
    spent: Duration,
}

impl Ledger {
    pub fn open(&mut self, contender: &Contender, first: Visit) {
        let standing = &contender.standing;
        self.0.push(Account {
            series: contender.series.clone(),
            first,
            unsettled: Vec::new(),
            round_trips: standing.round_trips.clone(),
            failed: standing.missed,
            last_failure: None,
            spent: standing.spent,
        });
    }

    /// Another's broker, or the client, may have had other certificates before the run was resumed.
    pub fn continues(&self, earlier: &[Connections]) -> Result<()> {
        for Account { series, first, .. } in &self.0 {
            let is_its = |it: &&Connections| {
                it.algorithm == series.algorithm && it.scenario == series.scenario
            };
            if let Some(then) = earlier.iter().find(is_its) {
                ensure!(
                    then.pki == first.pki,
                    "the certificates were {}, and are now {}",
                    then.pki,
                    first.pki
                );
            }
        }
        Ok(())
    }

    pub fn add(&mut self, contender: &mut Contender, visit: Result<Visit, String>) -> Vec<Sample> {
        let Contender { series, standing, .. } = contender;
        let account = self.0.iter_mut().find(|it| it.series == *series).expect("it was opened");
        account.spent = standing.spent;
        let visit = match visit {
            Ok(visit) => visit,
            Err(why) => {
                standing.missed += 1;
                (account.failed, account.last_failure) = (standing.missed, Some(why));
                return Vec::new();
            }
        };
        let mut parts = match series.scenario.method {
            Method::AsPublished => vec![(Metric::CallTime, visit.call)],
            _ => vec![(Metric::TlsTime, visit.tls), (Metric::MqttTime, visit.mqtt)],
        };
        parts.extend(visit.publish.map(|time| (Metric::PublishTime, time)));
        let iteration = standing.samples;
        standing.samples += 1;
        account.unsettled.push((iteration, visit));
        parts
            .into_iter()
            .map(|(metric, time)| series.sample(CONNECT, metric, iteration, nanoseconds(time)))
            .collect()
    }

    pub fn settle(
        &mut self,
        session: &mut Session,
        network: &Network,
        wire: &Conversations,
    ) -> Result<()> {
        let mut samples = Vec::new();
        for account in &mut self.0 {
            match account.settle(wire, session.plan.link.is_some()) {
                Ok(rows) => samples.extend(rows),
                Err(error) => session.fail(&account.series, &error)?,
            }
            if !account.round_trips.is_empty() || account.failed > 0 {
                session.recorder.run.set_connections(account.summary(network));
            }
        }
        if wire.largest_frame() > (usize::from(network.mtu) + ETHERNET_HEADER) as u64 {
            session.note("The capture holds frames larger than Ethernet's, so a 1500-byte link would carry more packets and header bytes than are counted here. The interface has offloads on, or a larger MTU.".to_owned());
        }
        // First, so that no row is ever on the disk without its packets and its link.
        session.recorder.keep_capture()?;
        session.save()?;
        session.recorder.add_samples(&samples)?;
        session.save()
    }

    pub fn close(self, session: &mut Session) -> Result<()> {
        for it in self.0.into_iter().filter(|it| it.round_trips.is_empty()) {
            if let Some(why) = it.last_failure {
                session.fail(
                    &it.series,
                    &anyhow!("all {} connections failed, the last so: {why}", it.failed),
                )?;
            }
        }
        Ok(())
    }
}

impl Account {
    /// On an emulated link, losses can hold the closing back until the capture is over.
    fn settle(&mut self, conversations: &Conversations, may_be_open: bool) -> Result<Vec<Sample>> {
        let mut samples = Vec::new();
        for (iteration, visit) in std::mem::take(&mut self.unsettled) {
            let wire =
                conversations.find(visit.port, visit.moment).filter(|it| it.closed || may_be_open);
            let figures = wire.and_then(|wire| figures(self.series.scenario.method, &visit, wire));
            let figures = figures
                .with_context(|| format!("connection {iteration} is not whole in the capture"))?;
            samples.extend(
                figures
                    .into_iter()
                    .map(|(metric, value)| self.series.sample(CONNECT, metric, iteration, value)),
            );
        }
        self.round_trips
            .extend(samples.iter().filter(|it| it.metric == Metric::RoundTrip).map(|it| it.value));
        Ok(samples)
    }

    fn summary(&self, network: &Network) -> Connections {
        Connections {
            algorithm: self.series.algorithm.clone(),
            scenario: self.series.scenario.clone(),
            link: network.description.clone(),
            round_trip_ns: Statistics::of(&self.round_trips).map(|it| it.median),
            pki: self.first.pki.clone(),
            group: self.first.group.clone(),
            cipher: self.first.cipher.clone(),
            failed: self.failed,
            seconds: self.spent.as_millis() as f64 / 1000.0,
        }
    }
}

/// Those that need the capture.
fn figures(method: Method, visit: &Visit, wire: &Conversation) -> Option<Vec<(Metric, u64)>> {
    let tcp = wire.established?.saturating_sub(wire.first);
    let mut all = Vec::new();
    if method == Method::AsPublished {
        all.push((Metric::Time, nanoseconds(wire.last - wire.first)));
    } else {
        let (time, traffic) =
            (tcp + visit.tls + visit.mqtt + visit.publish.unwrap_or_default(), visit.traffic);
        let named = traffic.key_exchange + traffic.certificates + traffic.signatures;
        all.extend([
            (Metric::Time, nanoseconds(time)),
            (Metric::TcpTime, nanoseconds(tcp)),
            (Metric::KeyExchangeBytes, traffic.key_exchange),
            (Metric::CertificateBytes, traffic.certificates),
            (Metric::SignatureBytes, traffic.signatures),
            (Metric::OtherBytes, wire.bytes.checked_sub(named)?),
        ]);
        all.extend(
            visit
                .milliwatts
                .filter(|_| time >= SHORTEST_FOR_ENERGY)
                .map(|power| (Metric::Energy, (power * time.as_secs_f64() * 1e6).round() as u64)),
        );
    }
    let round_trip = wire.answered?.saturating_sub(wire.first);
    all.extend([
        (Metric::RoundTrip, nanoseconds(round_trip)),
        (Metric::Packets, wire.packets),
        (Metric::Bytes, wire.bytes),
    ]);
    Some(all)
}

fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos() as u64
}
