//! provider-kem(7): encapsulation and decapsulation.

use std::{
    ffi::{c_int, c_void},
    slice,
};

use super::key::Key;
use crate::abi::{dispatch, Dispatch, Request};

pub const FUNCTIONS: &[Dispatch] = &dispatch![
    1 => new,
    2 => init,
    3 => encapsulate,
    4 => init,
    5 => decapsulate,
    6 => free,
];

/// OpenSSL keeps the key alive for as long as the operation.
struct Operation<'key>(Option<&'key Key>);

extern "C" fn new<'key>(_provider: *mut c_void) -> Box<Operation<'key>> {
    Box::new(Operation(None))
}

extern "C" fn free(_operation: Option<Box<Operation>>) {}

extern "C" fn init<'key>(
    operation: &mut Operation<'key>,
    key: Option<&'key Key>,
    _params: Request,
) -> c_int {
    operation.0 = key;
    key.is_some().into()
}

/// Tells the caller the length needed, and returns its buffer if that has the room.
///
/// # Safety
/// `buffer` is null, or has room for the `len` bytes that the caller states.
unsafe fn output<'a>(
    buffer: *mut u8,
    len: Option<&mut usize>,
    needed: usize,
) -> Option<&'a mut [u8]> {
    let len = len?;
    if buffer.is_null() {
        *len = needed;
        return None;
    }
    let room = std::mem::replace(len, needed);
    // SAFETY: the caller's promise, and the check on the room.
    (room >= needed).then(|| unsafe { slice::from_raw_parts_mut(buffer, needed) })
}

unsafe extern "C" fn encapsulate(
    operation: &Operation,
    ciphertext: *mut u8,
    ciphertext_len: Option<&mut usize>,
    secret: *mut u8,
    secret_len: Option<&mut usize>,
) -> c_int {
    let Some(key) = operation.0 else { return 0 };
    // SAFETY: OpenSSL passes each buffer with its length.
    let buffers = unsafe {
        (
            output(ciphertext, ciphertext_len, key.ciphertext_bytes),
            output(secret, secret_len, key.secret_bytes),
        )
    };
    match buffers {
        (Some(ciphertext), Some(secret)) => key.encapsulate(ciphertext, secret).into(),
        _ => ciphertext.is_null().into(), // only asking for the lengths
    }
}

unsafe extern "C" fn decapsulate(
    operation: &Operation,
    secret: *mut u8,
    secret_len: Option<&mut usize>,
    ciphertext: *const u8,
    ciphertext_len: usize,
) -> c_int {
    let Some(key) = operation.0 else { return 0 };
    // SAFETY: OpenSSL passes each buffer with its length.
    unsafe {
        match output(secret, secret_len, key.secret_bytes) {
            Some(secret) if !ciphertext.is_null() => {
                key.decapsulate(slice::from_raw_parts(ciphertext, ciphertext_len), secret).into()
            }
            _ => secret.is_null().into(), // only asking for the length
        }
    }
}
