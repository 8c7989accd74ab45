//! provider-decoder(7): reads keys from DER. OpenSSL's own decoders undo PEM and encryption.

use std::ffi::{c_int, c_void, CStr};

use super::key::Key;
use crate::{
    abi::{dispatch, Callback, Dispatch, Param, RawCallback, SELECT_PUBLIC_KEY, SELECT_SECRET_KEY},
    upcalls::Bio,
    Provider,
};

/// More than any of our keys takes.
const LONGEST: usize = 16 << 10;

/// Each with its properties.
pub const ALL: [(&CStr, &[Dispatch]); 2] = [
    (c"provider=pqiot,input=der,structure=PrivateKeyInfo", &functions::<SELECT_SECRET_KEY>()),
    (c"provider=pqiot,input=der,structure=SubjectPublicKeyInfo", &functions::<SELECT_PUBLIC_KEY>()),
];

const fn functions<const PART: c_int>() -> [Dispatch; 5] {
    dispatch![1 => new, 2 => free, 10 => does_selection::<PART>, 11 => decode::<PART>,]
}

extern "C" fn new(provider: &Provider) -> &Provider {
    provider
}

extern "C" fn free(_provider: &Provider) {}

extern "C" fn does_selection<const PART: c_int>(_provider: &Provider, selection: c_int) -> c_int {
    super::encoder::is_for(PART, selection).into()
}

/// What is no key of ours is left, with success, to the other decoders.
extern "C" fn decode<const PART: c_int>(
    provider: &Provider,
    input: Bio,
    _selection: c_int,
    callback: RawCallback,
    argument: *mut c_void,
    _passphrase: *const c_void,
    _passphrase_argument: *mut c_void,
) -> c_int {
    const A_KEY: i32 = 2;
    let der = provider.core.read(input, LONGEST);
    let found = provider.schemes.iter().find_map(|it| Some((it, Key::decode(it, &der)?)));
    let found = found.filter(|(_, key)| key.has_secret_key() == (PART == SELECT_SECRET_KEY));
    let Some((scheme, key)) = found else { return 1 };
    let object = [
        Param::signed(c"type", &A_KEY),
        Param::text(c"data-type", &scheme.name),
        Param::reference(c"reference", &key),
    ];
    Callback(callback, argument).call(&object, &[]).into()
}
