//! Turns connections into rows: at once what the client saw, and the rest when the capture has
//! been read.

use std::time::Duration;

use anyhow::{anyhow, ensure, Context, Result};
use pqiot_results::{Metric, Sample, Series, Statistics};
use pqiot_runs::{Connections, Method, QuotaUse, Scenario};

use super::{
    capture::{Conversation, Conversations},
    client::ConnectionRecord,
    network::Network,
    wave::{Attempt, Clients},
};
use crate::{
    link::ETHERNET_HEADER, scheduler::ActiveSeries, series_state::SeriesState, session::Session,
};

/// Around a shorter connection, the sensor would mostly see Paho waiting.
const MIN_TIME_FOR_ENERGY: Duration = Duration::from_millis(100);
const CONNECT: &str = "connect";

#[derive(Default)]
pub struct ConnectionLog(Vec<SeriesLog>);

struct SeriesLog {
    series: Series,
    /// The warm-up connection, which is not recorded. It shows the certificates, as a resumed
    /// session does not.
    first: ConnectionRecord,
    /// The connections that are not yet matched with a capture, each with its iteration.
    pending: Vec<(u32, ConnectionRecord)>,
    failed: u32,
    last_failure: Option<String>,
    spent: Duration,
}

impl ConnectionLog {
    pub fn add_series(&mut self, active: &ActiveSeries<Clients>, first: ConnectionRecord) {
        let state = &active.state;
        self.0.push(SeriesLog {
            series: active.series.clone(),
            first,
            pending: Vec::new(),
            failed: state.failed,
            last_failure: None,
            spent: state.spent,
        });
    }

    /// Fails if a remote broker, or the client, had other certificates before the run was resumed.
    pub fn check_same_pki(&self, earlier: &[Connections]) -> Result<()> {
        for SeriesLog { series, first, .. } in &self.0 {
            let is_same_series = |connections: &&Connections| {
                connections.algorithm == series.algorithm && connections.scenario == series.scenario
            };
            if let Some(then) = earlier.iter().find(is_same_series) {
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

    /// Counts `attempts` in `state`, and returns the rows of what the clients saw.
    pub fn add(
        &mut self,
        series: &Series,
        state: &mut SeriesState,
        attempts: Vec<Attempt>,
    ) -> Vec<Sample> {
        let log =
            self.0.iter_mut().find(|log| log.series == *series).expect("its series was added");
        log.spent = state.spent;
        let mut samples = Vec::new();
        for attempt in attempts {
            let record = match attempt {
                Ok(record) => record,
                Err(why) => {
                    state.failed += 1;
                    (log.failed, log.last_failure) = (state.failed, Some(why));
                    continue;
                }
            };
            let mut parts = match series.scenario.method {
                Method::AsPublished => vec![(Metric::CallTime, record.call)],
                _ => vec![(Metric::TlsTime, record.tls), (Metric::MqttTime, record.mqtt)],
            };
            parts.extend(record.publish.map(|time| (Metric::PublishTime, time)));
            samples.extend(parts.into_iter().map(|(metric, time)| {
                series.sample(CONNECT, metric, state.samples, nanoseconds(time))
            }));
            log.pending.push((state.samples, record));
            state.samples += 1;
        }
        samples
    }

    /// Returns the number of connections that are not yet matched with a capture.
    pub fn pending(&self) -> usize {
        self.0.iter().map(|log| log.pending.len()).sum()
    }

    /// Writes the rows that need the capture, for every pending connection.
    pub fn match_capture(
        &mut self,
        session: &mut Session,
        network: &Network,
        wire: &Conversations,
    ) -> Result<()> {
        let mut samples = Vec::new();
        for log in &mut self.0 {
            let rows = match log.match_capture(wire, network.link().is_some()) {
                Ok(rows) => rows,
                Err(error) => session.fail(&log.series, &error).map(|()| Vec::new())?,
            };
            let round_trips = session.round_trips.entry(log.key()).or_default();
            round_trips.extend(
                rows.iter().filter(|row| row.metric == Metric::RoundTrip).map(|row| row.value),
            );
            samples.extend(rows);
            if !round_trips.is_empty() || log.failed > 0 {
                let run = &mut session.recorder.run;
                let earlier = run.connections_of(&log.series.algorithm, &log.series.scenario);
                let repeats = earlier.map(|earlier| earlier.repeats.clone()).unwrap_or_default();
                run.set_connections(log.summary(network, round_trips, repeats));
            }
        }
        if wire.largest_frame() > (usize::from(network.mtu) + ETHERNET_HEADER) as u64 {
            session.note("The capture holds frames larger than Ethernet's, so a 1500-byte link would carry more packets and header bytes than are counted here. The interface has offloads on, or a larger MTU.".to_owned());
        }
        // The capture is saved first, so that no row is ever on the disk without its packets and its link.
        session.recorder.keep_capture()?;
        session.save()?;
        session.recorder.add_samples(&samples)?;
        session.save()
    }

    /// Records as failed each series in which no connection succeeded.
    pub fn close(self, session: &mut Session) -> Result<()> {
        for log in self.0 {
            let none_succeeded = session.round_trips.get(&log.key()).is_none_or(Vec::is_empty);
            if let Some(why) = log.last_failure.filter(|_| none_succeeded) {
                session.fail(
                    &log.series,
                    &anyhow!("all {} connections failed; the last error: {why}", log.failed),
                )?;
            }
        }
        Ok(())
    }
}

impl SeriesLog {
    /// `may_be_open` is for an emulated link, where losses can delay the close past the capture.
    fn match_capture(
        &mut self,
        conversations: &Conversations,
        may_be_open: bool,
    ) -> Result<Vec<Sample>> {
        let mut samples = Vec::new();
        for (iteration, record) in std::mem::take(&mut self.pending) {
            let wire = conversations
                .find(record.ports, record.moment)
                .filter(|wire| wire.closed || may_be_open);
            let figures = wire.and_then(|wire| figures(self.series.scenario.method, &record, wire));
            let figures = figures
                .with_context(|| format!("connection {iteration} is not whole in the capture"))?;
            samples.extend(
                figures
                    .into_iter()
                    .map(|(metric, value)| self.series.sample(CONNECT, metric, iteration, value)),
            );
        }
        Ok(samples)
    }

    fn key(&self) -> (String, Scenario) {
        (self.series.algorithm.clone(), self.series.scenario.clone())
    }

    /// `round_trips` and `repeats` are those of every repeat so far.
    fn summary(
        &self,
        network: &Network,
        round_trips: &[f64],
        mut repeats: Vec<QuotaUse>,
    ) -> Connections {
        let repeat = self.series.repeat as usize;
        repeats.resize(repeats.len().max(repeat + 1), QuotaUse::default());
        // The time is rounded up, so that a series that reached its cap is not resumed.
        let seconds = (self.spent.as_secs_f64() * 1000.0).ceil() / 1000.0;
        repeats[repeat] = QuotaUse { failed: self.failed, seconds };
        Connections {
            algorithm: self.series.algorithm.clone(),
            scenario: self.series.scenario.clone(),
            link: network.description.clone(),
            round_trip_ns: Statistics::of(round_trips).map(|statistics| statistics.median),
            pki: self.first.pki.clone(),
            group: self.first.group.clone(),
            cipher: self.first.cipher.clone(),
            failed: repeats.iter().map(|used| used.failed).sum(),
            seconds: (repeats.iter().map(|used| used.seconds).sum::<f64>() * 1000.0).round()
                / 1000.0,
            repeats,
        }
    }
}

/// Returns the figures of a connection that need the capture.
fn figures(
    method: Method,
    record: &ConnectionRecord,
    wire: &Conversation,
) -> Option<Vec<(Metric, u64)>> {
    let tcp = wire.established?.saturating_sub(wire.first);
    let mut all = Vec::new();
    if method == Method::AsPublished {
        all.push((Metric::Time, nanoseconds(wire.last - wire.first)));
    } else {
        let (time, traffic) =
            (tcp + record.tls + record.mqtt + record.publish.unwrap_or_default(), record.traffic);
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
            record
                .milliwatts
                .filter(|_| time >= MIN_TIME_FOR_ENERGY)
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
