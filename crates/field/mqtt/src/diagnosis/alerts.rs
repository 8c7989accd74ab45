//! What a TLS alert means (RFC 8446, section 6), given what this client has and has seen.

use anyhow::{anyhow, Error};
use openssl::x509::X509Ref;
use openssl_sys::{
    X509_V_ERR_CERT_HAS_EXPIRED, X509_V_ERR_CERT_NOT_YET_VALID, X509_V_ERR_CERT_SIGNATURE_FAILURE,
    X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT, X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN,
    X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT, X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY,
    X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE, X509_V_OK,
};
use pqiot_os::time::{now, rfc3339};
use pqiot_pki::{describe, Validity};

use crate::{handshake::Alert, Endpoint};

const HANDSHAKE_FAILURE: u8 = 40;
const BAD_CERTIFICATE: u8 = 42;
const UNSUPPORTED_CERTIFICATE: u8 = 43;
const CERTIFICATE_REVOKED: u8 = 44;
const CERTIFICATE_EXPIRED: u8 = 45;
const UNKNOWN_CA: u8 = 48;
const DECODE_ERROR: u8 = 50;
const DECRYPT_ERROR: u8 = 51;
const PROTOCOL_VERSION: u8 = 70;
const INSUFFICIENT_SECURITY: u8 = 71;
const UNRECOGNIZED_NAME: u8 = 112;
const CERTIFICATE_REQUIRED: u8 = 116;

/// The broker has refused the ClientHello. The group is the likeliest cause.
#[derive(Debug, thiserror::Error)]
#[error("the broker does not offer this group, {group}, and no other is tried; give it OpenSSL 3.5 and that group, or name a group that it has ({alert})")]
pub struct NoCommonParameters {
    group: String,
    alert: String,
}

/// OpenSSL sends decode_error when the peer just closes.
pub fn only_marks_a_close(alert: &Alert) -> bool {
    alert.sent_by_client && alert.code == DECODE_ERROR
}

/// Explains why this client refused the broker, which presented `certificate`.
pub fn explain_sent(endpoint: &Endpoint, alert: &Alert, certificate: Option<&X509Ref>) -> Error {
    let Alert { verify_result, name, reason, .. } = alert;
    let Some(certificate) = certificate.filter(|_| verify_result.as_raw() != X509_V_OK) else {
        return anyhow!(
            "the broker's answer is not valid TLS 1.3 ({name}: {reason}); check the port"
        );
    };
    let file = endpoint.ca_file.as_ref().map(|path| format!("the CA in {}", path.display()));
    let trusted = file.as_deref().unwrap_or("any of the system's authorities");
    // Only the date is shown, so that a repeated failure reads the same.
    let today = format!("by this clock, which says {}", &rfc3339(now())[..10]);
    let dates =
        format!("it is valid from {} to {}", certificate.not_before(), certificate.not_after());
    let issuer = describe(certificate.issuer_name());
    match verify_result.as_raw() {
        X509_V_ERR_CERT_NOT_YET_VALID | X509_V_ERR_CERT_HAS_EXPIRED if is_in_date(certificate) => anyhow!(
            "{today}, the broker's certificate is in date, but that of its CA is not ({verify_result}); \
             set the clock, or if it is right, get the CA's new certificate"
        ),
        X509_V_ERR_CERT_NOT_YET_VALID => anyhow!(
            "{today}, the broker's certificate is not yet valid ({dates}); set the clock, or let it \
             reach a time server"
        ),
        X509_V_ERR_CERT_HAS_EXPIRED => anyhow!(
            "{today}, the broker's certificate has expired ({dates}); set the clock, or if it is \
             right, run `pqiot site renew DIR broker`"
        ),
        X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT => anyhow!(
            "the broker's certificate is not trusted ({verify_result}): {trusted} is only an \
             intermediate one; add its root CA to that file"
        ),
        X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY
        | X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE
        | X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT
        | X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN
        | X509_V_ERR_CERT_SIGNATURE_FAILURE => anyhow!(
            "the broker's certificate is not trusted ({verify_result}): it is from {issuer}, and not \
             from {trusted}; give this broker's own CA file, with any intermediate CA"
        ),
        _ => anyhow!("OpenSSL refuses the broker's certificate: {verify_result}"),
    }
}

/// Explains why the broker refused this client.
pub fn explain_received(
    endpoint: &Endpoint,
    code: u8,
    name: &str,
    group: &str,
    got_server_hello: bool,
) -> Error {
    let own = endpoint.identity.as_ref().and_then(|identity| identity.read_certificate().ok());
    let why = match (code, own) {
        (HANDSHAKE_FAILURE | INSUFFICIENT_SECURITY, _) if !got_server_hello => {
            return NoCommonParameters { group: group.to_owned(), alert: name.to_owned() }.into()
        }
        (PROTOCOL_VERSION, _) => "the broker does not speak TLS 1.3; turn that on there",
        (UNRECOGNIZED_NAME, _) => "the broker does not serve this host name; check [broker] host",
        (CERTIFICATE_REQUIRED, None) => {
            "the broker requires a client certificate; `pqiot site write` and `export` give one"
        }
        (CERTIFICATE_REQUIRED, Some(_)) => {
            "the broker accepts no client certificate with this one's algorithm, so none was sent; \
             get one with an algorithm that it has"
        }
        (CERTIFICATE_REVOKED, _) => "this client's certificate is revoked; `pqiot site renew` makes a new one",
        (CERTIFICATE_EXPIRED, Some(own)) if is_in_date(&own) => &format!(
            "the broker says that a certificate has expired, yet this client's is valid until {}; \
             check both clocks, and the dates of the broker's CA and revocation list",
            own.not_after()
        ),
        (CERTIFICATE_EXPIRED, _) => "this client's certificate has expired; `pqiot site renew` makes a new one",
        (UNKNOWN_CA | DECRYPT_ERROR, Some(own)) => &format!(
            "the broker does not trust the CA of this client's certificate, {}; use one from its \
             site, with any intermediate CA in the same file",
            describe(own.issuer_name())
        ),
        (UNSUPPORTED_CERTIFICATE, _) => {
            "the broker does not take this certificate for a client's; get one for client authentication"
        }
        (BAD_CERTIFICATE, Some(own)) => &format!(
            "the broker refused this client's certificate, which is valid from {}; check the broker's \
             clock, and see its log",
            own.not_before()
        ),
        _ => "the broker refused the TLS handshake; see its log",
    };
    anyhow!("{why} ({name})")
}

fn is_in_date(certificate: &X509Ref) -> bool {
    Validity::of(certificate).is_ok_and(|validity| (validity.from..validity.until).contains(&now()))
}
