//! This crate's errors.

use std::{ffi::c_int, path::PathBuf};

use openssl::error::ErrorStack;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("OpenSSL: {0}")]
    OpenSsl(#[from] ErrorStack),
    #[error("the algorithm cannot sign")]
    NotASignature,
    #[error("cannot load the OpenSSL provider {}; install it, or set OPENSSL_MODULES to its folder", .0.display())]
    NoProvider(PathBuf),
}

/// Turns the status that an OpenSSL function returned into a result.
pub fn check(status: c_int) -> Result<(), ErrorStack> {
    match status {
        1.. => Ok(()),
        _ => Err(ErrorStack::get()),
    }
}
