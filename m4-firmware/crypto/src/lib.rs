//! The firmware's algorithms, and rustls's provider of them. Every primitive is a library's.
//!
//! A program names the algorithms that it wants, and the linker leaves out the others.
#![no_std]

extern crate alloc;

pub mod group;
pub mod kem;
pub mod signature;
mod suite;

use alloc::{sync::Arc, vec};

use rustls::{
    crypto::{
        CryptoProvider, GetRandomFailed, KeyProvider, SecureRandom, WebPkiSupportedAlgorithms,
    },
    pki_types::PrivateKeyDer,
    sign::SigningKey,
    Error,
};

/// Returns a provider that has one group, so that there is nothing to fall back to.
pub fn provider(
    group: &'static group::Group,
    signatures: WebPkiSupportedAlgorithms,
) -> CryptoProvider {
    CryptoProvider {
        cipher_suites: vec![suite::CHACHA20_POLY1305_SHA256],
        kx_groups: vec![group],
        signature_verification_algorithms: signatures,
        secure_random: &Platform,
        key_provider: &Platform,
    }
}

#[derive(Debug)]
struct Platform;

impl SecureRandom for Platform {
    fn fill(&self, bytes: &mut [u8]) -> Result<(), GetRandomFailed> {
        getrandom::fill(bytes).map_err(|_| GetRandomFailed)
    }
}

impl KeyProvider for Platform {
    fn load_private_key(&self, _: PrivateKeyDer<'static>) -> Result<Arc<dyn SigningKey>, Error> {
        Err(Error::General("a key is given as a signature::PrivateKey, and not in DER".into()))
    }
}
