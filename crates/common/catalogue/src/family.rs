//! What the parameter sets of one scheme share, so that each is one line of the catalogue.

use crate::{Algorithm, Implementation, Kind, Status, TlsGroup, TlsScheme};

#[derive(Clone, Copy)]
pub struct Family {
    pub name: &'static str,
    pub status: Status,
    pub specification: &'static str,
    pub caveat: Option<&'static str>,
}

impl Family {
    pub const fn new(name: &'static str, status: Status, specification: &'static str) -> Self {
        Self { name, status, specification, caveat: None }
    }

    pub const fn with_caveat(self, caveat: &'static str) -> Self {
        Self { caveat: Some(caveat), ..self }
    }

    /// The sizes are those of the public key, the secret key, the ciphertext and the secret.
    pub const fn kem(
        self,
        name: &'static str,
        level: u8,
        [public, secret, ciphertext_bytes, shared_secret_bytes]: [usize; 4],
        tls_group: Option<TlsGroup>,
        implementations: &'static [Implementation],
    ) -> Algorithm {
        let kind = Kind::Kem { ciphertext_bytes, shared_secret_bytes, tls_group };
        self.entry(name, level, [public, secret], kind, implementations)
    }

    /// The sizes are those of the public key, the secret key and the signature.
    pub const fn signature(
        self,
        name: &'static str,
        level: u8,
        [public, secret, signature_bytes]: [usize; 3],
        tls_scheme: Option<TlsScheme>,
        implementations: &'static [Implementation],
    ) -> Algorithm {
        let kind = Kind::Signature { signature_bytes, tls_scheme };
        self.entry(name, level, [public, secret], kind, implementations)
    }

    const fn entry(
        self,
        name: &'static str,
        nist_level: u8,
        [public_key_bytes, secret_key_bytes]: [usize; 2],
        kind: Kind,
        implementations: &'static [Implementation],
    ) -> Algorithm {
        let Self { name: family, status, specification, caveat } = self;
        Algorithm {
            name,
            aliases: &[],
            family,
            kind,
            status,
            caveat,
            nist_level,
            specification,
            public_key_bytes,
            secret_key_bytes,
            implementations,
        }
    }
}

impl Algorithm {
    pub(crate) const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }
}

pub const fn group(name: &'static str, code_point: u16) -> Option<TlsGroup> {
    Some(TlsGroup { name, code_point })
}

pub const fn scheme(name: &'static str, code_point: u16, oid: &'static str) -> Option<TlsScheme> {
    Some(TlsScheme { name, code_point, oid })
}
