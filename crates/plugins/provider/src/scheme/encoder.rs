//! provider-encoder(7): writes keys as DER, PEM or text.

use std::{
    ffi::{c_char, c_int, c_void, CStr, CString},
    ptr::{null, null_mut},
};

use openssl_sys::{EVP_CIPHER, PKCS8_PRIV_KEY_INFO};
use zeroize::Zeroizing;

use super::key::Key;
use crate::{
    abi::{self, Param, Params, PassphraseCallback, SELECT_PUBLIC_KEY, SELECT_SECRET_KEY},
    context::Provider,
    operations::Encoder,
    upcalls::Bio,
};

const DER: u8 = 0;
const PEM: u8 = 1;
const TEXT: u8 = 2;
const SECRET: c_int = SELECT_SECRET_KEY;
const PUBLIC: c_int = SELECT_PUBLIC_KEY;

/// Returns each encoder with its properties.
pub fn tables() -> [(&'static CStr, Encoder<Context, Key>); 5] {
    [
        (c"provider=pqiot,output=der,structure=PrivateKeyInfo", table::<SECRET, DER>()),
        (c"provider=pqiot,output=pem,structure=PrivateKeyInfo", table::<SECRET, PEM>()),
        (c"provider=pqiot,output=der,structure=SubjectPublicKeyInfo", table::<PUBLIC, DER>()),
        (c"provider=pqiot,output=pem,structure=SubjectPublicKeyInfo", table::<PUBLIC, PEM>()),
        (c"provider=pqiot,output=text", table::<PUBLIC, TEXT>()),
    ]
}

fn table<const PART: c_int, const FORM: u8>() -> Encoder<Context, Key> {
    Encoder::table()
        .newctx(|provider| Some(Box::new(Context { provider, cipher: None })))
        .freectx(drop)
        .set_ctx_params(set_params)
        .settable_ctx_params(settable_params)
        .does_selection(does_selection::<PART, FORM>)
        .encode(encode::<PART, FORM>)
}

/// A selection stands for the most secret part that is in it. An empty one takes any.
pub fn matches_selection(part: c_int, selection: c_int) -> bool {
    selection == 0 || [SECRET, PUBLIC].into_iter().find(|bit| selection & bit != 0) == Some(part)
}

pub struct Context {
    provider: &'static Provider,
    /// The cipher that encrypts a secret key.
    cipher: Option<CString>,
}

fn does_selection<const PART: c_int, const FORM: u8>(_: &Provider, selection: c_int) -> c_int {
    (FORM == TEXT || matches_selection(PART, selection)).into()
}

fn settable_params(_provider: &Provider) -> *const Param {
    const LIST: &[Param] = &[Param::describe(c"cipher", abi::UTF8_STRING), Param::END];
    LIST.as_ptr()
}

fn set_params(encoder: &mut Context, params: Params) -> c_int {
    if let Some(name) = params.text(c"cipher") {
        encoder.cipher = CString::new(name).ok().filter(|name| !name.is_empty());
    }
    1
}

fn encode<const PART: c_int, const FORM: u8>(
    encoder: &Context,
    output: Bio,
    key: Option<&Key>,
    _abstract_key: Params,
    _selection: c_int,
    callback: Option<PassphraseCallback>,
    argument: *mut c_void,
) -> c_int {
    let passphrase = || {
        let (mut text, mut length) = (Zeroizing::new(vec![0; 1024]), 0);
        // SAFETY: the buffer goes with its length, and the argument is the callback's own.
        let status =
            unsafe { callback?(text.as_mut_ptr(), text.len(), &mut length, null(), argument) };
        text.truncate(length);
        (status == 1).then_some(text)
    };
    let encoded = key.and_then(|key| {
        let (label, der) = match (PART, &encoder.cipher) {
            (PUBLIC, _) => ("PUBLIC KEY", key.public_der()?.into()),
            (_, None) => ("PRIVATE KEY", key.pair_der()?),
            (_, Some(cipher)) => {
                ("ENCRYPTED PRIVATE KEY", encrypt(&key.pair_der()?, cipher, &passphrase()?)?.into())
            }
        };
        Some(match FORM {
            DER => der,
            PEM => pem(label, &der),
            _ => format!("{} key\n", key.algorithm.name).into_bytes().into(),
        })
    });
    encoded.is_some_and(|bytes| encoder.provider.core.write(output, &bytes)).into()
}

fn pem(label: &str, der: &[u8]) -> Zeroizing<Vec<u8>> {
    // The buffer never has to grow, so no copy of a secret is left behind.
    let mut pem = Zeroizing::new(Vec::with_capacity(der.len() * 2 + 100));
    pem.extend(format!("-----BEGIN {label}-----\n").bytes());
    for line in der.chunks(48) {
        pem.extend(Zeroizing::new(openssl::base64::encode_block(line)).bytes().chain([b'\n']));
    }
    pem.extend(format!("-----END {label}-----\n").bytes());
    pem
}

/// Returns an EncryptedPrivateKeyInfo, with OpenSSL's defaults for the rest.
fn encrypt(der: &[u8], cipher: &CStr, passphrase: &[u8]) -> Option<Vec<u8>> {
    extern "C" {
        fn EVP_get_cipherbyname(name: *const c_char) -> *const EVP_CIPHER;
        fn PKCS8_encrypt(
            scheme: c_int,
            cipher: *const EVP_CIPHER,
            passphrase: *const u8,
            passphrase_len: c_int,
            salt: *mut u8,
            salt_len: c_int,
            iterations: c_int,
            key: *mut PKCS8_PRIV_KEY_INFO,
        ) -> *mut c_void;
        fn i2d_X509_SIG(encrypted: *const c_void, out: *mut *mut u8) -> c_int;
        fn X509_SIG_free(encrypted: *mut c_void);
    }
    const PBES2: c_int = -1;
    // SAFETY: each buffer goes with its length, no null object is used, and both are freed once.
    unsafe {
        let cipher = EVP_get_cipherbyname(cipher.as_ptr()).as_ref()?;
        let key =
            openssl_sys::d2i_PKCS8_PRIV_KEY_INFO(null_mut(), &mut der.as_ptr(), der.len() as _);
        let (text, length) = (passphrase.as_ptr(), passphrase.len() as c_int);
        let encrypted = PKCS8_encrypt(
            PBES2,
            cipher,
            text,
            length,
            null_mut(),
            0,
            0,
            std::ptr::NonNull::new(key)?.as_ptr(),
        );
        openssl_sys::PKCS8_PRIV_KEY_INFO_free(key);
        let encrypted = std::ptr::NonNull::new(encrypted)?.as_ptr();
        let mut encoded = vec![0; i2d_X509_SIG(encrypted, null_mut()).max(0) as usize];
        let whole = !encoded.is_empty() && i2d_X509_SIG(encrypted, &mut encoded.as_mut_ptr()) > 0;
        X509_SIG_free(encrypted);
        whole.then_some(encoded)
    }
}
