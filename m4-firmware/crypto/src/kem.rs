//! ML-KEM (FIPS 203), from PQClean's portable C.
#![allow(unsafe_code)]

use alloc::{vec, vec::Vec};
use core::ffi::c_int;

use pqcrypto_mlkem::ffi::*;
use zeroize::Zeroizing;

pub type SecretKey = Zeroizing<Vec<u8>>;
pub type SharedSecret = Zeroizing<[u8; 32]>;

#[derive(Debug)]
pub struct Kem {
    pub name: &'static str,
    public_key_bytes: usize,
    secret_key_bytes: usize,
    pub ciphertext_bytes: usize,
    keypair: unsafe extern "C" fn(*mut u8, *mut u8) -> c_int,
    enc: unsafe extern "C" fn(*mut u8, *mut u8, *const u8) -> c_int,
    dec: unsafe extern "C" fn(*mut u8, *const u8, *const u8) -> c_int,
}

pub static ML_KEM_512: Kem = Kem {
    name: "ML-KEM-512",
    public_key_bytes: PQCLEAN_MLKEM512_CLEAN_CRYPTO_PUBLICKEYBYTES,
    secret_key_bytes: PQCLEAN_MLKEM512_CLEAN_CRYPTO_SECRETKEYBYTES,
    ciphertext_bytes: PQCLEAN_MLKEM512_CLEAN_CRYPTO_CIPHERTEXTBYTES,
    keypair: PQCLEAN_MLKEM512_CLEAN_crypto_kem_keypair,
    enc: PQCLEAN_MLKEM512_CLEAN_crypto_kem_enc,
    dec: PQCLEAN_MLKEM512_CLEAN_crypto_kem_dec,
};
pub static ML_KEM_768: Kem = Kem {
    name: "ML-KEM-768",
    public_key_bytes: PQCLEAN_MLKEM768_CLEAN_CRYPTO_PUBLICKEYBYTES,
    secret_key_bytes: PQCLEAN_MLKEM768_CLEAN_CRYPTO_SECRETKEYBYTES,
    ciphertext_bytes: PQCLEAN_MLKEM768_CLEAN_CRYPTO_CIPHERTEXTBYTES,
    keypair: PQCLEAN_MLKEM768_CLEAN_crypto_kem_keypair,
    enc: PQCLEAN_MLKEM768_CLEAN_crypto_kem_enc,
    dec: PQCLEAN_MLKEM768_CLEAN_crypto_kem_dec,
};
pub static ML_KEM_1024: Kem = Kem {
    name: "ML-KEM-1024",
    public_key_bytes: PQCLEAN_MLKEM1024_CLEAN_CRYPTO_PUBLICKEYBYTES,
    secret_key_bytes: PQCLEAN_MLKEM1024_CLEAN_CRYPTO_SECRETKEYBYTES,
    ciphertext_bytes: PQCLEAN_MLKEM1024_CLEAN_CRYPTO_CIPHERTEXTBYTES,
    keypair: PQCLEAN_MLKEM1024_CLEAN_crypto_kem_keypair,
    enc: PQCLEAN_MLKEM1024_CLEAN_crypto_kem_enc,
    dec: PQCLEAN_MLKEM1024_CLEAN_crypto_kem_dec,
};

impl Kem {
    /// Returns the public key and the secret key.
    pub fn generate(&self) -> (Vec<u8>, SecretKey) {
        let mut public = vec![0; self.public_key_bytes];
        let mut secret = Zeroizing::new(vec![0; self.secret_key_bytes]);
        // SAFETY: the buffers have the sizes that the library states.
        assert_eq!(unsafe { (self.keypair)(public.as_mut_ptr(), secret.as_mut_ptr()) }, 0);
        (public, secret)
    }

    /// Returns the ciphertext and the shared secret, or None if the key has the wrong length.
    pub fn encapsulate(&self, public: &[u8]) -> Option<(Vec<u8>, SharedSecret)> {
        let (mut ciphertext, mut shared) =
            (vec![0; self.ciphertext_bytes], SharedSecret::default());
        let is_done = public.len() == self.public_key_bytes
            // SAFETY: the buffers have the sizes that the library states.
            && unsafe { (self.enc)(ciphertext.as_mut_ptr(), shared.as_mut_ptr(), public.as_ptr()) } == 0;
        is_done.then_some((ciphertext, shared))
    }

    /// Returns None if the ciphertext or the key has the wrong length.
    pub fn decapsulate(&self, secret: &[u8], ciphertext: &[u8]) -> Option<SharedSecret> {
        let mut shared = SharedSecret::default();
        let is_done = (secret.len(), ciphertext.len()) == (self.secret_key_bytes, self.ciphertext_bytes)
            // SAFETY: the buffers have the sizes that the library states.
            && unsafe { (self.dec)(shared.as_mut_ptr(), ciphertext.as_ptr(), secret.as_ptr()) } == 0;
        is_done.then_some(shared)
    }
}
