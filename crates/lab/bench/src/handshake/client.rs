//! The handshake suite's worker, which makes one connection for each request.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use pqiot_catalogue::Algorithm;
use pqiot_clients::{Client, Connection, Style};
use pqiot_mqtt::Traffic;
use pqiot_runs::Method;
use serde::{Deserialize, Serialize};

use crate::{
    job::{tls_library, ConnectTask},
    worker,
};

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
    /// The wall-clock time of the handshake. With the port, it finds the connection in the capture.
    pub moment: Duration,
    pub port: u16,
    pub group: String,
    pub cipher: String,
    pub pki: String,
}

/// Replies to each request with a connection's record, or with the reason why it failed.
pub fn serve(algorithm: &Algorithm, task: ConnectTask) -> Result<()> {
    let style = match task.method {
        Method::AsPublished => Style::Synchronous,
        Method::Resumed => Style::Resuming,
        Method::Transfer => Style::Publishing,
        _ => Style::NoDelay,
    };
    pqiot_tls::provider::prefer(tls_library(task.method))?;
    let mut client = Client::new(task.endpoint, algorithm, style)?;
    client.timeout = task.timeout.unwrap_or(client.timeout);
    worker::reply(&())?;
    for () in worker::requests() {
        let connection = connect_without_clock_step(&mut client);
        worker::reply(&connection.as_ref().map(describe).map_err(|error| format!("{error:#}")))?;
        // Paho sleeps as it shuts down. After the reply, that overlaps the other workers' connections.
        drop(connection);
    }
    Ok(())
}

fn describe(connection: &Connection) -> ConnectionRecord {
    let (times, handshake) = (&connection.times, connection.handshake.clone());
    ConnectionRecord {
        tls: handshake.finished - handshake.started,
        mqtt: times.acknowledged - handshake.finished,
        publish: times.delivered.map(|delivered| delivered - times.acknowledged),
        call: times.acknowledged - times.called,
        traffic: handshake.traffic,
        milliwatts: None,
        moment: handshake.started_at.duration_since(UNIX_EPOCH).unwrap_or_default(),
        port: handshake.local_port,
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
