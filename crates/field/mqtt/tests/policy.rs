//! The TLS policy, through Paho's asynchronous library, against a server that records what it gets.

mod broker;

use std::{
    env,
    net::TcpStream,
    process::Command,
    sync::{Barrier, Mutex},
    thread,
};

use anyhow::{bail, Result};
use broker::{Broker, DEADLINE};
use openssl::ssl::{SslConnector, SslMethod};
use paho_mqtt::{AsyncClient, ConnectOptionsBuilder, CreateOptionsBuilder, SslOptions};
use pqiot_catalogue::TlsGroup;
use pqiot_mqtt::{
    connect_with_policy, Endpoint, Handshake, Login, Session, SessionCache, TlsOptions,
};

const HYBRID: &str = "X25519MLKEM768";
const PASSWORD: &str = "the password of the test";

fn group(name: &'static str) -> TlsGroup {
    TlsGroup { name, code_point: 0 }
}

fn log_in(endpoint: &Endpoint, tls: SslOptions) -> Result<()> {
    // Paho's thread may outlast a call, so the clients are kept until the process ends.
    static CLIENTS: Mutex<Vec<AsyncClient>> = Mutex::new(Vec::new());
    let options = CreateOptionsBuilder::new_v3().server_uri(endpoint.uri()).persistence(None);
    let client = options.client_id("test").create_client()?;
    CLIENTS.lock().unwrap().push(client.clone());
    let mut options = ConnectOptionsBuilder::with_mqtt_version(paho_mqtt::MQTT_VERSION_3_1_1);
    options.user_name("test").password(PASSWORD).ssl_options(tls);
    client.connect(options.finalize()).wait_for(DEADLINE)?;
    Ok(())
}

fn connect(endpoint: &Endpoint, name: &'static str, options: TlsOptions) -> Result<Handshake> {
    let connected = connect_with_policy(endpoint, group(name), options, |tls| {
        log_in(endpoint, tls.ssl_options()?)
    });
    Ok(connected?.1)
}

/// Returns options that no policy is registered for any more, so that the hook passes them over.
fn options_without_policy(endpoint: &Endpoint) -> SslOptions {
    let mut options = None;
    let unused = connect_with_policy::<()>(endpoint, group(HYBRID), TlsOptions::default(), |tls| {
        options = Some(tls.ssl_options()?);
        bail!("not connecting")
    });
    assert!(unused.is_err());
    options.unwrap()
}

#[track_caller]
fn assert_refused(broker: &Broker, result: Result<Handshake>, message: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
    assert_eq!(broker.next_connection().data, b"");
}

#[test]
fn a_connection_that_meets_the_policy_logs_in() {
    let broker = Broker::start(HYBRID);
    let handshake = connect(&broker.endpoint, HYBRID, TlsOptions::default()).unwrap();
    assert_eq!(handshake.group, HYBRID);
    assert_eq!(handshake.traffic.key_exchange, 1216 + 1120);
    assert!(broker.next_connection().data.ends_with(PASSWORD.as_bytes()));
}

#[test]
fn a_connection_that_escapes_the_hook_cannot_complete_a_handshake() {
    let broker = Broker::start("X25519MLKEM768:X25519:secp256r1");
    assert!(log_in(&broker.endpoint, options_without_policy(&broker.endpoint)).is_err());
    assert!(!broker.next_connection().completed_handshake);
}

#[test]
fn an_escaped_connection_does_not_take_the_policy_of_another() {
    let broker = Broker::start(HYBRID);
    let (endpoint, escaped) = (&broker.endpoint, options_without_policy(&broker.endpoint));
    let result = connect_with_policy(endpoint, group(HYBRID), TlsOptions::default(), |_| {
        log_in(endpoint, escaped)
    });
    assert!(result.is_err());
    assert!(!broker.next_connection().completed_handshake);
}

/// It runs itself again in a process of its own, whose system authorities it can set.
#[test]
fn the_systems_authorities_are_trusted_only_under_the_policy() {
    const ADDRESS: &str = "PQIOT_TEST_BROKER";
    if let Ok(address) = env::var(ADDRESS) {
        let endpoint = Endpoint::new(address.parse().unwrap(), None, None);
        assert!(log_in(&endpoint, options_without_policy(&endpoint)).is_err());
        connect(&endpoint, HYBRID, TlsOptions::default()).unwrap();
        return;
    }
    let broker = Broker::start(HYBRID);
    let child = Command::new(env::current_exe().unwrap())
        .args(["--exact", "the_systems_authorities_are_trusted_only_under_the_policy"])
        .env(ADDRESS, broker.endpoint.address.to_string())
        .env("SSL_CERT_FILE", broker.endpoint.ca_file.as_ref().unwrap())
        .output()
        .unwrap();
    assert!(child.status.success(), "{child:?}");
    let connections = [broker.next_connection(), broker.next_connection()];
    assert_eq!(connections.iter().filter(|received| received.completed_handshake).count(), 1);
}

#[test]
fn a_group_that_openssl_refuses_sends_no_data() {
    let broker = Broker::start("X25519MLKEM768:X25519");
    let result = connect(&broker.endpoint, "no-such-group", TlsOptions::default());
    assert_refused(&broker, result, "does not know the group");
}

#[test]
fn a_ticket_does_not_get_round_a_policy_that_cannot_be_applied() {
    let broker = Broker::start(HYBRID);
    let resume = connect(&broker.endpoint, HYBRID, TlsOptions::default()).unwrap().session;
    assert!(resume.is_some() && broker.next_connection().completed_handshake);
    let options = TlsOptions { resume, ..TlsOptions::default() };
    let result = connect(&broker.endpoint, "no-such-group", options);
    assert_refused(&broker, result, "does not know the group");
}

#[test]
fn a_handshake_that_ends_in_another_group_sends_no_data() {
    let broker = Broker::start("X25519");
    // OpenSSL reads this name as a list, so the handshake succeeds with a group of another name.
    let result = connect(&broker.endpoint, "X25519:X25519MLKEM768", TlsOptions::default());
    assert_refused(&broker, result, "TLS negotiated the group");
}

#[test]
fn a_broker_without_the_group_gets_no_data() {
    let broker = Broker::start("X25519");
    let result = connect(&broker.endpoint, HYBRID, TlsOptions::default());
    assert_refused(&broker, result, "does not offer this group");
}

#[test]
fn a_broker_from_another_ca_gets_no_data() {
    let (broker, other) = (Broker::start(HYBRID), Broker::start(HYBRID));
    let endpoint = Endpoint { ca_file: other.endpoint.ca_file.clone(), ..broker.endpoint.clone() };
    assert_refused(&broker, connect(&endpoint, HYBRID, TlsOptions::default()), "is not trusted");
}

#[test]
fn a_missing_ca_file_is_named() {
    let broker = Broker::start(HYBRID);
    let ca_file = broker.endpoint.ca_file.as_ref().map(|path| path.with_file_name("missing.crt"));
    let endpoint = Endpoint { ca_file, ..broker.endpoint.clone() };
    assert_refused(&broker, connect(&endpoint, HYBRID, TlsOptions::default()), "missing.crt");
}

#[test]
fn concurrent_connections_keep_their_own_groups_and_cas() {
    let names = [HYBRID, "X25519", "MLKEM1024", "secp384r1"];
    let all_registered = &Barrier::new(names.len());
    thread::scope(|scope| {
        for name in names {
            scope.spawn(move || {
                let broker = Broker::start(&names.join(":"));
                let endpoint = &broker.endpoint;
                let result =
                    connect_with_policy(endpoint, group(name), TlsOptions::default(), |tls| {
                        all_registered.wait();
                        log_in(endpoint, tls.ssl_options()?)
                    });
                assert!(result.unwrap().1.group.eq_ignore_ascii_case(name));
                assert!(broker.next_connection().data.ends_with(PASSWORD.as_bytes()));
            });
        }
    });
}

#[test]
fn other_tls_connections_of_the_process_are_left_alone() {
    let (broker, classical) = (Broker::start(HYBRID), Broker::start("X25519"));
    let result =
        connect_with_policy(&broker.endpoint, group(HYBRID), TlsOptions::default(), |tls| {
            let mut connector = SslConnector::builder(SslMethod::tls_client())?;
            connector.set_ca_file(classical.endpoint.ca_file.as_ref().unwrap())?;
            let socket = TcpStream::connect(classical.endpoint.address.to_string())?;
            connector.build().connect("127.0.0.1", socket)?;
            log_in(&broker.endpoint, tls.ssl_options()?)
        });
    assert_eq!(result.unwrap().1.group, HYBRID);
}

#[test]
fn a_session_resumes_under_the_policy() {
    let broker = Broker::start(HYBRID);
    let login = Login { client_id: "test", persistent: false, will: None };
    let mut cache = SessionCache::default();
    let sessions = [(); 2].map(|()| Session::resume(&broker.endpoint, &login, &mut cache).unwrap());
    assert_eq!(sessions.each_ref().map(|session| session.handshake.resumed), [false, true]);
    assert_eq!(sessions[1].handshake.group, HYBRID);
}

#[test]
fn the_brokers_name_is_verified_when_paho_is_given_an_address_in_its_place() {
    let broker = Broker::start(HYBRID);
    let named = |host: &str| {
        let mut endpoint = broker.endpoint.clone();
        endpoint.ipv6_address = endpoint.address.host.parse().ok();
        endpoint.address.host = host.to_owned();
        connect(&endpoint, HYBRID, TlsOptions::default())
    };
    assert_refused(&broker, named("other.example"), "is for another name");
    named("broker.example").unwrap();
}
