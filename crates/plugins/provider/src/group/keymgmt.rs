//! provider-keymgmt(7): makes keys, and moves public keys in and out of key shares.

use std::ffi::{c_int, c_void, CStr};

use pqiot_catalogue::{Algorithm, CATALOGUE};

use super::key::Key;
use crate::abi::{
    self, dispatch, for_position, security_bits, Callback, Dispatch, Param, RawCallback, Request,
    SELECT_PUBLIC_KEY, SELECT_SECRET_KEY,
};

const KEY_SHARE: &CStr = c"encoded-pub-key";

pub fn functions(position: usize) -> Vec<Dispatch> {
    Vec::from(dispatch![
        1 => for_position!(new, position),
        2 => for_position!(gen_init, position),
        4 => gen_set_params,
        5 => gen_settable_params,
        6 => generate,
        7 => gen_cleanup,
        10 => free,
        11 => get_params,
        12 => gettable_params,
        13 => set_params,
        14 => settable_params,
        21 => has,
        40 => import,
        41 => parts,
        42 => export,
        43 => parts,
    ])
}

extern "C" fn new<const POSITION: usize>(_provider: *mut c_void) -> Option<Box<Key>> {
    Key::blank(CATALOGUE.get(POSITION)?).map(Box::new)
}

extern "C" fn free(_key: Option<Box<Key>>) {}

struct Order {
    algorithm: &'static Algorithm,
    /// A TLS server asks for a blank key, to put the client's share into.
    blank: bool,
}

extern "C" fn gen_init<const POSITION: usize>(
    _provider: *mut c_void,
    selection: c_int,
    _params: Request,
) -> Option<Box<Order>> {
    Some(Box::new(Order {
        algorithm: CATALOGUE.get(POSITION)?,
        blank: selection & (SELECT_SECRET_KEY | SELECT_PUBLIC_KEY) == 0,
    }))
}

/// TLS sets the group's name, which says nothing new: each key type is one group.
extern "C" fn gen_set_params(_order: *mut c_void, _params: Request) -> c_int {
    1
}

extern "C" fn gen_settable_params(_order: *mut c_void, _provider: *mut c_void) -> *const Param {
    const LIST: &[Param] = &[Param::describe(c"group", abi::UTF8_STRING), Param::END];
    LIST.as_ptr()
}

extern "C" fn generate(
    order: &Order,
    _progress: *const c_void,
    _argument: *mut c_void,
) -> Option<Box<Key>> {
    let make = if order.blank { Key::blank } else { Key::generate };
    make(order.algorithm).map(Box::new)
}

extern "C" fn gen_cleanup(_order: Option<Box<Order>>) {}

extern "C" fn has(key: Option<&Key>, selection: c_int) -> c_int {
    let has_all = key.is_some_and(|key| {
        (selection & SELECT_PUBLIC_KEY == 0 || key.public_key.is_some())
            && (selection & SELECT_SECRET_KEY == 0 || key.has_secret_key)
    });
    has_all.into()
}

/// OpenSSL's own hybrids move their ML-KEM half's public key so. No secret key comes or goes.
extern "C" fn parts(_selection: c_int) -> *const Param {
    const LIST: &[Param] = &[Param::describe(c"pub", abi::OCTET_STRING), Param::END];
    LIST.as_ptr()
}

extern "C" fn import(key: &mut Key, _selection: c_int, given: Request) -> c_int {
    given.bytes(c"pub").is_some_and(|it| key.set_public_key(it)).into()
}

extern "C" fn export(
    key: &Key,
    _selection: c_int,
    to: RawCallback,
    argument: *mut c_void,
) -> c_int {
    let public_key = key.public_key.as_deref();
    public_key
        .is_some_and(|it| Callback(to, argument).call(&[Param::bytes(c"pub", it)], &[]))
        .into()
}

extern "C" fn gettable_params(_provider: *mut c_void) -> *const Param {
    const LIST: &[Param] = &[
        Param::describe(c"bits", abi::INTEGER),
        Param::describe(c"security-bits", abi::INTEGER),
        Param::describe(c"max-size", abi::INTEGER),
        Param::describe(KEY_SHARE, abi::OCTET_STRING),
        Param::END,
    ];
    LIST.as_ptr()
}

extern "C" fn get_params(key: &Key, request: Request) -> c_int {
    let share = key.public_key.as_deref();
    let answered = request.answer_number(c"bits", key.algorithm.public_key_bytes * 8)
        && request.answer_number(c"security-bits", security_bits(key.algorithm) as usize)
        && request.answer_number(c"max-size", key.ciphertext_bytes)
        && share.is_none_or(|share| request.answer_bytes(KEY_SHARE, share));
    answered.into()
}

extern "C" fn settable_params(_provider: *mut c_void) -> *const Param {
    const LIST: &[Param] = &[Param::describe(KEY_SHARE, abi::OCTET_STRING), Param::END];
    LIST.as_ptr()
}

extern "C" fn set_params(key: &mut Key, request: Request) -> c_int {
    let share = request.bytes(KEY_SHARE);
    share.is_none_or(|share| key.set_public_key(share)).into()
}
