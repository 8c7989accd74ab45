//! The handshake suite's worker, which makes one connection after another.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use pqiot_catalogue::Algorithm;
use pqiot_clients::{Client, Connection, Style};
use pqiot_mqtt::Traffic;
use pqiot_runs::{Factor, Method};
use serde::{Deserialize, Serialize};

use super::capture::Ports;
use crate::{
    job::{tls_library, ConnectTask},
    worker,
};

/// The bytes that the device of Schöffel et al. (2022) sends.
const PUBLISHED_PAYLOAD: u32 = 12;

/// What the client saw of one connection.
#[derive(Serialize, Deserialize)]
pub struct ConnectionRecord {
    pub tls: Duration,
    pub mqtt: Duration,
    pub publish: Option<Duration>,
    pub call: Duration,
    pub traffic: Traffic,
    /// The board's mean power meanwhile, which the main process adds.
    pub milliwatts: Option<f64>,
    /// The wall-clock time of the handshake. With the ports, it finds the connection in the capture.
    pub moment: Duration,
    pub ports: Ports,
    pub group: String,
    pub cipher: String,
    pub pki: String,
}

/// The worker's reply to each request.
#[derive(Serialize, Deserialize)]
pub enum Step {
    /// TCP has connected, and the next request starts the handshake.
    Open,
    /// The connection has been closed again, or has failed for this reason.
    Finished(Result<Box<ConnectionRecord>, String>),
}

pub fn serve(algorithm: &Algorithm, task: ConnectTask) -> Result<()> {
    let payload = task.scenario.swept(Factor::Payload).unwrap_or(PUBLISHED_PAYLOAD);
    let style = match task.scenario.method {
        Method::AsPublished => Style::Synchronous,
        Method::Resumed => Style::Resuming,
        Method::Transfer => Style::Publishing(payload as usize),
        _ => Style::NoDelay,
    };
    pqiot_tls::provider::prefer(tls_library(task.scenario.method))?;
    let broker_port = task.endpoint.address.port;
    let mut client = Client::new(task.endpoint, algorithm, style)?;
    client.timeout = task.timeout;
    // The published method times the whole conversation, so nothing may hold it up.
    client.before_handshake = (style != Style::Synchronous).then_some(wait_for_turn);
    worker::reply(&())?;
    let mut last = None;
    while next_request() {
        // Paho's shutdown is left until now, when no handshake is being timed.
        drop(last.take());
        let connection = connect_without_clock_step(&mut client);
        let record = connection
            .as_ref()
            .map(|made| describe(made, broker_port))
            .map(Box::new)
            .map_err(|error| format!("{error:#}"));
        worker::reply(&Step::Finished(record))?;
        last = Some(connection);
    }
    Ok(())
}

/// Waits for a request. Returns false if the main process has gone.
fn next_request() -> bool {
    worker::requests::<()>().next().is_some()
}

fn wait_for_turn() {
    // If the main process has gone, the reply at the end of the connection ends this one too.
    if worker::reply(&Step::Open).is_ok() {
        next_request();
    }
}

fn describe(connection: &Connection, broker_port: u16) -> ConnectionRecord {
    let (times, handshake) = (&connection.times, connection.handshake.clone());
    ConnectionRecord {
        tls: handshake.finished - handshake.started,
        mqtt: times.acknowledged - handshake.finished,
        publish: times.delivered.map(|delivered| delivered - times.acknowledged),
        call: times.acknowledged - times.called,
        traffic: handshake.traffic,
        milliwatts: None,
        moment: handshake.started_at.duration_since(UNIX_EPOCH).unwrap_or_default(),
        ports: (handshake.local_port, broker_port),
        group: handshake.group,
        cipher: handshake.cipher,
        pki: handshake.pki,
    }
}

/// Repeats a connection during which the wall clock jumped, as a Pi's does when it finds a time
/// server. The capture's times are from that clock.
fn connect_without_clock_step(client: &mut Client) -> Result<Connection> {
    loop {
        let (wall, steady) = (SystemTime::now(), Instant::now());
        let connection = client.connect_once()?;
        let drift = wall.elapsed().map(|elapsed| elapsed.abs_diff(steady.elapsed()));
        if drift.is_ok_and(|drift| drift < Duration::from_millis(100)) {
            return Ok(connection);
        }
    }
}
