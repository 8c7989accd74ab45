//! Public-key encryption of a short message, as a KEM and an AEAD under its shared secret.

use openssl::{
    sha::sha256,
    symm::{decrypt_aead, encrypt_aead, Cipher},
};
use pqiot_catalogue::Operation;

use crate::{Error, Exchange, Result, Workload};

/// The message has the length of the one that SUPERCOP encrypts.
const MESSAGE: [u8; 59] = [0x59; 59];
/// Each key seals one message.
const NONCE: [u8; 12] = [0; 12];

/// ChaCha20-Poly1305, since a Pi 3 or 4 has no AES instructions.
pub struct Sealing {
    exchange: Exchange,
    sealed: Vec<u8>,
    tag: [u8; 16],
    opened: Vec<u8>,
}

impl Sealing {
    pub const OPERATIONS: [Operation; 2] = [Operation::Encrypt, Operation::Decrypt];

    /// Makes the recipient's key, which all rounds share.
    pub fn new(mut exchange: Exchange) -> Result<Self> {
        exchange.run(Operation::Keygen)?;
        Ok(Self { exchange, sealed: Vec::new(), tag: [0; 16], opened: Vec::new() })
    }
}

impl Workload for Sealing {
    fn run(&mut self, operation: Operation) -> Result<()> {
        let (cipher, nonce) = (Cipher::chacha20_poly1305(), Some(&NONCE[..]));
        match operation {
            Operation::Encrypt => {
                self.exchange.run(Operation::Encaps)?;
                let key = sha256(&self.exchange.sent_secret);
                self.sealed = encrypt_aead(cipher, &key, nonce, &[], &MESSAGE, &mut self.tag)?;
            }
            Operation::Decrypt => {
                self.exchange.run(Operation::Decaps)?;
                let key = sha256(&self.exchange.received_secret);
                self.opened = decrypt_aead(cipher, &key, nonce, &[], &self.sealed, &self.tag)?;
            }
            _ => return Err(Error::NoSuchOperation),
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        (std::mem::take(&mut self.opened) == MESSAGE).then_some(()).ok_or(Error::SecretsDiffer)
    }
}
