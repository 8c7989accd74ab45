//! The worker's side: one connection for each request.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use pqiot_catalogue::Algorithm;
use pqiot_clients::{Client, Connection, Style};
use pqiot_mqtt::{Endpoint, Traffic};
use pqiot_runs::Method;
use serde::{Deserialize, Serialize};

use crate::worker;

#[derive(Serialize, Deserialize)]
pub struct Task {
    pub endpoint: Endpoint,
    pub method: Method,
    /// In place of the client's own.
    pub patience: Option<Duration>,
}

/// What the client saw of one connection.
#[derive(Serialize, Deserialize)]
pub struct Visit {
    pub tls: Duration,
    pub mqtt: Duration,
    pub publish: Option<Duration>,
    pub call: Duration,
    pub traffic: Traffic,
    /// The board's mean power meanwhile, which the director adds.
    pub milliwatts: Option<f64>,
    /// With the port, this finds the connection in the capture.
    pub moment: Duration,
    pub port: u16,
    pub group: String,
    pub cipher: String,
    pub pki: String,
}

/// A connection that fails is an answer like any other, and the director judges it.
pub fn serve(algorithm: &Algorithm, task: Task) -> Result<()> {
    let style = match task.method {
        Method::AsPublished => Style::Synchronous,
        Method::Resumed => Style::Resuming,
        Method::Transfer => Style::Publishing,
        _ => Style::NoDelay,
    };
    pqiot_tls::provider::prefer(super::library(task.method))?;
    let mut client = Client::new(task.endpoint, algorithm, style)?;
    client.timeout = task.patience.unwrap_or(client.timeout);
    worker::reply(&())?;
    for () in worker::requests() {
        let connection = visit_on_a_steady_clock(&mut client);
        worker::reply(&connection.as_ref().map(describe).map_err(|error| format!("{error:#}")))?;
        // Only now, so that Paho's sleep as it shuts down falls into the others' turns.
        drop(connection);
    }
    Ok(())
}

fn describe(connection: &Connection) -> Visit {
    let (times, handshake) = (&connection.times, connection.handshake.clone());
    Visit {
        tls: handshake.finished - handshake.started,
        mqtt: times.acknowledged - handshake.finished,
        publish: times.delivered.map(|it| it - times.acknowledged),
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

/// A capture's times are the wall clock's, and a Pi's jumps when it finds a time server.
fn visit_on_a_steady_clock(client: &mut Client) -> Result<Connection> {
    loop {
        let (wall, steady) = (SystemTime::now(), Instant::now());
        let connection = client.connect_once()?;
        let drift = wall.elapsed().map(|elapsed| elapsed.abs_diff(steady.elapsed()));
        if drift.is_ok_and(|drift| drift < Duration::from_millis(100)) {
            return Ok(connection);
        }
    }
}
