//! Why a connection failed, and what to do about it. Paho says "TCP/TLS connect failure" to all.

use std::{net::ToSocketAddrs, time::SystemTime};

use anyhow::{anyhow, ensure, Error, Result};
use openssl::{
    pkey::PKey,
    x509::{X509Ref, X509},
};
use openssl_sys::{X509_V_ERR_CERT_HAS_EXPIRED, X509_V_ERR_CERT_NOT_YET_VALID, X509_V_OK};
use pqiot_catalogue::TlsGroup;

use crate::{
    endpoint::read_pem,
    handshake::{matches_host, Alert, HandshakeOutcome},
    probe, Endpoint,
};

// TLS's alerts (RFC 8446, section 6).
const HANDSHAKE_FAILURE: u8 = 40;
const BAD_CERTIFICATE: u8 = 42;
const CERTIFICATE_REVOKED: u8 = 44;
const CERTIFICATE_EXPIRED: u8 = 45;
const UNKNOWN_CA: u8 = 48;
const DECODE_ERROR: u8 = 50;
const DECRYPT_ERROR: u8 = 51;
const PROTOCOL_VERSION: u8 = 70;
const INSUFFICIENT_SECURITY: u8 = 71;
const CERTIFICATE_REQUIRED: u8 = 116;

/// A failure whose cause a probe connection may find.
#[derive(Debug, thiserror::Error)]
pub enum AmbiguousFailure {
    #[error("the peer closed the connection or fell silent during the TLS handshake; check that a broker with TLS runs on that port")]
    NoServerHello,
    #[error("the broker closed the connection or fell silent in the middle of the TLS handshake; if that recurs, check the link's MTU")]
    HandshakeInterrupted,
    #[error("the broker ended the connection after the TLS handshake ({0}); check that it speaks MQTT 5, and takes this client certificate, user name and password")]
    ClosedAfterHandshake(String),
}

#[derive(Debug, thiserror::Error)]
#[error("the broker refused the login ({0}); check the user name and the password, and that it allows this client id")]
struct LoginRefused(String);

/// Returns true if TLS succeeded, and the broker then refused CONNECT or hung up on it.
pub fn is_login_failure(error: &Error) -> bool {
    error.is::<LoginRefused>()
        || matches!(error.downcast_ref(), Some(AmbiguousFailure::ClosedAfterHandshake(_)))
}

/// Probes the broker if `error` is ambiguous. A benchmark does not, to keep its capture clean.
pub fn refine_by_probing(endpoint: &Endpoint, group: TlsGroup, error: Error) -> Error {
    let refined = match error.downcast_ref() {
        Some(AmbiguousFailure::NoServerHello)
            if probe::answers_small_hello(&endpoint.address, group) =>
        {
            Some(anyhow!(
            "{} hangs or hangs up on the large ClientHello of {}, yet answers a small one; update \
             the broker, or the firewall or proxy before it, and check the link's MTU",
            endpoint.address,
            group.name
        ))
        }
        Some(
            AmbiguousFailure::HandshakeInterrupted | AmbiguousFailure::ClosedAfterHandshake(_),
        ) => probe::alert(endpoint, group)
            .map(|(code, name)| explain_received_alert(code, &name, group.name, true)),
        _ => None,
    };
    refined.unwrap_or(error)
}

/// Explains `error` from how far the handshake got. `outcome` is None if none started.
pub fn explain(
    endpoint: &Endpoint,
    group: &str,
    outcome: Option<HandshakeOutcome>,
    error: &Error,
) -> Error {
    let Some(outcome) = outcome else { return before_tls(endpoint, error) };
    // OpenSSL sends decode_error when the peer just closes.
    let alert = outcome
        .alert
        .as_ref()
        .filter(|alert| !(alert.sent_by_client && alert.code == DECODE_ERROR));
    let host = &endpoint.address.host;
    let misnamed = outcome
        .certificate
        .as_ref()
        .filter(|certificate| !endpoint.any_name && !matches_host(certificate, host));
    match (&outcome.policy_error, alert, &outcome.completed, misnamed) {
        (Some(error), ..) => check_files(endpoint).err().unwrap_or_else(|| anyhow!("{error:#}")),
        (_, Some(alert), ..) if alert.sent_by_client => explain_sent_alert(endpoint, alert, &outcome),
        (_, _, Some(_), Some(certificate)) => anyhow!(
            "the broker's certificate is for another name ({}) than {host}; connect by that name, or \
             add this one with `pqiot site renew DIR broker --host {host}`",
            names(certificate)
        ),
        (_, Some(alert), ..) => explain_received_alert(alert.code, &alert.name, group, outcome.got_server_hello),
        (_, None, Some(_), _) => after_tls(error),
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
        Err(_) => {
            anyhow!("cannot reach {address}: the name has no address; check its spelling, and DNS")
        }
        Ok(_) => anyhow!(
            "cannot reach {address} ({error}); check that the broker runs, and that no firewall \
             closes that port"
        ),
    }
}

fn check_files(endpoint: &Endpoint) -> Result<()> {
    endpoint.ca_file.as_deref().map(|path| read_pem(path, X509::from_pem)).transpose()?;
    if let Some(identity) = &endpoint.identity {
        let key = read_pem(&identity.key, |pem| PKey::private_key_from_pem_passphrase(pem, b""))?;
        ensure!(
            identity.read_certificate()?.public_key()?.public_eq(&key),
            "{} is not the key of {}",
            identity.key.display(),
            identity.certificate.display()
        );
    }
    Ok(())
}

fn explain_sent_alert(
    endpoint: &Endpoint,
    Alert { verify_result, name, .. }: &Alert,
    outcome: &HandshakeOutcome,
) -> Error {
    let validity = outcome.certificate.as_ref().map_or_else(String::new, |certificate| {
        format!(" (it is valid from {} to {})", certificate.not_before(), certificate.not_after())
    });
    // Only the date is shown, so that a repeated failure reads the same.
    let now = humantime::format_rfc3339(SystemTime::now()).to_string();
    let today = &now[..10];
    match verify_result.as_raw() {
        X509_V_OK => anyhow!("the broker's answer is not valid TLS 1.3 ({name}); check the port"),
        X509_V_ERR_CERT_NOT_YET_VALID => anyhow!(
            "by this clock, which says {today}, the broker's certificate is not yet valid{validity}; \
             set the clock, or let it reach a time server"
        ),
        X509_V_ERR_CERT_HAS_EXPIRED => anyhow!(
            "by this clock, which says {today}, the broker's certificate has expired{validity}; set \
             the clock, or if it is right, run `pqiot site renew DIR broker`"
        ),
        _ => {
            let file = endpoint.ca_file.as_ref().map(|path| format!("the CA in {}", path.display()));
            anyhow!(
                "the broker's certificate is not trusted ({verify_result}): it is not from {}; give this \
                 broker's own CA file",
                file.as_deref().unwrap_or("any of the system's authorities")
            )
        }
    }
}

fn explain_received_alert(code: u8, name: &str, group: &str, got_server_hello: bool) -> Error {
    let why = match code {
        HANDSHAKE_FAILURE | INSUFFICIENT_SECURITY if !got_server_hello => &format!(
            "the broker does not offer this group, {group}, and no other is tried; give it OpenSSL \
             3.5 and that group, or name a group that it has"
        ),
        PROTOCOL_VERSION => "the broker does not speak TLS 1.3; turn that on there",
        CERTIFICATE_REQUIRED => {
            "the broker requires a client certificate; `pqiot site write` and `export` give one"
        }
        CERTIFICATE_REVOKED => "this client's certificate is revoked; `pqiot site renew` makes a new one",
        CERTIFICATE_EXPIRED => {
            "by the broker's clock, this client's certificate has expired; check that clock, or run \
             `pqiot site renew`"
        }
        UNKNOWN_CA | DECRYPT_ERROR => {
            "the broker does not trust the CA of this client's certificate; use one from its site"
        }
        BAD_CERTIFICATE => {
            "the broker refused this client's certificate; check the broker's clock, and that the \
             certificate is from its site"
        }
        _ => "the broker refused the TLS handshake; see its log",
    };
    anyhow!("{why} ({name})")
}

fn after_tls(error: &Error) -> Error {
    use paho_mqtt::{
        ConnectReturnCode,
        Error::{ConnectReturn, ReasonCode},
    };
    match error.downcast_ref() {
        Some(ConnectReturn(ConnectReturnCode::UnacceptableProtocolVersion)) => {
            anyhow!("the broker does not speak MQTT 5, without which it would acknowledge what it refuses")
        }
        Some(ReasonCode(_) | ConnectReturn(_)) => LoginRefused(error.to_string()).into(),
        _ => AmbiguousFailure::ClosedAfterHandshake(error.to_string()).into(),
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
    Vec::from_iter(names.take(5)).join(", ")
}
