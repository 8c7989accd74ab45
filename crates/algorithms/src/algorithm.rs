//! What the catalogue says about an algorithm.

use serde::Serialize;

use crate::{Implementation, Operation};

#[derive(Debug, Serialize)]
pub struct Algorithm {
    pub name: &'static str,
    /// Other spellings, beyond case, `-` and `_`.
    pub aliases: &'static [&'static str],
    #[serde(flatten)]
    pub kind: Kind,
    pub status: Status,
    /// NIST's category of strength against a quantum computer; 0 for none.
    pub nist_level: u8,
    pub specification: &'static str,
    pub public_key_bytes: usize,
    pub secret_key_bytes: usize,
    /// The first is the one that TLS uses.
    pub implementations: &'static [Implementation],
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Kind {
    Kem {
        ciphertext_bytes: usize,
        shared_secret_bytes: usize,
        tls_group: TlsGroup,
    },
    Signature {
        /// The longest, where lengths vary.
        signature_bytes: usize,
    },
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct TlsGroup {
    /// As in OpenSSL's `Groups` setting.
    pub name: &'static str,
    pub code_point: u16,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    /// Post-quantum and standardised: fit for the field.
    Standard,
    /// A submission that was not standardised in this form: for measurement.
    Research,
    /// Falls to a quantum computer: a baseline.
    Classical,
}

impl Algorithm {
    pub fn tls_group(&self) -> Option<TlsGroup> {
        match self.kind {
            Kind::Kem { tls_group, .. } => Some(tls_group),
            Kind::Signature { .. } => None,
        }
    }

    /// The implementation that TLS uses.
    pub fn primary(&self) -> &'static Implementation {
        &self.implementations[0]
    }

    /// Whether TLS gets it from pqiot's provider module, not from OpenSSL itself.
    pub fn needs_provider(&self) -> bool {
        !matches!(self.primary(), Implementation::OpenSsl(_))
    }

    /// Its operations, in the order in which each feeds the next.
    pub fn operations(&self) -> [Operation; 3] {
        match self.kind {
            Kind::Kem { .. } => [Operation::Keygen, Operation::Encaps, Operation::Decaps],
            Kind::Signature { .. } => [Operation::Keygen, Operation::Sign, Operation::Verify],
        }
    }
}
