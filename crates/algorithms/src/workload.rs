//! An algorithm's operations with their inputs at hand, so that a benchmark can time each alone.

use openssl::{
    pkey::{PKey, Private},
    sign::{Signer, Verifier},
};

use crate::{evp, Algorithm, Error, Implementation, Kem, Kind, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Operation {
    Keygen,
    Encaps,
    Decaps,
    Sign,
    Verify,
}

pub trait Workload {
    /// Runs one of [`Algorithm::operations`] on what the one before it produced.
    fn run(&mut self, operation: Operation) -> Result<()>;
    /// Checks the outcome of the three operations, and clears it for the next round.
    fn finish(&mut self) -> Result<()>;
}

impl Implementation {
    pub fn workload(&self, algorithm: &Algorithm) -> Result<Box<dyn Workload>> {
        match (&algorithm.kind, self) {
            (Kind::Kem { .. }, _) => Ok(Box::new(Exchange::new(algorithm, self)?)),
            (Kind::Signature { signature_bytes }, Self::OpenSsl(key_type)) => {
                Ok(Box::new(Signing {
                    keys: evp::Generator::keys(*key_type)?,
                    key: None,
                    signature: vec![0; *signature_bytes],
                    signature_len: 0,
                    verified: false,
                }))
            }
            _ => Err(Error::NoSuchOperation),
        }
    }
}

/// Both sides of a key exchange.
pub struct Exchange {
    pub kem: Box<dyn Kem>,
    pub public_key: Vec<u8>,
    pub ciphertext: Vec<u8>,
    pub sent_secret: Vec<u8>,
    pub received_secret: Vec<u8>,
}

impl Exchange {
    pub fn new(algorithm: &Algorithm, implementation: &Implementation) -> Result<Self> {
        let Kind::Kem { ciphertext_bytes, shared_secret_bytes, .. } = algorithm.kind else {
            return Err(Error::NoSuchOperation);
        };
        Ok(Self {
            kem: implementation.kem(algorithm)?,
            public_key: vec![0; algorithm.public_key_bytes],
            ciphertext: vec![0; ciphertext_bytes],
            // Unequal at first, so that operations which do nothing cannot seem to agree.
            sent_secret: vec![0; shared_secret_bytes],
            received_secret: vec![1; shared_secret_bytes],
        })
    }
}

impl Workload for Exchange {
    fn run(&mut self, operation: Operation) -> Result<()> {
        match operation {
            Operation::Keygen => self.kem.keygen(&mut self.public_key),
            Operation::Encaps => {
                self.kem.encaps(&self.public_key, &mut self.ciphertext, &mut self.sent_secret)
            }
            Operation::Decaps => self.kem.decaps(&self.ciphertext, &mut self.received_secret),
            Operation::Sign | Operation::Verify => Err(Error::NoSuchOperation),
        }
    }

    fn finish(&mut self) -> Result<()> {
        let agreed = self.sent_secret == self.received_secret;
        self.kem.forget();
        self.sent_secret.fill(0);
        self.received_secret.fill(1);
        agreed.then_some(()).ok_or(Error::SecretsDiffer)
    }
}

/// As long as what a TLS 1.3 CertificateVerify signs under SHA-256.
const MESSAGE: [u8; 130] = [0x20; 130];

struct Signing {
    keys: evp::Generator<Private>,
    key: Option<PKey<Private>>,
    signature: Vec<u8>,
    signature_len: usize,
    verified: bool,
}

impl Workload for Signing {
    fn run(&mut self, operation: Operation) -> Result<()> {
        match (operation, &self.key) {
            (Operation::Keygen, _) => self.key = Some(self.keys.generate()?),
            (Operation::Sign, Some(key)) => {
                let mut signer = match evp::digest_for(key) {
                    Some(digest) => Signer::new(digest, key),
                    None => Signer::new_without_digest(key),
                }?;
                self.signature_len = signer.sign_oneshot(&mut self.signature, &MESSAGE)?;
            }
            (Operation::Verify, Some(key)) => {
                let mut verifier = match evp::digest_for(key) {
                    Some(digest) => Verifier::new(digest, key),
                    None => Verifier::new_without_digest(key),
                }?;
                self.verified =
                    verifier.verify_oneshot(&self.signature[..self.signature_len], &MESSAGE)?;
            }
            (Operation::Sign | Operation::Verify, None) => return Err(Error::NoSecretKey),
            (Operation::Encaps | Operation::Decaps, _) => return Err(Error::NoSuchOperation),
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.key = None;
        std::mem::take(&mut self.verified).then_some(()).ok_or(Error::BadSignature)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::CATALOGUE;

    fn kems() -> impl Iterator<Item = (&'static str, Exchange)> {
        let kems = CATALOGUE.iter().filter(|a| a.tls_group().is_some());
        kems.flat_map(|a| {
            a.implementations.iter().map(move |i| (a.name, Exchange::new(a, i).unwrap()))
        })
    }

    #[test]
    fn every_workload_passes_its_check_only_after_running() {
        for algorithm in CATALOGUE {
            for implementation in algorithm.implementations {
                let mut workload = implementation.workload(algorithm).unwrap();
                for operation in algorithm.operations() {
                    workload.run(operation).unwrap();
                }
                assert!(workload.finish().is_ok(), "{}", algorithm.name);
                assert!(workload.finish().is_err(), "{}", algorithm.name);
            }
        }
    }

    #[test]
    fn a_damaged_ciphertext_never_gives_the_secret() {
        for (name, mut exchange) in kems() {
            exchange.run(Operation::Keygen).unwrap();
            exchange.run(Operation::Encaps).unwrap();
            exchange.ciphertext[5] ^= 0x10;
            let outcome = exchange.run(Operation::Decaps).and_then(|()| exchange.finish());
            assert!(outcome.is_err(), "{name}");
        }
    }

    #[test]
    fn short_inputs_and_missing_keys_are_refused() {
        for (name, mut exchange) in kems() {
            assert!(matches!(exchange.run(Operation::Decaps), Err(Error::NoSecretKey)), "{name}");
            exchange.run(Operation::Keygen).unwrap();
            exchange.public_key.pop();
            exchange.ciphertext.pop();
            assert!(exchange.run(Operation::Encaps).is_err(), "{name}");
            assert!(exchange.run(Operation::Decaps).is_err(), "{name}");
        }
    }
}
