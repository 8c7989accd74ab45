//! The libraries that can stand behind a catalogue entry.

use openssl::pkey::{PKey, Private};
use serde::{Serialize, Serializer};

use crate::{cpu, evp, liboqs, nist_api, pqclean, Algorithm, Error, Result};

#[derive(Debug)]
pub enum Implementation {
    OpenSsl(evp::KeyType),
    /// With the code paths that it has besides plain C.
    Liboqs(&'static [cpu::CodePath]),
    /// In rising order of preference.
    PqClean(&'static [(cpu::CodePath, nist_api::Routines)]),
}

/// One party to a key exchange. It keeps the secret key of its last `keygen`.
///
/// Every buffer must have exactly the length that the catalogue gives.
pub trait Kem {
    fn keygen(&mut self, public_key: &mut [u8]) -> Result<()>;
    fn encaps(&self, public_key: &[u8], ciphertext: &mut [u8], secret: &mut [u8]) -> Result<()>;
    fn decaps(&self, ciphertext: &[u8], secret: &mut [u8]) -> Result<()>;
    /// The secret key in its specification's encoding.
    fn secret_key(&self) -> Result<Vec<u8>>;
    /// Wipes the secret key.
    fn forget(&mut self);
}

impl Implementation {
    /// The library and the code path that it takes in this process, such as `liboqs-neon`.
    pub fn label(&self) -> String {
        match self {
            Self::OpenSsl(_) if cpu::portable_only() => "openssl-portable".to_owned(),
            Self::OpenSsl(_) => "openssl-native".to_owned(),
            Self::Liboqs(paths) => format!("liboqs-{}", liboqs::code_path(paths)),
            Self::PqClean(routines) => format!("pqclean-{}", pqclean::best(routines).0),
        }
    }

    pub fn library(&self) -> &'static str {
        match self {
            Self::OpenSsl(_) => "openssl",
            Self::Liboqs(_) => "liboqs",
            Self::PqClean(_) => "pqclean",
        }
    }

    pub fn kem(&self, algorithm: &Algorithm) -> Result<Box<dyn Kem>> {
        Ok(match self {
            Self::OpenSsl(key_type) => Box::new(evp::EvpKem::new(*key_type)?),
            Self::Liboqs(_) => {
                Box::new(nist_api::CKem::new(algorithm, liboqs::routines(algorithm)?)?)
            }
            Self::PqClean(routines) => {
                Box::new(nist_api::CKem::new(algorithm, pqclean::best(routines).1)?)
            }
        })
    }

    /// A new key that OpenSSL can put into a certificate.
    pub fn signing_key(&self) -> Result<PKey<Private>> {
        match self {
            Self::OpenSsl(key_type) => evp::Generator::keys(*key_type)?.generate(),
            _ => Err(Error::NoSuchOperation),
        }
    }
}

impl Serialize for Implementation {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.label())
    }
}
