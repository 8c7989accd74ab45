//! provider-encoder(7): writes keys as DER, PEM or text.

use std::{
    ffi::{c_char, c_int, c_void, CStr, CString},
    ptr::{null, null_mut},
};

use openssl_sys::{EVP_CIPHER, PKCS8_PRIV_KEY_INFO};
use zeroize::Zeroizing;

use super::key::Key;
use crate::{
    abi::{self, dispatch, Dispatch, Param, Request, SELECT_PUBLIC_KEY, SELECT_SECRET_KEY},
    upcalls::Bio,
    Provider,
};

const DER: u8 = 0;
const PEM: u8 = 1;
const TEXT: u8 = 2;
const SECRET: c_int = SELECT_SECRET_KEY;
const PUBLIC: c_int = SELECT_PUBLIC_KEY;

/// Each with its properties.
pub const ALL: [(&CStr, &[Dispatch]); 5] = [
    (c"provider=pqiot,output=der,structure=PrivateKeyInfo", &functions::<SECRET, DER>()),
    (c"provider=pqiot,output=pem,structure=PrivateKeyInfo", &functions::<SECRET, PEM>()),
    (c"provider=pqiot,output=der,structure=SubjectPublicKeyInfo", &functions::<PUBLIC, DER>()),
    (c"provider=pqiot,output=pem,structure=SubjectPublicKeyInfo", &functions::<PUBLIC, PEM>()),
    (c"provider=pqiot,output=text", &functions::<PUBLIC, TEXT>()),
];

const fn functions<const PART: c_int, const FORM: u8>() -> [Dispatch; 7] {
    dispatch![
        1 => new,
        2 => free,
        5 => set_params,
        6 => settable_params,
        10 => does_selection::<PART, FORM>,
        11 => encode::<PART, FORM>,
    ]
}

/// A selection stands for the most secret part that is in it. An empty one takes any.
pub fn is_for(part: c_int, selection: c_int) -> bool {
    selection == 0 || [SECRET, PUBLIC].into_iter().find(|it| selection & it != 0) == Some(part)
}

struct Encoder<'a> {
    provider: &'a Provider,
    /// For a secret key.
    cipher: Option<CString>,
}

extern "C" fn new(provider: &Provider) -> Box<Encoder> {
    Box::new(Encoder { provider, cipher: None })
}

extern "C" fn free(_encoder: Option<Box<Encoder>>) {}

extern "C" fn does_selection<const PART: c_int, const FORM: u8>(
    _: &Provider,
    selection: c_int,
) -> c_int {
    (FORM == TEXT || is_for(PART, selection)).into()
}

extern "C" fn settable_params(_provider: &Provider) -> *const Param {
    const LIST: &[Param] = &[Param::describe(c"cipher", abi::UTF8_STRING), Param::END];
    LIST.as_ptr()
}

extern "C" fn set_params(encoder: &mut Encoder, request: Request) -> c_int {
    if let Some(name) = request.text(c"cipher") {
        encoder.cipher = CString::new(name).ok().filter(|name| !name.is_empty());
    }
    1
}

type Passphrase =
    unsafe extern "C" fn(*mut u8, usize, &mut usize, *const Param, *mut c_void) -> c_int;

extern "C" fn encode<const PART: c_int, const FORM: u8>(
    encoder: &Encoder,
    output: Bio,
    key: Option<&Key>,
    _abstract_key: *const Param,
    _selection: c_int,
    ask: Option<Passphrase>,
    argument: *mut c_void,
) -> c_int {
    let passphrase = || {
        let (mut text, mut length) = (Zeroizing::new(vec![0; 1024]), 0);
        // SAFETY: the buffer goes with its length, and the argument is the callback's own.
        let given = unsafe { ask?(text.as_mut_ptr(), text.len(), &mut length, null(), argument) };
        text.truncate(length);
        (given == 1).then_some(text)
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
    // With all the room that it needs, so that no copy of a secret is left behind.
    let mut pem = Zeroizing::new(Vec::with_capacity(der.len() * 2 + 100));
    pem.extend(format!("-----BEGIN {label}-----\n").bytes());
    for line in der.chunks(48) {
        pem.extend(Zeroizing::new(openssl::base64::encode_block(line)).bytes().chain([b'\n']));
    }
    pem.extend(format!("-----END {label}-----\n").bytes());
    pem
}

/// EncryptedPrivateKeyInfo, with OpenSSL's defaults for the rest.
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
        fn i2d_X509_SIG(sealed: *const c_void, out: *mut *mut u8) -> c_int;
        fn X509_SIG_free(sealed: *mut c_void);
    }
    const PBES2: c_int = -1;
    // SAFETY: each buffer goes with its length, no null object is used, and both are freed once.
    unsafe {
        let cipher = EVP_get_cipherbyname(cipher.as_ptr()).as_ref()?;
        let key =
            openssl_sys::d2i_PKCS8_PRIV_KEY_INFO(null_mut(), &mut der.as_ptr(), der.len() as _);
        let (text, length) = (passphrase.as_ptr(), passphrase.len() as c_int);
        let sealed = PKCS8_encrypt(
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
        let sealed = std::ptr::NonNull::new(sealed)?.as_ptr();
        let mut encoded = vec![0; i2d_X509_SIG(sealed, null_mut()).max(0) as usize];
        let whole = !encoded.is_empty() && i2d_X509_SIG(sealed, &mut encoded.as_mut_ptr()) > 0;
        X509_SIG_free(sealed);
        whole.then_some(encoded)
    }
}
