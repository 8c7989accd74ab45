//! provider-kem(7): encapsulation and decapsulation.

use std::ffi::c_int;

use super::key::Key;
use crate::{
    abi::{Input, Output, Params},
    operations::Kem,
};

pub fn table() -> Kem<Operation, Key> {
    Kem::table()
        .newctx(|_provider| Some(Box::new(Operation(None))))
        .encapsulate_init(init)
        .encapsulate(encapsulate)
        .decapsulate_init(init)
        .decapsulate(decapsulate)
        .freectx(drop)
}

/// OpenSSL keeps the key alive for as long as the operation.
pub struct Operation(Option<&'static Key>);

fn init(operation: &mut Operation, key: Option<&'static Key>, _params: Params) -> c_int {
    operation.0 = key;
    key.is_some().into()
}

/// Tells the caller the length needed, and returns its buffer if that has the room.
///
/// # Safety
/// `buffer` is null, or has room for the `len` bytes that the caller states.
unsafe fn output<'a>(
    buffer: Output,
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
    (room >= needed).then(|| unsafe { buffer.buffer(needed) })?
}

fn encapsulate(
    operation: &Operation,
    ciphertext: Output,
    ciphertext_len: Option<&mut usize>,
    secret: Output,
    secret_len: Option<&mut usize>,
) -> c_int {
    let Some(key) = operation.0 else { return 0 };
    let is_length_query = ciphertext.is_null();
    // SAFETY: OpenSSL passes each buffer with its length.
    let buffers = unsafe {
        (
            output(ciphertext, ciphertext_len, key.ciphertext_bytes),
            output(secret, secret_len, key.secret_bytes),
        )
    };
    match buffers {
        (Some(ciphertext), Some(secret)) => key.encapsulate(ciphertext, secret).into(),
        _ => is_length_query.into(),
    }
}

fn decapsulate(
    operation: &Operation,
    secret: Output,
    secret_len: Option<&mut usize>,
    ciphertext: Input,
    ciphertext_len: usize,
) -> c_int {
    let Some(key) = operation.0 else { return 0 };
    let is_length_query = secret.is_null();
    // SAFETY: OpenSSL passes each buffer with its length.
    unsafe {
        match output(secret, secret_len, key.secret_bytes) {
            Some(secret) => key.decapsulate(ciphertext.bytes(ciphertext_len), secret).into(),
            None => is_length_query.into(),
        }
    }
}
