//! Makes one Paho connection under a TLS policy, so that it fails closed.
//!
//! Paho is given two unusual TLS options:
//!
//! - **No trusted CA**, not even the system's, while it must verify the broker. No handshake can
//!   succeed like that. The hook loads the CA for that one connection, and only after the rest of
//!   the policy is in place. A connection that the hook misses thus ends at the broker's
//!   certificate, before the client's certificate or any MQTT byte is sent.
//! - **A cipher list that no other connection has** (see `tag`), by which the hook finds the policy.

use anyhow::{Context, Result};
use paho_mqtt::{SslOptions, SslOptionsBuilder};
use pqiot_catalogue::TlsGroup;
use pqiot_pki::RevocationList;

use crate::{
    diagnosis, endpoint::read_pem, hook::Registration, policy::Policy, Endpoint, Handshake,
    TlsOptions,
};

/// The TLS options that Paho must be given for one connection.
pub struct PahoTls<'a> {
    endpoint: &'a Endpoint,
    registration: &'a Registration,
}

impl PahoTls<'_> {
    /// Returns the options for Paho's asynchronous library.
    pub fn ssl_options(&self) -> Result<SslOptions> {
        let mut options = SslOptionsBuilder::new();
        options
            .enable_server_cert_auth(true)
            .disable_default_trust_store(true)
            .enabled_cipher_suites(self.cipher_list())
            .verify(self.endpoint.has_paho_check_the_name());
        if let Some(identity) = &self.endpoint.identity {
            options.key_store(&identity.certificate)?.private_key(&identity.key)?;
        }
        Ok(options.finalize())
    }

    /// Returns `enabledCipherSuites`, for a caller that fills in Paho's C options itself. It must
    /// also set `enableServerCertAuth` and `disableDefaultTrustStore`, and name no trust store.
    pub fn cipher_list(&self) -> &str {
        self.registration.tag().as_str()
    }

    pub(crate) fn handshake_started(&self) -> bool {
        self.registration.handshake_started()
    }
}

/// Runs `connect`, whose connection then uses TLS 1.3 and `group`, or sends no MQTT byte.
///
/// `connect` passes the options that it is given to Paho, and waits for the result. They are valid
/// only until it returns. A failure is returned with its likely cause and what to do about it.
pub fn connect_with_policy<T>(
    endpoint: &Endpoint,
    group: TlsGroup,
    options: TlsOptions,
    connect: impl FnOnce(&PahoTls) -> Result<T>,
) -> Result<(T, Handshake)> {
    let revoked = endpoint.revocation_file().map(|file| read_pem(&file, RevocationList::from_pem));
    let policy = Policy {
        group,
        ca_file: endpoint.ca_file.clone(),
        revoked: revoked.transpose()?,
        server_name: endpoint.ipv6_address.map(|_| endpoint.address.host.clone()),
        options,
    };
    let registration = Registration::new(policy)?;
    let result = connect(&PahoTls { endpoint, registration: &registration });
    let outcome = registration.finish();
    match result {
        Err(error) => Err(diagnosis::explain(endpoint, group.name, outcome, &error)),
        Ok(connection) => {
            let handshake = outcome.and_then(|outcome| outcome.completed).with_context(|| {
                format!("the TLS policy was not applied to the connection to {}", endpoint.address)
            })?;
            Ok((connection, handshake.with_catalogue_names()))
        }
    }
}
