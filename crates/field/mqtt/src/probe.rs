//! Connections that carry nothing, and only find out why the last one failed.

use std::{
    io::{self, Read, Write},
    net::TcpStream,
    time::Duration,
};

use openssl::ssl::{SslConnector, SslFiletype, SslMethod, SslVersion};
use pqiot_catalogue::{TlsGroup, CATALOGUE};
use pqiot_os::Address;

use crate::Endpoint;

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
// The kinds of TLS record.
const ALERT: u8 = 21;
const HANDSHAKE: u8 = 22;
/// OpenSSL's reason for an error is this plus the alert's number.
const ALERT_REASONS: i32 = 1000;

/// What a server sends in answer to a ClientHello.
#[derive(PartialEq)]
pub enum Answer {
    None,
    Alert,
    Handshake,
}

pub fn connect(address: &Address) -> io::Result<TcpStream> {
    let stream = address.connect(PROBE_TIMEOUT)?;
    stream.set_read_timeout(Some(PROBE_TIMEOUT))?;
    stream.set_write_timeout(Some(PROBE_TIMEOUT))?;
    Ok(stream)
}

/// Sends `message` on a new connection, and returns the first byte of the answer.
fn first_byte_after(address: &Address, message: &[u8]) -> Option<u8> {
    let (mut stream, mut first) = (connect(address).ok()?, [0]);
    stream.write_all(message).and_then(|()| stream.read_exact(&mut first)).ok().map(|()| first[0])
}

/// Returns true if the server speaks MQTT without TLS. The CONNECT has no name or password, and
/// has a version that does not exist, so it can only be refused.
pub fn answers_plain_mqtt(address: &Address) -> bool {
    const CONNECT: &[u8] = b"\x10\x0c\0\x04MQTT\x7f\x02\0\0\0\0";
    const CONNACK: u8 = 0x20;
    first_byte_after(address, CONNECT) == Some(CONNACK)
}

/// Returns the number and name of the alert with which the broker refuses this client's certificate.
///
/// It comes while the client is still writing, and if a write then fails, Paho never reads it.
pub fn alert(endpoint: &Endpoint, group: TlsGroup) -> Option<(u8, String)> {
    let mut tls = SslConnector::builder(SslMethod::tls_client()).ok()?;
    tls.set_min_proto_version(Some(SslVersion::TLS1_3))
        .and(tls.set_groups_list(group.name))
        .ok()?;
    endpoint.ca_file.as_ref().map(|file| tls.set_ca_file(file)).transpose().ok()?;
    if let Some(identity) = &endpoint.identity {
        tls.set_certificate_chain_file(&identity.certificate).ok()?;
        tls.set_private_key_file(&identity.key, SslFiletype::PEM).ok()?;
    }
    let tls = tls.build().configure().ok()?.verify_hostname(!endpoint.any_name);
    let mut stream = tls
        .connect(&endpoint.address.host, IgnoreWriteErrors(connect(&endpoint.address).ok()?))
        .ok()?;
    let refusal = stream.ssl_read(&mut [0]).err()?;
    refusal.ssl_error()?.errors().iter().find_map(|error| {
        let name = error.reason()?.split_once("alert ")?.1;
        Some((u8::try_from(error.reason_code() - ALERT_REASONS).ok()?, name.to_owned()))
    })
}

/// A stream that can still be read after a write has failed.
struct IgnoreWriteErrors(TcpStream);

impl Read for IgnoreWriteErrors {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for IgnoreWriteErrors {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).or(Ok(bytes.len()))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Sends a ClientHello that fits in one packet, and that offers every signature of the catalogue.
///
/// A post-quantum key share makes the ClientHello longer than one packet, which some firewalls
/// and servers never answer. This one has no key share, so no key can come of it.
pub fn small_hello(address: &Address, group: TlsGroup) -> Answer {
    match first_byte_after(address, &client_hello(group)) {
        Some(ALERT) => Answer::Alert,
        Some(HANDSHAKE) => Answer::Handshake,
        _ => Answer::None,
    }
}

/// Builds a ClientHello by RFC 8446, section 4.1.2.
fn client_hello(group: TlsGroup) -> Vec<u8> {
    let schemes = CATALOGUE.iter().filter_map(|algorithm| algorithm.tls_scheme());
    let schemes = Vec::from_iter(schemes.flat_map(|scheme| scheme.code_point.to_be_bytes()));
    let sized = |bytes: &[u8]| [&(bytes.len() as u16).to_be_bytes(), bytes].concat();
    let extension = |kind: u8, content: &[u8]| [&[0, kind], &*sized(content)].concat();
    let extensions = [
        extension(43, &[2, 3, 4]),                              // TLS 1.3
        extension(10, &sized(&group.code_point.to_be_bytes())), // the group
        extension(13, &sized(&schemes)),                        // the signatures
        extension(51, &sized(&[])),                             // no key share
    ];
    let (version, random, no_session, no_compression) = ([3, 3], [0; 32], [0], [1, 0]);
    let ciphers = sized(&[0x13, 1, 0x13, 2, 0x13, 3]);
    let parts: [&[u8]; 6] =
        [&version, &random, &no_session, &ciphers, &no_compression, &sized(&extensions.concat())];
    let client_hello = [&[1, 0], &*sized(&parts.concat())].concat();
    [&[HANDSHAKE, 3, 1], &*sized(&client_hello)].concat()
}
