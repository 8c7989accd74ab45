//! provider-signature(7): signs and verifies a whole message at once, as X.509 and TLS 1.3 do.

use std::ffi::{c_char, c_int};

use super::key::Key;
use crate::{
    abi::{self, Input, Output, Param, Params},
    context::Provider,
    operations::Signature,
};

pub fn table() -> Signature<Operation, Key> {
    Signature::table()
        .newctx(|_provider, _properties| Some(Box::new(Operation(None))))
        .digest_sign_init(init)
        .digest_sign(sign)
        .digest_verify_init(init)
        .digest_verify(verify)
        .freectx(drop)
        .dupctx(|operation| Some(Box::new(Operation(operation.0))))
        .get_ctx_params(get_params)
        .gettable_ctx_params(gettable_params)
}

/// OpenSSL keeps the key alive for as long as the operation.
pub struct Operation(Option<&'static Key>);

/// Refuses a digest, and any option, such as a context. Without a key, it starts again with the last one.
fn init(
    operation: &mut Operation,
    digest: Option<&c_char>,
    key: Option<&'static Key>,
    options: Params,
) -> c_int {
    operation.0 = key.or(operation.0);
    (operation.0.is_some() && options.is_empty() && digest.is_none_or(|&first| first == 0)).into()
}

fn sign(
    operation: &Operation,
    signature: Output,
    length: &mut usize,
    capacity: usize,
    message: Input,
    message_len: usize,
) -> c_int {
    let Some(key) = operation.0 else { return 0 };
    // SAFETY: OpenSSL passes each buffer with its length.
    let (message, signature) = unsafe { (message.bytes(message_len), signature.buffer(capacity)) };
    let written = match signature {
        Some(signature) => key.sign(message, signature),
        None => Some(key.max_signature_bytes()), // the caller only asks for the length
    };
    written.map(|written| *length = written).is_some().into()
}

fn verify(
    operation: &Operation,
    signature: Input,
    signature_len: usize,
    message: Input,
    message_len: usize,
) -> c_int {
    // SAFETY: OpenSSL passes each buffer with its length.
    let (message, signature) =
        unsafe { (message.bytes(message_len), signature.bytes(signature_len)) };
    operation.0.is_some_and(|key| key.verify(message, signature)).into()
}

fn gettable_params(_operation: Option<&Operation>, _provider: &Provider) -> *const Param {
    const LIST: &[Param] = &[Param::describe(c"algorithm-id", abi::OCTET_STRING), Param::END];
    LIST.as_ptr()
}

fn get_params(operation: &Operation, params: Params) -> c_int {
    let layout = operation.0.and_then(Key::layout);
    layout.is_some_and(|layout| params.set_bytes(c"algorithm-id", &layout.identifier)).into()
}
