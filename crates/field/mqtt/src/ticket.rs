//! TLS session tickets, and the cache that keeps one between connections.
#![allow(unsafe_code)]

use std::{fmt, fs};

use anyhow::Result;
use foreign_types::{ForeignType, ForeignTypeRef};
use openssl::{asn1::Asn1Time, sha::Sha256, ssl::SslSession, x509::X509Ref};
use openssl_sys::{SSL_SESSION, X509};

use crate::Endpoint;

extern "C" {
    fn SSL_SESSION_get0_peer(session: *mut SSL_SESSION) -> *mut X509;
    fn SSL_SESSION_has_ticket(session: *const SSL_SESSION) -> std::ffi::c_int;
}

#[derive(Clone)]
pub struct Ticket(pub(crate) SslSession);

impl Ticket {
    /// Copies the session, because OpenSSL invalidates one whose connection ends abruptly.
    pub fn fresh_copy(&self) -> Result<Self> {
        Ok(Self(SslSession::from_der(&self.0.to_der()?)?))
    }

    /// A resumed session checks no certificate, so the broker's dates are checked here.
    fn is_usable(&self) -> bool {
        // SAFETY: the session is live, and its certificate, if any, lives as long.
        let (has_ticket, certificate) = unsafe {
            let peer = SSL_SESSION_get0_peer(self.0.as_ptr());
            (
                SSL_SESSION_has_ticket(self.0.as_ptr()),
                (!peer.is_null()).then(|| X509Ref::from_ptr(peer)),
            )
        };
        let now = Asn1Time::days_from_now(0).ok();
        let is_valid =
            |(peer, now): (&X509Ref, Asn1Time)| peer.not_before() <= now && peer.not_after() > now;
        has_ticket == 1 && certificate.zip(now).is_some_and(is_valid)
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Ticket")
    }
}

/// The newest ticket, for one broker and one set of keys. It is as secret as the key.
///
/// Its bytes are a digest of the endpoint (see `binding`), and then the session in DER.
#[derive(Default)]
pub struct TicketCache(Vec<u8>);

impl From<Vec<u8>> for TicketCache {
    /// Bytes that are damaged, or are from another version, only cost a full handshake.
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }
}

impl TicketCache {
    pub fn as_bytes(&self) -> Option<&[u8]> {
        (!self.0.is_empty()).then_some(&self.0)
    }

    pub(crate) fn keep(&mut self, binding: &Binding, ticket: Option<&Ticket>) {
        let der =
            ticket.filter(|ticket| ticket.is_usable()).and_then(|ticket| ticket.0.to_der().ok());
        self.0 = der.map(|der| [&binding[..], &der].concat()).unwrap_or_default();
    }

    pub(crate) fn ticket(&self, binding: &Binding) -> Option<Ticket> {
        let der = self.as_bytes()?.strip_prefix(binding)?;
        Some(Ticket(SslSession::from_der(der).ok()?)).filter(Ticket::is_usable)
    }
}

type Binding = [u8; 32];

/// Returns a digest of the settings and files that a ticket is valid for.
///
/// After a renewal, the old ticket would still authenticate as the old certificate. After a change of
/// settings, it would hide that a full handshake no longer works.
pub(crate) fn binding(endpoint: &Endpoint) -> Binding {
    let Endpoint { address, library, group, signatures, .. } = endpoint;
    let algorithms =
        Vec::from_iter(group.iter().chain(signatures).map(|algorithm| algorithm.name)).join(" ");
    let mut digest = Sha256::new();
    digest.update(format!("pqiot ticket 1 {address} {library} {algorithms}\n").as_bytes());
    let own = endpoint.identity.iter().flat_map(|identity| [&identity.certificate, &identity.key]);
    for file in endpoint.ca_file.iter().chain(own) {
        digest.update(&fs::read(file).unwrap_or_default());
    }
    digest.finish()
}
