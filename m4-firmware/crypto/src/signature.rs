//! ML-DSA (FIPS 204) and Falcon, from PQClean's portable C, for certificates and for TLS.
#![allow(unsafe_code)]

use alloc::{boxed::Box, vec, vec::Vec};
use core::{ffi::c_int, fmt};

use pqcrypto_falcon::ffi::*;
use pqcrypto_mldsa::ffi::*;
use rustls::{
    pki_types::{alg_id, AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm},
    sign::{Signer, SigningKey},
    Error, SignatureAlgorithm, SignatureScheme,
};

use crate::kem::SecretKey;

#[derive(Debug)]
pub struct Signature {
    pub name: &'static str,
    pub scheme: SignatureScheme,
    /// It names both the key and the signature in a certificate.
    id: AlgorithmIdentifier,
    public_key_bytes: usize,
    secret_key_bytes: usize,
    max_signature_bytes: usize,
    keypair: unsafe extern "C" fn(*mut u8, *mut u8) -> c_int,
    code: Code,
}

/// The functions that sign and verify. TLS and X.509 leave ML-DSA's context empty.
#[derive(Debug)]
enum Code {
    Plain(
        unsafe extern "C" fn(*mut u8, *mut usize, Bytes, usize, Bytes) -> c_int,
        unsafe extern "C" fn(Bytes, usize, Bytes, usize, Bytes) -> c_int,
    ),
    WithContext(
        unsafe extern "C" fn(*mut u8, *mut usize, Bytes, usize, Bytes, usize, Bytes) -> c_int,
        unsafe extern "C" fn(Bytes, usize, Bytes, usize, Bytes, usize, Bytes) -> c_int,
    ),
}

type Bytes = *const u8;
const NO_CONTEXT: Bytes = b"".as_ptr();

pub static ML_DSA_44: Signature = Signature {
    name: "ML-DSA-44",
    scheme: SignatureScheme::ML_DSA_44,
    id: alg_id::ML_DSA_44,
    public_key_bytes: PQCLEAN_MLDSA44_CLEAN_CRYPTO_PUBLICKEYBYTES,
    secret_key_bytes: PQCLEAN_MLDSA44_CLEAN_CRYPTO_SECRETKEYBYTES,
    max_signature_bytes: PQCLEAN_MLDSA44_CLEAN_CRYPTO_BYTES,
    keypair: PQCLEAN_MLDSA44_CLEAN_crypto_sign_keypair,
    code: Code::WithContext(
        PQCLEAN_MLDSA44_CLEAN_crypto_sign_signature_ctx,
        PQCLEAN_MLDSA44_CLEAN_crypto_sign_verify_ctx,
    ),
};
pub static ML_DSA_65: Signature = Signature {
    name: "ML-DSA-65",
    scheme: SignatureScheme::ML_DSA_65,
    id: alg_id::ML_DSA_65,
    public_key_bytes: PQCLEAN_MLDSA65_CLEAN_CRYPTO_PUBLICKEYBYTES,
    secret_key_bytes: PQCLEAN_MLDSA65_CLEAN_CRYPTO_SECRETKEYBYTES,
    max_signature_bytes: PQCLEAN_MLDSA65_CLEAN_CRYPTO_BYTES,
    keypair: PQCLEAN_MLDSA65_CLEAN_crypto_sign_keypair,
    code: Code::WithContext(
        PQCLEAN_MLDSA65_CLEAN_crypto_sign_signature_ctx,
        PQCLEAN_MLDSA65_CLEAN_crypto_sign_verify_ctx,
    ),
};
pub static ML_DSA_87: Signature = Signature {
    name: "ML-DSA-87",
    scheme: SignatureScheme::ML_DSA_87,
    id: alg_id::ML_DSA_87,
    public_key_bytes: PQCLEAN_MLDSA87_CLEAN_CRYPTO_PUBLICKEYBYTES,
    secret_key_bytes: PQCLEAN_MLDSA87_CLEAN_CRYPTO_SECRETKEYBYTES,
    max_signature_bytes: PQCLEAN_MLDSA87_CLEAN_CRYPTO_BYTES,
    keypair: PQCLEAN_MLDSA87_CLEAN_crypto_sign_keypair,
    code: Code::WithContext(
        PQCLEAN_MLDSA87_CLEAN_crypto_sign_signature_ctx,
        PQCLEAN_MLDSA87_CLEAN_crypto_sign_verify_ctx,
    ),
};
// Falcon has no assigned numbers. These are the catalogue's, with the OIDs 1.3.9999.3.11 and 14.
pub static FALCON_512: Signature = Signature {
    name: "Falcon-512",
    scheme: SignatureScheme::Unknown(0xfed7),
    id: AlgorithmIdentifier::from_slice(&[6, 5, 0x2b, 0xce, 0x0f, 3, 11]),
    public_key_bytes: PQCLEAN_FALCON512_CLEAN_CRYPTO_PUBLICKEYBYTES,
    secret_key_bytes: PQCLEAN_FALCON512_CLEAN_CRYPTO_SECRETKEYBYTES,
    max_signature_bytes: PQCLEAN_FALCON512_CLEAN_CRYPTO_BYTES,
    keypair: PQCLEAN_FALCON512_CLEAN_crypto_sign_keypair,
    code: Code::Plain(
        PQCLEAN_FALCON512_CLEAN_crypto_sign_signature,
        PQCLEAN_FALCON512_CLEAN_crypto_sign_verify,
    ),
};
pub static FALCON_1024: Signature = Signature {
    name: "Falcon-1024",
    scheme: SignatureScheme::Unknown(0xfeda),
    id: AlgorithmIdentifier::from_slice(&[6, 5, 0x2b, 0xce, 0x0f, 3, 14]),
    public_key_bytes: PQCLEAN_FALCON1024_CLEAN_CRYPTO_PUBLICKEYBYTES,
    secret_key_bytes: PQCLEAN_FALCON1024_CLEAN_CRYPTO_SECRETKEYBYTES,
    max_signature_bytes: PQCLEAN_FALCON1024_CLEAN_CRYPTO_BYTES,
    keypair: PQCLEAN_FALCON1024_CLEAN_crypto_sign_keypair,
    code: Code::Plain(
        PQCLEAN_FALCON1024_CLEAN_crypto_sign_signature,
        PQCLEAN_FALCON1024_CLEAN_crypto_sign_verify,
    ),
};

impl Signature {
    /// Returns the public key and the secret key.
    pub fn generate(&self) -> (Vec<u8>, SecretKey) {
        let mut public = vec![0; self.public_key_bytes];
        let mut secret = SecretKey::new(vec![0; self.secret_key_bytes]);
        // SAFETY: the buffers have the sizes that the library states.
        assert_eq!(unsafe { (self.keypair)(public.as_mut_ptr(), secret.as_mut_ptr()) }, 0);
        (public, secret)
    }

    /// Returns None if `secret` is no key of this algorithm.
    pub fn sign(&self, secret: &[u8], message: &[u8]) -> Option<Vec<u8>> {
        let (mut signature, mut length) = (vec![0; self.max_signature_bytes], 0);
        let is_done = secret.len() == self.secret_key_bytes
            // SAFETY: the buffers have the sizes that the library states, or that are passed.
            && unsafe {
                let (out, text, key) = (signature.as_mut_ptr(), message.as_ptr(), secret.as_ptr());
                match self.code {
                    Code::Plain(sign, _) => sign(out, &mut length, text, message.len(), key),
                    Code::WithContext(sign, _) => {
                        sign(out, &mut length, text, message.len(), NO_CONTEXT, 0, key)
                    }
                }
            } == 0;
        signature.truncate(length);
        is_done.then_some(signature)
    }

    pub fn verifies(&self, public: &[u8], message: &[u8], signature: &[u8]) -> bool {
        public.len() == self.public_key_bytes
            // SAFETY: the key has the size that the library states, and the others' are passed.
            && unsafe {
                let (start, length) = (signature.as_ptr(), signature.len());
                let (text, key) = (message.as_ptr(), public.as_ptr());
                match self.code {
                    Code::Plain(_, verify) => verify(start, length, text, message.len(), key),
                    Code::WithContext(_, verify) => {
                        verify(start, length, text, message.len(), NO_CONTEXT, 0, key)
                    }
                }
            } == 0
    }
}

impl SignatureVerificationAlgorithm for Signature {
    fn verify_signature(
        &self,
        public: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        self.verifies(public, message, signature).then_some(()).ok_or(InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.id
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.id
    }
}

/// The client's key. It is used where it lies, which on a node is the flash.
#[derive(Clone, Copy)]
pub struct PrivateKey {
    pub algorithm: &'static Signature,
    pub secret: &'static [u8],
}

impl fmt::Debug for PrivateKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.algorithm.name)
    }
}

impl SigningKey for PrivateKey {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        offered.contains(&self.algorithm.scheme).then(|| Box::new(*self) as _)
    }

    /// Only TLS 1.2 asks for this.
    fn algorithm(&self) -> SignatureAlgorithm {
        SignatureAlgorithm::Unknown(0)
    }
}

impl Signer for PrivateKey {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        let signature = self.algorithm.sign(self.secret, message);
        signature.ok_or_else(|| Error::General("the private key is not valid".into()))
    }

    fn scheme(&self) -> SignatureScheme {
        self.algorithm.scheme
    }
}
