//! The TLS policy: one post-quantum group, certificates at both ends, and resumed sessions.

use alloc::{sync::Arc, vec, vec::Vec};
use core::{cell::RefCell, fmt, time::Duration};

use critical_section::Mutex;
use m4_board::clock::uptime_ms;
use m4_crypto::{
    group::Group,
    signature::{PrivateKey, Signature},
};
use pqiot_m4::identity::Credentials;
use rustls::{
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        ClientSessionStore, ResolvesClientCert, Resumption, Tls12ClientSessionValue,
        Tls13ClientSessionValue, WebPkiServerVerifier,
    },
    crypto::WebPkiSupportedAlgorithms,
    pki_types::{CertificateDer, ServerName, UnixTime},
    sign::CertifiedKey,
    time_provider::TimeProvider,
    version::TLS13,
    CertificateError, ClientConfig, DigitallySignedStruct, NamedGroup, RootCertStore,
    SignatureScheme,
};

use crate::{error::Error, wall_clock};

pub struct Algorithms {
    pub group: &'static Group,
    /// Those that the client's own key may have.
    pub signs: &'static [&'static Signature],
    /// Those that the broker's and the CA's keys may have.
    pub verifies: WebPkiSupportedAlgorithms,
}

/// It also holds the ticket from the last connection.
pub struct Config {
    pub(crate) tls: Arc<ClientConfig>,
    pub(crate) broker: ServerName<'static>,
}

impl Config {
    pub fn new(credentials: &Credentials<'static>, algorithms: &Algorithms) -> Result<Self, Error> {
        let provider = Arc::new(m4_crypto::provider(algorithms.group, algorithms.verifies));
        let mut roots = RootCertStore::empty();
        roots.add(credentials.ca.into())?;
        let chain = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone());
        let chain = chain.build().expect("it has a root, and no revocation list to parse");
        let clock = Clock { written_ms: credentials.written.saturating_mul(1000) };
        let verifier = Verifier { chain, clock, revoked: credentials.revoked.clone() };

        let algorithm = algorithms.signs.iter().find(|known| known.name == credentials.algorithm);
        let algorithm = algorithm.ok_or(Error::UnknownAlgorithm)?;
        let key = Arc::new(PrivateKey { algorithm, secret: credentials.key });
        let certified = CertifiedKey::new(vec![credentials.certificate.into()], key);

        let mut tls = ClientConfig::builder_with_details(provider, Arc::new(clock))
            .with_protocol_versions(&[&TLS13])?
            // The verifier is rustls's own, with one more check.
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_client_cert_resolver(Arc::new(OwnCertificate(certified.into())));
        tls.resumption = Resumption::store(Arc::new(TicketCache(Mutex::new(RefCell::new(None)))));
        // rustls copies each record several times, so short ones save heap.
        tls.max_fragment_size = Some(4096);
        let broker = ServerName::try_from(credentials.broker);
        let broker = broker.map_err(|_| rustls::Error::UnsupportedNameType)?;
        Ok(Self { tls: Arc::new(tls), broker })
    }
}

#[derive(Debug)]
struct OwnCertificate(Arc<CertifiedKey>);

impl ResolvesClientCert for OwnCertificate {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        Some(self.0.clone())
    }

    /// rustls asks this only to decide whether to keep the whole transcript, which TLS 1.2 signs.
    /// TLS 1.3 signs its hash, and the copy would take 49 kB of the heap.
    fn has_certs(&self) -> bool {
        false
    }
}

/// When the identity was written, plus the time since the start. That has surely come.
#[derive(Debug, Clone, Copy)]
struct Clock {
    written_ms: u64,
}

impl Clock {
    fn since(boot_ms: u64) -> UnixTime {
        UnixTime::since_unix_epoch(Duration::from_millis(boot_ms.saturating_add(uptime_ms())))
    }

    /// Returns the time for certificates, which is the collector's once it is known.
    fn date(self) -> UnixTime {
        Self::since(wall_clock::boot_ms().unwrap_or(0).max(self.written_ms))
    }
}

impl TimeProvider for Clock {
    /// Returns the time for tickets. It never leaps, or the first ticket would seem expired.
    fn current_time(&self) -> Option<UnixTime> {
        Some(Self::since(self.written_ms))
    }
}

/// Checks the broker's chain and name, and then that its certificate is not revoked.
#[derive(Debug)]
struct Verifier {
    chain: Arc<WebPkiServerVerifier>,
    clock: Clock,
    revoked: Vec<&'static [u8]>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let now = self.clock.date();
        let verified =
            self.chain.verify_server_cert(certificate, intermediates, name, ocsp, now)?;
        let parsed = webpki::EndEntityCert::try_from(certificate);
        match parsed.is_ok_and(|parsed| !self.revoked.contains(&parsed.serial())) {
            true => Ok(verified),
            false => Err(CertificateError::Revoked.into()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chain.verify_tls12_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chain.verify_tls13_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chain.supported_verify_schemes()
    }
}

/// Holds the newest ticket. There is one broker, one group and no TLS 1.2.
struct TicketCache(Mutex<RefCell<Option<Tls13ClientSessionValue>>>);

impl TicketCache {
    fn replace(&self, ticket: Option<Tls13ClientSessionValue>) -> Option<Tls13ClientSessionValue> {
        critical_section::with(|section| self.0.replace(section, ticket))
    }
}

impl fmt::Debug for TicketCache {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("TicketCache")
    }
}

impl ClientSessionStore for TicketCache {
    fn insert_tls13_ticket(&self, _: ServerName<'static>, ticket: Tls13ClientSessionValue) {
        self.replace(Some(ticket));
    }

    fn take_tls13_ticket(&self, _: &ServerName<'static>) -> Option<Tls13ClientSessionValue> {
        self.replace(None)
    }

    fn set_kx_hint(&self, _: ServerName<'static>, _: NamedGroup) {}

    fn kx_hint(&self, _: &ServerName) -> Option<NamedGroup> {
        None
    }

    fn set_tls12_session(&self, _: ServerName<'static>, _: Tls12ClientSessionValue) {}

    fn tls12_session(&self, _: &ServerName) -> Option<Tls12ClientSessionValue> {
        None
    }

    fn remove_tls12_session(&self, _: &ServerName<'static>) {}
}
