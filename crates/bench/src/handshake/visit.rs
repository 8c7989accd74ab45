//! The worker's side: one connection for each request.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use pqiot_algorithms::Algorithm;
use pqiot_mqtt::{Client, Connection, Endpoint, Style};
use pqiot_results::Scenario;
use serde::{Deserialize, Serialize};

use crate::worker;

#[derive(Serialize, Deserialize)]
pub struct Task {
    pub endpoint: Endpoint,
    pub scenario: Scenario,
}

/// What the client saw of one connection.
#[derive(Serialize, Deserialize)]
pub struct Visit {
    pub tls: Duration,
    pub mqtt: Duration,
    pub call: Duration,
    /// With the port, this finds the connection in the capture.
    pub moment: Duration,
    pub port: u16,
    pub group: String,
    pub cipher: String,
    pub pki: String,
}

pub fn serve(algorithm: &Algorithm, task: Task) -> Result<()> {
    let style = match task.scenario {
        Scenario::Default => Style::Prompt,
        Scenario::AsPublished => Style::Stock,
    };
    let client = Client::new(task.endpoint, algorithm, style)?;
    worker::reply(&())?;
    for () in worker::requests() {
        let connection = visit_on_a_steady_clock(&client)?;
        let handshake = connection.handshake.clone();
        worker::reply(&Visit {
            tls: handshake.finished - handshake.started,
            mqtt: connection.acknowledged - handshake.finished,
            call: connection.acknowledged - connection.called,
            moment: handshake.started_at.duration_since(UNIX_EPOCH)?,
            port: handshake.local_port,
            group: handshake.group,
            cipher: handshake.cipher,
            pki: handshake.pki,
        })?;
        // Only now, so that Paho's sleep as it shuts down falls into the others' turns.
        drop(connection);
    }
    Ok(())
}

/// A capture's times are the wall clock's, and a Pi's jumps when it finds a time server.
fn visit_on_a_steady_clock(client: &Client) -> Result<Connection> {
    loop {
        let (wall, steady) = (SystemTime::now(), Instant::now());
        let connection = client.visit()?;
        let drift = wall.elapsed().map(|elapsed| elapsed.abs_diff(steady.elapsed()));
        if drift.is_ok_and(|drift| drift < Duration::from_millis(100)) {
            return Ok(connection);
        }
    }
}
