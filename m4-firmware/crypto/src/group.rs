//! TLS's key exchanges, for a client: ML-KEM alone, or with X25519 (draft-ietf-tls-ecdhe-mlkem).

use alloc::{boxed::Box, vec::Vec};

use rustls::{
    crypto::{ActiveKeyExchange, GetRandomFailed, SharedSecret, SupportedKxGroup},
    ffdhe_groups::FfdheGroup,
    Error, NamedGroup, PeerMisbehaved,
};
use x25519_dalek::{PublicKey, StaticSecret};
use zeroize::Zeroizing;

use crate::kem::{self, Kem, SecretKey};

#[derive(Debug, Clone, Copy)]
pub struct Group {
    pub name: &'static str,
    pub kem: &'static Kem,
    id: NamedGroup,
}

pub static X25519MLKEM768: Group =
    Group { name: "X25519MLKEM768", kem: &kem::ML_KEM_768, id: NamedGroup::X25519MLKEM768 };
pub static ML_KEM_512: Group =
    Group { name: "ML-KEM-512", kem: &kem::ML_KEM_512, id: NamedGroup::MLKEM512 };
pub static ML_KEM_768: Group =
    Group { name: "ML-KEM-768", kem: &kem::ML_KEM_768, id: NamedGroup::MLKEM768 };
pub static ML_KEM_1024: Group =
    Group { name: "ML-KEM-1024", kem: &kem::ML_KEM_1024, id: NamedGroup::MLKEM1024 };

/// In the key shares and in the secret, ML-KEM's part comes first.
struct KeyExchange {
    group: Group,
    share: Vec<u8>,
    kem: SecretKey,
    x25519: Option<StaticSecret>,
}

impl SupportedKxGroup for Group {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let ((mut share, kem), mut x25519) = (self.kem.generate(), None);
        if self.id == NamedGroup::X25519MLKEM768 {
            let mut bytes = Zeroizing::new([0; 32]);
            getrandom::fill(&mut *bytes).map_err(|_| GetRandomFailed)?;
            let secret = x25519.insert(StaticSecret::from(*bytes));
            share = [&share[..], PublicKey::from(&*secret).as_bytes()].concat();
        }
        Ok(Box::new(KeyExchange { group: *self, share, kem, x25519 }))
    }

    fn ffdhe_group(&self) -> Option<FfdheGroup<'static>> {
        None
    }

    fn name(&self) -> NamedGroup {
        self.id
    }
}

impl KeyExchange {
    fn secret(&self, share: &[u8]) -> Option<Vec<u8>> {
        let (ciphertext, rest) = share.split_at_checked(self.group.kem.ciphertext_bytes)?;
        let first = self.group.kem.decapsulate(&self.kem, ciphertext)?;
        let Some(x25519) = &self.x25519 else { return rest.is_empty().then(|| first.to_vec()) };
        let second = x25519.diffie_hellman(&<[u8; 32]>::try_from(rest).ok()?.into());
        second.was_contributory().then(|| [&first[..], second.as_bytes()].concat())
    }
}

impl ActiveKeyExchange for KeyExchange {
    fn complete(self: Box<Self>, share: &[u8]) -> Result<SharedSecret, Error> {
        Ok(self.secret(share).ok_or(PeerMisbehaved::InvalidKeyShare)?.into())
    }

    fn pub_key(&self) -> &[u8] {
        &self.share
    }

    fn ffdhe_group(&self) -> Option<FfdheGroup<'static>> {
        None
    }

    fn group(&self) -> NamedGroup {
        self.group.id
    }
}
