//! A TLS server on loopback that accepts any MQTT login, and records what each connection sent.

use std::{
    fs,
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    sync::{mpsc, Arc, Mutex},
    thread,
    time::Duration,
};

use openssl::{
    asn1::Asn1Time,
    ec::{EcGroup, EcKey},
    hash::MessageDigest,
    nid::Nid,
    pkey::{PKey, Private},
    ssl::{SslAcceptor, SslMethod},
    x509::{extension::SubjectAlternativeName, X509Builder, X509NameBuilder, X509},
};
use pqiot_mqtt::Endpoint;
use tempfile::TempDir;

/// Only a test that fails waits this long.
pub const DEADLINE: Duration = Duration::from_secs(60);

/// What the server saw of one connection.
#[derive(Debug)]
pub struct Received {
    pub completed_handshake: bool,
    /// The first MQTT packet, decrypted. It is empty if no application data came.
    pub data: Vec<u8>,
}

pub struct Broker {
    /// Its CA file holds the server's self-signed certificate.
    pub endpoint: Endpoint,
    connections: Mutex<mpsc::Receiver<Received>>,
    _folder: TempDir,
}

impl Broker {
    /// Starts a server that supports only `groups`, a list in OpenSSL's syntax.
    pub fn start(groups: &str) -> Self {
        let (key, certificate) = self_signed();
        let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server()).unwrap();
        acceptor.set_private_key(&key).unwrap();
        acceptor.set_certificate(&certificate).unwrap();
        acceptor.set_groups_list(groups).unwrap();
        let acceptor = Arc::new(acceptor.build());

        let folder = TempDir::new().unwrap();
        let ca_file = folder.path().join("ca.crt");
        fs::write(&ca_file, certificate.to_pem().unwrap()).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string().parse().unwrap();

        let (sender, connections) = mpsc::channel();
        thread::spawn(move || {
            for stream in listener.incoming() {
                let (acceptor, sender) = (acceptor.clone(), sender.clone());
                thread::spawn(move || serve(&acceptor, stream.unwrap(), &sender));
            }
        });
        let endpoint = Endpoint::new(address, Some(ca_file), None);
        Self { endpoint, connections: Mutex::new(connections), _folder: folder }
    }

    /// Waits until a connection has sent its first packet, or has ended without one.
    pub fn next_connection(&self) -> Received {
        self.connections.lock().unwrap().recv_timeout(DEADLINE).expect("no client connected")
    }
}

fn serve(acceptor: &SslAcceptor, stream: TcpStream, report: &mpsc::Sender<Received>) {
    let Ok(mut stream) = acceptor.accept(stream) else {
        let _ = report.send(Received { completed_handshake: false, data: Vec::new() });
        return;
    };
    let mut buffer = [0; 4096];
    let length = stream.read(&mut buffer).unwrap_or(0);
    let data = &buffer[..length];
    let _ = report.send(Received { completed_handshake: true, data: data.to_vec() });
    if !data.is_empty() {
        let is_mqtt_5 = data.windows(5).any(|bytes| bytes == b"MQTT\x05");
        let connack: &[u8] = if is_mqtt_5 { &[0x20, 3, 0, 0, 0] } else { &[0x20, 2, 0, 0] };
        stream.write_all(connack).unwrap();
        while stream.read(&mut buffer).is_ok_and(|length| length > 0) {}
    }
}

fn self_signed() -> (PKey<Private>, X509) {
    let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
    let key = PKey::from_ec_key(EcKey::generate(&curve).unwrap()).unwrap();
    let mut name = X509NameBuilder::new().unwrap();
    name.append_entry_by_nid(Nid::COMMONNAME, "test broker").unwrap();
    let name = name.build();
    let mut builder = X509Builder::new().unwrap();
    builder.set_version(2).unwrap();
    builder.set_subject_name(&name).unwrap();
    builder.set_issuer_name(&name).unwrap();
    builder.set_pubkey(&key).unwrap();
    builder.set_not_before(&Asn1Time::from_unix(0).unwrap()).unwrap();
    builder.set_not_after(&Asn1Time::days_from_now(1).unwrap()).unwrap();
    let context = builder.x509v3_context(None, None);
    let address = SubjectAlternativeName::new()
        .ip("127.0.0.1")
        .dns("broker.example")
        .build(&context)
        .unwrap();
    builder.append_extension(address).unwrap();
    builder.sign(&key, MessageDigest::sha256()).unwrap();
    (key, builder.build())
}
