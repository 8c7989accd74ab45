//! provider-signature(7): signs and verifies a whole message at once, as X.509 and TLS 1.3 do.

use std::{
    ffi::{c_char, c_int, c_void},
    slice,
};

use super::key::Key;
use crate::abi::{self, dispatch, input, Dispatch, Param, Request};

pub const FUNCTIONS: &[Dispatch] = &dispatch![
    1 => new,
    8 => init,
    11 => sign,
    12 => init,
    15 => verify,
    16 => free,
    17 => duplicate,
    18 => get_params,
    19 => gettable_params,
];

/// OpenSSL keeps the key alive for as long as the operation.
struct Operation<'key>(Option<&'key Key>);

extern "C" fn new<'key>(_provider: *mut c_void, _query: *const c_char) -> Box<Operation<'key>> {
    Box::new(Operation(None))
}

extern "C" fn duplicate<'key>(operation: &Operation<'key>) -> Box<Operation<'key>> {
    Box::new(Operation(operation.0))
}

extern "C" fn free(_operation: Option<Box<Operation>>) {}

/// Refuses a digest, and any option, such as a context. Without a key, it starts again with the last one.
extern "C" fn init<'key>(
    operation: &mut Operation<'key>,
    digest: Option<&c_char>,
    key: Option<&'key Key>,
    options: Request,
) -> c_int {
    operation.0 = key.or(operation.0);
    (operation.0.is_some() && options.is_empty() && digest.is_none_or(|&first| first == 0)).into()
}

unsafe extern "C" fn sign(
    operation: &Operation,
    signature: *mut u8,
    length: &mut usize,
    room: usize,
    message: *const u8,
    message_len: usize,
) -> c_int {
    let Some(key) = operation.0 else { return 0 };
    let written = match signature.is_null() {
        true => Some(key.longest_signature()), // only asking for the length
        // SAFETY: OpenSSL passes each buffer with its length.
        false => unsafe {
            key.sign(input(message, message_len), slice::from_raw_parts_mut(signature, room))
        },
    };
    written.map(|written| *length = written).is_some().into()
}

unsafe extern "C" fn verify(
    operation: &Operation,
    signature: *const u8,
    signature_len: usize,
    message: *const u8,
    message_len: usize,
) -> c_int {
    // SAFETY: OpenSSL passes each buffer with its length.
    let (message, signature) =
        unsafe { (input(message, message_len), input(signature, signature_len)) };
    operation.0.is_some_and(|key| key.verify(message, signature)).into()
}

extern "C" fn gettable_params(_operation: *mut c_void, _provider: *mut c_void) -> *const Param {
    const LIST: &[Param] = &[Param::describe(c"algorithm-id", abi::OCTET_STRING), Param::END];
    LIST.as_ptr()
}

extern "C" fn get_params(operation: &Operation, request: Request) -> c_int {
    let layout = operation.0.and_then(Key::layout);
    layout.is_some_and(|it| request.answer_bytes(c"algorithm-id", &it.identifier)).into()
}
