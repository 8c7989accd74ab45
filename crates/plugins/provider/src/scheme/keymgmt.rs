//! provider-keymgmt(7): makes signing keys, takes over those that the decoder has read,
//! and exchanges them with other providers.

use std::ffi::{c_int, c_void};

use pqiot_catalogue::{Algorithm, CATALOGUE};

use super::key::Key;
use crate::abi::{
    self, dispatch, for_position, security_bits, Callback, Dispatch, Param, RawCallback, Request,
    SELECT_PUBLIC_KEY, SELECT_SECRET_KEY,
};

pub fn functions(position: usize) -> Vec<Dispatch> {
    Vec::from(dispatch![
        1 => for_position!(new, position),
        2 => for_position!(gen_init, position),
        6 => generate,
        7 => gen_cleanup,
        8 => load,
        10 => free,
        11 => get_params,
        12 => gettable_params,
        21 => has,
        23 => matches,
        40 => import,
        41 => parts,
        42 => export,
        43 => parts,
        44 => duplicate,
    ])
}

extern "C" fn new<const POSITION: usize>(_provider: *mut c_void) -> Option<Box<Key>> {
    Key::blank(CATALOGUE.get(POSITION)?).map(Box::new)
}

extern "C" fn parts(_selection: c_int) -> *const Param {
    const LIST: &[Param] = &[
        Param::describe(c"pub", abi::OCTET_STRING),
        Param::describe(c"priv", abi::OCTET_STRING),
        Param::END,
    ];
    LIST.as_ptr()
}

extern "C" fn import(key: &mut Key, selection: c_int, given: Request) -> c_int {
    let secret_key = given.bytes(c"priv").filter(|_| selection & SELECT_SECRET_KEY != 0);
    given.bytes(c"pub").is_some_and(|public_key| key.import(public_key, secret_key)).into()
}

extern "C" fn export(
    key: &Key,
    selection: c_int,
    callback: RawCallback,
    argument: *mut c_void,
) -> c_int {
    let secret_key = key.secret_key().filter(|_| selection & SELECT_SECRET_KEY != 0);
    let secret_key = secret_key.map(|it| Param::bytes(c"priv", it));
    Callback(callback, argument)
        .call(&[Param::bytes(c"pub", &key.public_key)], secret_key.as_slice())
        .into()
}

/// It has no parameters, so there is nothing to make but a pair.
extern "C" fn gen_init<const POSITION: usize>(
    _provider: *mut c_void,
    selection: c_int,
    _params: Request,
) -> Option<&'static Algorithm> {
    CATALOGUE.get(POSITION).filter(|_| selection & SELECT_SECRET_KEY != 0)
}

extern "C" fn generate(
    algorithm: &'static Algorithm,
    _progress: *const c_void,
    _argument: *mut c_void,
) -> Option<Box<Key>> {
    Key::generate(algorithm).map(Box::new)
}

extern "C" fn gen_cleanup(_algorithm: *const c_void) {}

extern "C" fn load(reference: Option<&Key>, size: usize) -> Option<Box<Key>> {
    duplicate(reference.filter(|_| size == size_of::<Key>()), SELECT_SECRET_KEY)
}

extern "C" fn duplicate(key: Option<&Key>, selection: c_int) -> Option<Box<Key>> {
    let key = key?;
    let is_whole = selection & SELECT_SECRET_KEY != 0;
    Some(Box::new(if is_whole { key.clone() } else { key.public_half() }))
}

extern "C" fn free(_key: Option<Box<Key>>) {}

extern "C" fn has(key: Option<&Key>, selection: c_int) -> c_int {
    let key = key.filter(|key| !key.public_key.is_empty());
    key.is_some_and(|key| selection & SELECT_SECRET_KEY == 0 || key.has_secret_key()).into()
}

extern "C" fn matches(a: &Key, b: &Key, selection: c_int) -> c_int {
    let keys_matter = selection & (SELECT_SECRET_KEY | SELECT_PUBLIC_KEY) != 0;
    (a.algorithm.name == b.algorithm.name && (!keys_matter || a.public_key == b.public_key)).into()
}

extern "C" fn gettable_params(_provider: *mut c_void) -> *const Param {
    const LIST: &[Param] = &[
        Param::describe(c"bits", abi::INTEGER),
        Param::describe(c"security-bits", abi::INTEGER),
        Param::describe(c"max-size", abi::INTEGER),
        Param::describe(c"mandatory-digest", abi::UTF8_STRING),
        Param::describe(c"pub", abi::OCTET_STRING),
        Param::END,
    ];
    LIST.as_ptr()
}

extern "C" fn get_params(key: &Key, request: Request) -> c_int {
    let answered = request.answer_number(c"bits", key.public_key.len() * 8)
        && request.answer_number(c"security-bits", security_bits(key.algorithm) as usize)
        && request.answer_number(c"max-size", key.longest_signature())
        && request.answer_string(c"mandatory-digest", c"") // it hashes for itself
        && request.answer_bytes(c"pub", &key.public_key);
    answered.into()
}
