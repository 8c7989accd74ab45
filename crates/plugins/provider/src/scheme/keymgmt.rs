//! provider-keymgmt(7): makes signing keys, takes over those that the decoder has read,
//! and exchanges them with other providers.

use std::ffi::{c_int, c_void};

use pqiot_catalogue::{Algorithm, CATALOGUE};

use super::key::Key;
use crate::{
    abi::{
        self, security_bits, Callback, Param, Params, RawCallback, SELECT_PUBLIC_KEY,
        SELECT_SECRET_KEY,
    },
    context::Provider,
    dispatch::with_const_position,
    operations::KeyManager,
};

/// Returns the key manager of the algorithm at `position` in the catalogue.
pub fn table(position: usize) -> KeyManager<Generation, Key> {
    let table = KeyManager::table();
    with_const_position!(position, AT => table.new_key(new::<AT>).gen_init(gen_init::<AT>))
        .generate(generate)
        .gen_cleanup(drop)
        .load(load)
        .free(drop)
        .get_params(get_params)
        .gettable_params(gettable_params)
        .has(has)
        .matches(matches)
        .import(import)
        .import_types(key_types)
        .export(export)
        .export_types(key_types)
        .dup(duplicate)
}

fn new<const POSITION: usize>(_provider: &Provider) -> Option<Box<Key>> {
    Key::empty(CATALOGUE.get(POSITION)?).map(Box::new)
}

fn key_types(_selection: c_int) -> *const Param {
    const LIST: &[Param] = &[
        Param::describe(c"pub", abi::OCTET_STRING),
        Param::describe(c"priv", abi::OCTET_STRING),
        Param::END,
    ];
    LIST.as_ptr()
}

fn import(key: &mut Key, selection: c_int, params: Params) -> c_int {
    let secret_key = params.bytes(c"priv").filter(|_| selection & SELECT_SECRET_KEY != 0);
    params.bytes(c"pub").is_some_and(|public_key| key.import(public_key, secret_key)).into()
}

fn export(key: &Key, selection: c_int, callback: RawCallback, argument: *mut c_void) -> c_int {
    let secret_key = key.secret_key().filter(|_| selection & SELECT_SECRET_KEY != 0);
    let secret_key = secret_key.map(|bytes| Param::bytes(c"priv", bytes));
    Callback(callback, argument)
        .call(&[Param::bytes(c"pub", &key.public_key)], secret_key.as_slice())
        .into()
}

/// The context of a key generation.
pub struct Generation(&'static Algorithm);

/// A scheme has no domain parameters, so only a key pair can be generated.
fn gen_init<const POSITION: usize>(
    _provider: &Provider,
    selection: c_int,
    _params: Params,
) -> Option<Box<Generation>> {
    let algorithm = CATALOGUE.get(POSITION)?;
    (selection & SELECT_SECRET_KEY != 0).then(|| Box::new(Generation(algorithm)))
}

fn generate(
    generation: &Generation,
    _progress: Option<RawCallback>,
    _argument: *mut c_void,
) -> Option<Box<Key>> {
    Key::generate(generation.0).map(Box::new)
}

fn load(reference: Option<&Key>, size: usize) -> Option<Box<Key>> {
    duplicate(reference.filter(|_| size == size_of::<Key>()), SELECT_SECRET_KEY)
}

fn duplicate(key: Option<&Key>, selection: c_int) -> Option<Box<Key>> {
    let key = key?;
    let is_whole = selection & SELECT_SECRET_KEY != 0;
    Some(Box::new(if is_whole { key.clone() } else { key.public_half() }))
}

fn has(key: Option<&Key>, selection: c_int) -> c_int {
    let key = key.filter(|key| !key.public_key.is_empty());
    key.is_some_and(|key| selection & SELECT_SECRET_KEY == 0 || key.has_secret_key()).into()
}

fn matches(a: &Key, b: &Key, selection: c_int) -> c_int {
    let keys_matter = selection & (SELECT_SECRET_KEY | SELECT_PUBLIC_KEY) != 0;
    (a.algorithm.name == b.algorithm.name && (!keys_matter || a.public_key == b.public_key)).into()
}

fn gettable_params(_provider: &Provider) -> *const Param {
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

fn get_params(key: &Key, params: Params) -> c_int {
    let all_set = params.set_number(c"bits", key.public_key.len() * 8)
        && params.set_number(c"security-bits", security_bits(key.algorithm) as usize)
        && params.set_number(c"max-size", key.max_signature_bytes())
        && params.set_text(c"mandatory-digest", c"") // it hashes for itself
        && params.set_bytes(c"pub", &key.public_key);
    all_set.into()
}
