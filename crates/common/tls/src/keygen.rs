//! Makes keys as OpenSSL's TLS code does. The `openssl` crate has no safe form of these calls yet.
#![allow(unsafe_code)]

use std::{
    ffi::{c_char, c_int, CString},
    ptr::{null, null_mut},
};

use foreign_types::ForeignType;
use openssl::{
    error::ErrorStack,
    hash::MessageDigest,
    pkey::{HasPublic, Id, PKey, PKeyRef, Private, Public},
    pkey_ctx::{PkeyCtx, PkeyCtxRef},
};
use openssl_sys::{EVP_PKEY, EVP_PKEY_CTX};
use pqiot_catalogue::{Algorithm, Implementation, KeyType};

use crate::{
    error::{check, Error},
    provider,
};

type Result<T, E = ErrorStack> = std::result::Result<T, E>;

extern "C" {
    fn EVP_PKEY_CTX_set_group_name(ctx: *mut EVP_PKEY_CTX, name: *const c_char) -> c_int;
    fn EVP_PKEY_generate(ctx: *mut EVP_PKEY_CTX, key: *mut *mut EVP_PKEY) -> c_int;
    fn EVP_PKEY_set1_encoded_public_key(key: *mut EVP_PKEY, bytes: *const u8, len: usize) -> c_int;

}

/// Makes a key that OpenSSL can put into a certificate.
pub fn signing_key(algorithm: &Algorithm) -> Result<PKey<Private>, Error> {
    match (algorithm.primary(), algorithm.tls_scheme()) {
        (Implementation::OpenSsl(key_type), _) => Ok(Generator::keys(*key_type)?.generate()?),
        (_, Some(scheme)) => {
            provider::load()?;
            let name = CString::new(scheme.name).expect("catalogue names hold no NUL");
            Ok(Generator::keys(KeyType::named(&name))?.generate()?)
        }
        (_, None) => Err(Error::NotASignature),
    }
}

/// The hash that goes with a signing key; none where the scheme hashes for itself.
pub fn digest_for<T: HasPublic>(key: &PKeyRef<T>) -> Option<MessageDigest> {
    matches!(key.id(), Id::EC | Id::RSA).then(MessageDigest::sha256)
}

/// Makes key pairs (`Private`), or empty keys that take a peer's public key (`Public`).
pub struct Generator<T>(PkeyCtx<T>);

impl Generator<Private> {
    pub fn keys(key_type: KeyType) -> Result<Self> {
        Self::new(key_type, PkeyCtxRef::keygen_init)
    }
}

impl Generator<Public> {
    pub fn peer_keys(key_type: KeyType) -> Result<Self> {
        Self::new(key_type, PkeyCtxRef::paramgen_init)
    }

    pub fn import(&self, public_key: &[u8]) -> Result<PKey<Public>> {
        let key = self.generate()?;
        // SAFETY: the key is live and ours alone, and the slice gives its own length.
        check(unsafe {
            EVP_PKEY_set1_encoded_public_key(key.as_ptr(), public_key.as_ptr(), public_key.len())
        })?;
        Ok(key)
    }
}

type Init<T> = fn(&mut PkeyCtxRef<T>) -> Result<()>;

impl<T> Generator<T> {
    fn new(key_type: KeyType, init: Init<T>) -> Result<Self> {
        // SAFETY: the name is a C string, and a context that is not null is ours to own.
        let mut context = unsafe {
            let raw =
                openssl_sys::EVP_PKEY_CTX_new_from_name(null_mut(), key_type.name.as_ptr(), null());
            check((!raw.is_null()).into())?;
            PkeyCtx::from_ptr(raw)
        };
        init(&mut context)?;
        if let Some(curve) = key_type.curve {
            // SAFETY: the context is live, and the curve is a C string.
            check(unsafe { EVP_PKEY_CTX_set_group_name(context.as_ptr(), curve.as_ptr()) })?;
        }
        Ok(Self(context))
    }

    pub fn generate(&self) -> Result<PKey<T>> {
        let mut key = null_mut();
        // SAFETY: the context is initialised, and on success the new key is ours to own.
        unsafe {
            check(EVP_PKEY_generate(self.0.as_ptr(), &mut key))?;
            Ok(PKey::from_ptr(key))
        }
    }
}
