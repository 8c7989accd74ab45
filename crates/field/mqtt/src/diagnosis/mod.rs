//! Why a connection failed, and what to do about it. Paho says "TCP/TLS connect failure" to all, so
//! the cause is taken from what OpenSSL and the broker said. Their words are always passed on.

mod alerts;
mod files;
mod login;

use std::{io::ErrorKind, net::ToSocketAddrs};

use anyhow::{anyhow, Error};
use openssl::x509::X509Ref;
use openssl_sys::X509_V_ERR_HOSTNAME_MISMATCH;
use pqiot_catalogue::TlsGroup;

use self::{alerts::NoCommonParameters, login::ClosedAfterHandshake};
pub use self::{
    files::{check_files, misnamed_files},
    login::{explain_disconnect, is_login_failure, refused_login, Sent},
};
use crate::{
    handshake::{matches_host, HandshakeOutcome},
    probe, Endpoint,
};

/// A failure whose cause a probe connection may find.
#[derive(Debug, thiserror::Error)]
enum AmbiguousFailure {
    #[error(
        "cannot reach {0} ({1}); check that the broker runs, and that no firewall closes that port"
    )]
    NoConnection(String, String),
    #[error("the peer closed the connection or fell silent during the TLS handshake; check that a broker with TLS runs on that port")]
    NoServerHello,
    #[error("the broker closed the connection or fell silent in the middle of the TLS handshake; if that recurs, the link's MTU may be too small: try [network] mtu = 1280")]
    HandshakeInterrupted,
}

/// Probes the broker if `error` is ambiguous. A benchmark does not, to keep its capture clean.
pub fn refine_by_probing(endpoint: &Endpoint, group: TlsGroup, error: Error) -> Error {
    let address = &endpoint.address;
    let late_alert = || {
        let (code, name) = probe::alert(endpoint, group)?;
        Some(alerts::explain_received(endpoint, code, &name, group.name, true))
    };
    let refined = match error.downcast_ref() {
        Some(AmbiguousFailure::NoConnection(..)) => {
            return why_unreachable(endpoint).unwrap_or(error)
        }
        Some(AmbiguousFailure::NoServerHello) => why_no_server_hello(endpoint, group),
        Some(AmbiguousFailure::HandshakeInterrupted) => late_alert(),
        None if error.is::<ClosedAfterHandshake>() => late_alert(),
        None if error.is::<NoCommonParameters>() => {
            (probe::small_hello(address, group) == probe::Answer::Handshake).then(|| {
                anyhow!(
                    "the broker has the group {}, but its certificate's algorithm is not among \
                     OpenSSL's; name that in [broker] extra_signatures or --extra-signatures \
                     (handshake failure)",
                    group.name
                )
            })
        }
        None => None,
    };
    let error = refined.unwrap_or(error);
    let lacks_files = endpoint.ca_file.is_none() || endpoint.identity.is_none();
    match endpoint.folder.as_deref().filter(|_| lacks_files).and_then(misnamed_files) {
        Some(misnamed) => error.context(misnamed),
        None => error,
    }
}

fn why_unreachable(Endpoint { address, .. }: &Endpoint) -> Option<Error> {
    let error = probe::connect(address).err()?;
    let advice = match error.kind() {
        ErrorKind::ConnectionRefused => {
            "its computer answers, so check the port, and that the broker runs"
        }
        ErrorKind::TimedOut => {
            "check its address, that its computer is on, and that no firewall closes that port"
        }
        _ => "check this device's cable or Wi-Fi, its routes, and the broker's address",
    };
    Some(anyhow!("cannot reach {address} ({error}); {advice}"))
}

fn why_no_server_hello(Endpoint { address, .. }: &Endpoint, group: TlsGroup) -> Option<Error> {
    if probe::small_hello(address, group) != probe::Answer::None {
        return Some(anyhow!(
            "{address} hangs or hangs up on the large ClientHello of {}, yet answers a small one; \
             update the broker, or the firewall or proxy before it, or if the link's MTU is small, \
             try [network] mtu = 1280",
            group.name
        ));
    }
    probe::answers_plain_mqtt(address).then(|| {
        anyhow!("{address} speaks MQTT without TLS; name the broker's port for TLS, which is usually 8883")
    })
}

/// Explains `error` from how far the handshake got. `outcome` is None if none started.
pub fn explain(
    endpoint: &Endpoint,
    group: &str,
    outcome: Option<HandshakeOutcome>,
    error: &Error,
) -> Error {
    let Some(outcome) = outcome else { return before_tls(endpoint, error) };
    let alert = outcome.alert.as_ref().filter(|alert| !alerts::only_marks_a_close(alert));
    let host = &endpoint.address.host;
    let misnamed = outcome
        .certificate
        .as_ref()
        .filter(|certificate| !endpoint.any_name && !matches_host(certificate, host));
    // Paho checks the name after the handshake, and the policy during it.
    let was_name_checked = outcome.completed.is_some()
        || alert.is_some_and(|alert| alert.verify_result.as_raw() == X509_V_ERR_HOSTNAME_MISMATCH);
    match (&outcome.policy_error, alert, &outcome.completed, misnamed.filter(|_| was_name_checked)) {
        (Some(error), ..) => check_files(endpoint).err().unwrap_or_else(|| anyhow!("{error:#}")),
        (.., Some(certificate)) => anyhow!(
            "the broker's certificate is for another name ({}) than {host}; connect by that name, or \
             add this one with `pqiot site renew DIR broker --host {host}`",
            names(certificate)
        ),
        (_, Some(alert), ..) if alert.sent_by_client => {
            alerts::explain_sent(endpoint, alert, outcome.certificate.as_deref())
        }
        (_, Some(alert), ..) => {
            alerts::explain_received(endpoint, alert.code, &alert.name, group, outcome.got_server_hello)
        }
        (_, None, Some(_), _) => {
            login::after_tls(error, outcome.got_certificate_request && endpoint.identity.is_none())
        },
        (_, None, None, _) if outcome.got_server_hello => AmbiguousFailure::HandshakeInterrupted.into(),
        (_, None, None, _) => AmbiguousFailure::NoServerHello.into(),
    }
}

fn before_tls(endpoint: &Endpoint, error: &Error) -> Error {
    let address = &endpoint.address;
    if let Err(error) = check_files(endpoint) {
        return error;
    }
    match (&*address.host, address.port).to_socket_addrs() {
        Err(why) => anyhow!(
            "cannot reach {address}: the name has no address ({why}); check its spelling, the network, and DNS"
        ),
        Ok(_) => AmbiguousFailure::NoConnection(address.to_string(), error.to_string()).into(),
    }
}

fn names(certificate: &X509Ref) -> String {
    let names = certificate.subject_alt_names().into_iter().flatten().filter_map(|name| {
        let address = name.ipaddress().and_then(|bytes| match bytes.len() {
            4 => <[u8; 4]>::try_from(bytes).ok().map(std::net::IpAddr::from),
            _ => <[u8; 16]>::try_from(bytes).ok().map(std::net::IpAddr::from),
        });
        address
            .map(|address| address.to_string())
            .or(name.dnsname().map(|name| name.escape_debug().to_string()))
    });
    match Vec::from_iter(names.take(5)).join(", ") {
        none if none.is_empty() => pqiot_pki::describe(certificate.subject_name()),
        names => names,
    }
}
