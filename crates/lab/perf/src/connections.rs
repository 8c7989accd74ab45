//! Clients that connect to a broker under the field's group, get their CONNACK, and leave.

use std::{
    io::{Read, Write},
    net::TcpStream,
    time::{Duration, Instant},
};

use anyhow::{ensure, Context, Result};
use openssl::ssl::{SslConnector, SslFiletype, SslMethod, SslVersion};
use pqiot_catalogue::{find, Library, FIELD_GROUP};
use pqiot_clients::{Client, Style};
use pqiot_mqtt::{Endpoint, Login, Session, SessionCache};
use rustix::time::{clock_gettime, ClockId};

use crate::probe::Probe;

// MQTT 3.1.1.
const CONNECT: &[u8] = b"\x10\x10\0\x04MQTT\x04\x02\0\x3c\0\x04perf";
const CONNACK: [u8; 4] = [0x20, 2, 0, 0];
const DISCONNECT: [u8; 2] = [0xe0, 0];

/// The time from `connect` to CONNACK, and the CPU time of the whole connection.
pub fn bare(broker: Endpoint, library: Library) -> Result<Probe> {
    pqiot_tls::provider::prefer(library)?;
    let (ca, own) = broker.ca_file.zip(broker.identity).context("the folder lacks a file")?;
    let mut tls = SslConnector::builder(SslMethod::tls_client())?;
    tls.set_min_proto_version(Some(SslVersion::TLS1_3))?;
    tls.set_groups_list(FIELD_GROUP)?;
    tls.set_ca_file(ca)?;
    tls.set_certificate_chain_file(own.certificate)?;
    tls.set_private_key_file(own.key, SslFiletype::PEM)?;
    let (tls, address) = (tls.build(), broker.address);
    Ok(Box::new(move || {
        let (cpu_before, started) = (cpu_time()?, Instant::now());
        let socket = TcpStream::connect((&*address.host, address.port))?;
        socket.set_nodelay(true)?;
        let (mut stream, mut answer) = (tls.connect(&address.host, socket)?, [0; 4]);
        stream.write_all(CONNECT)?;
        stream.read_exact(&mut answer)?;
        let time = started.elapsed();
        ensure!(answer == CONNACK, "the broker refused the login");
        stream.write_all(&DISCONNECT)?;
        stream.read_to_end(&mut Vec::new())?;
        drop(stream);
        Ok(vec![time, cpu_time()? - cpu_before])
    }))
}

fn cpu_time() -> Result<Duration> {
    Ok(clock_gettime(ClockId::ProcessCPUTime).try_into()?)
}

pub fn session(broker: Endpoint, resumes: bool) -> Probe {
    let mut cache = SessionCache::default();
    Box::new(move || {
        if !resumes {
            cache = SessionCache::default();
        }
        let has_ticket = cache.tickets.as_bytes().is_some();
        let login = Login { client_id: "perf", persistent: false, will: None };
        let started = Instant::now();
        let session = Session::resume(&broker, &login, &mut cache)?;
        let time = started.elapsed();
        ensure!(session.handshake.resumed == has_ticket, "the broker did not resume the session");
        session.close().map(|()| vec![time])
    })
}

pub fn synchronous(broker: Endpoint) -> Result<Probe> {
    let mut client = Client::new(broker, find(FIELD_GROUP)?, Style::Synchronous)?;
    Ok(Box::new(move || {
        client
            .connect_once()
            .map(|connection| vec![connection.times.acknowledged - connection.times.called])
    }))
}
