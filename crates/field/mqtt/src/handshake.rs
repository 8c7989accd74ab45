//! What is recorded about a TLS handshake, and how it is read from OpenSSL.
#![allow(unsafe_code)]

use std::{
    ffi::{c_char, c_int, CStr, CString},
    ptr::null_mut,
    time::{Instant, SystemTime},
};

use foreign_types::{ForeignType, ForeignTypeRef};
use openssl::{
    nid::Nid,
    pkey::Id,
    ssl::SslRef,
    x509::{X509Ref, X509VerifyResult, X509},
};
use openssl_sys::{EVP_PKEY, SSL};

use crate::{Ticket, Traffic};

extern "C" {
    fn EVP_PKEY_get0_type_name(key: *const EVP_PKEY) -> *const c_char;
    fn SSL_alert_desc_string_long(alert: c_int) -> *const c_char;
    fn SSL_get0_group_name(ssl: *mut SSL) -> *const c_char;
    fn SSL_get_cipher_list(ssl: *const SSL, priority: c_int) -> *const c_char;
}

/// When and from which port a handshake started.
#[derive(Clone, Copy)]
pub struct Start {
    instant: Instant,
    time: SystemTime,
    local_port: u16,
}

impl Start {
    pub fn now(local_port: u16) -> Self {
        Self { instant: Instant::now(), time: SystemTime::now(), local_port }
    }
}

/// A finished handshake that used the group asked for.
#[derive(Debug, Clone)]
pub struct Handshake {
    /// When the client is about to make its key.
    pub started: Instant,
    /// The value of `started` by the clock that packet captures use.
    pub started_at: SystemTime,
    /// When the client has sent its Finished message.
    pub finished: Instant,
    pub local_port: u16,
    pub group: String,
    pub cipher: String,
    /// The algorithms of the CA, the server and, if it has a certificate, the client.
    pub pki: String,
    pub resumed: bool,
    pub traffic: Traffic,
    /// The session, with the newest ticket that the broker gave, if any.
    pub session: Option<Ticket>,
}

impl Handshake {
    /// Replaces OpenSSL's names in `pki` with the catalogue's. This is done after the connection is
    /// made, since a benchmark would count it in the time to CONNACK.
    pub(crate) fn with_catalogue_names(self) -> Self {
        let in_catalogue =
            |name| pqiot_catalogue::find(name).map_or(name, |algorithm| algorithm.name);
        Self { pki: Vec::from_iter(self.pki.split('/').map(in_catalogue)).join("/"), ..self }
    }

    pub(crate) fn read(ssl: &SslRef, start: Start, finished: Instant, traffic: Traffic) -> Self {
        Self {
            started: start.instant,
            started_at: start.time,
            finished,
            local_port: start.local_port,
            // SAFETY: the connection is live, and the name is null or outlives this call.
            group: unsafe { text(SSL_get0_group_name(ssl.as_ptr())) },
            cipher: ssl.current_cipher().map_or("", |cipher| cipher.name()).to_owned(),
            pki: pki(ssl),
            resumed: ssl.session_reused(),
            traffic,
            session: None,
        }
    }
}

/// How far a connection's handshake got.
#[derive(Default)]
pub struct HandshakeOutcome {
    /// Why the policy could not be applied, or was not met.
    pub policy_error: Option<anyhow::Error>,
    pub got_server_hello: bool,
    pub got_certificate_request: bool,
    /// The broker's certificate, trusted or not.
    pub certificate: Option<X509>,
    /// The first alert, sent or received.
    pub alert: Option<Alert>,
    /// Set only if the handshake met the policy.
    pub completed: Option<Handshake>,
}

pub struct Alert {
    pub sent_by_client: bool,
    pub code: u8,
    pub name: String,
    /// OpenSSL's words for why it sent the alert.
    pub reason: String,
    /// The result of verifying the broker's certificate.
    pub verify_result: X509VerifyResult,
}

impl Alert {
    pub fn read(ssl: &SslRef, code: u8, sent_by_client: bool) -> Self {
        // SAFETY: it returns a static C string for any number.
        let name = unsafe { text(SSL_alert_desc_string_long(code.into())) };
        // SAFETY: neither takes a pointer, and the reason is null or a static C string.
        let reason = unsafe {
            text(openssl_sys::ERR_reason_error_string(openssl_sys::ERR_peek_last_error()))
        };
        Self { sent_by_client, code, name, reason, verify_result: ssl.verify_result() }
    }
}

/// Returns the names of the ciphers that `ssl` is configured with, in order.
pub fn cipher_names(ssl: &SslRef) -> impl Iterator<Item = String> + '_ {
    // SAFETY: the connection is live, and a name is static, or null past the end of the list.
    let name = |priority| unsafe { text(SSL_get_cipher_list(ssl.as_ptr(), priority)) };
    (0..).map(name).take_while(|name| !name.is_empty())
}

/// Returns true if `certificate` names `host`, by the rule that Paho applies.
pub fn matches_host(certificate: &X509Ref, host: &str) -> bool {
    let (certificate, Ok(host)) = (certificate.as_ptr(), CString::new(host)) else { return false };
    // SAFETY: both only read the certificate and the C string.
    unsafe {
        openssl_sys::X509_check_host(certificate, host.as_ptr(), 0, 0, null_mut()) == 1
            || openssl_sys::X509_check_ip_asc(certificate, host.as_ptr(), 0) == 1
    }
}

fn pki(ssl: &SslRef) -> String {
    let chain: Vec<_> = ssl.verified_chain().into_iter().flatten().collect();
    let certificates = [chain.last().copied(), chain.first().copied(), ssl.certificate()];
    let names: Vec<_> = certificates.into_iter().flatten().filter_map(key_algorithm).collect();
    names.join("/")
}

fn key_algorithm(certificate: &X509Ref) -> Option<String> {
    let key = certificate.public_key().ok()?;
    Some(match key.id() {
        Id::RSA => format!("RSA-{}", key.bits()),
        Id::EC => match key.ec_key().ok()?.group().curve_name()? {
            Nid::X9_62_PRIME256V1 | Nid::SECP384R1 | Nid::SECP521R1 => {
                format!("ECDSA-P{}", key.bits())
            }
            curve => format!("ECDSA-{}", curve.short_name().ok()?),
        },
        // SAFETY: the name is null or lives as long as the key.
        _ => unsafe { text(EVP_PKEY_get0_type_name(key.as_ptr())) },
    })
}

/// # Safety
/// `pointer` is null or a C string.
unsafe fn text(pointer: *const c_char) -> String {
    match pointer.is_null() {
        true => String::new(),
        // SAFETY: the caller's promise.
        false => unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned(),
    }
}
