//! liboqs, which knows the catalogue's names and chooses its own code path.
#![allow(unsafe_code)]

use std::{
    ffi::{c_int, CStr, CString},
    mem::transmute,
};

use oqs_sys::{
    common::{OQS_CPU_has_extension, OQS_version, OQS_CPU_EXT::*, OQS_STATUS},
    kem::{OQS_KEM_free, OQS_KEM_new},
};

use crate::{cpu::CodePath, nist_api::Routines, Algorithm, Error, Result};

/// How oqs-sys configures it, given the features in Cargo.toml.
pub const BUILD_OPTIONS: &str =
    "CMAKE_BUILD_TYPE=Release (-O3) OQS_DIST_BUILD=ON OQS_USE_OPENSSL=OFF";

pub fn version() -> String {
    // SAFETY: it returns a static C string.
    unsafe { CStr::from_ptr(OQS_version()) }.to_string_lossy().into_owned()
}

/// The path that liboqs takes, found by asking the function that liboqs itself asks.
pub fn code_path(paths: &[CodePath]) -> CodePath {
    let taken = paths.iter().copied().find(|path| {
        let needs: &[_] = match path {
            CodePath::Portable => &[],
            CodePath::Avx2 => &[OQS_CPU_EXT_AVX2, OQS_CPU_EXT_BMI2, OQS_CPU_EXT_POPCNT],
            CodePath::Neon => &[OQS_CPU_EXT_ARM_NEON],
            CodePath::ArmAes => &[OQS_CPU_EXT_ARM_AES],
        };
        // SAFETY: it takes no pointer and has no precondition.
        needs.iter().all(|&need| unsafe { OQS_CPU_has_extension(need) } != 0)
    });
    taken.unwrap_or(CodePath::Portable)
}

type Keypair<S> = unsafe extern "C" fn(*mut u8, *mut u8) -> S;
type Encaps<S> = unsafe extern "C" fn(*mut u8, *mut u8, *const u8) -> S;
type Decaps<S> = unsafe extern "C" fn(*mut u8, *const u8, *const u8) -> S;

pub fn routines(algorithm: &Algorithm) -> Result<Routines> {
    let name = CString::new(algorithm.name).expect("catalogue names hold no NUL");
    // SAFETY: the descriptor is read only between `new` and `free`, and its functions are
    // static. OQS_STATUS is a C enum, returned as an int is.
    let routines = unsafe {
        let descriptor = OQS_KEM_new(name.as_ptr());
        let routines = descriptor.as_ref().and_then(|kem| {
            Some(Routines {
                library: "liboqs",
                keypair: transmute::<Keypair<OQS_STATUS>, Keypair<c_int>>(kem.keypair?),
                encaps: transmute::<Encaps<OQS_STATUS>, Encaps<c_int>>(kem.encaps?),
                decaps: transmute::<Decaps<OQS_STATUS>, Decaps<c_int>>(kem.decaps?),
                lengths: [
                    kem.length_public_key,
                    kem.length_secret_key,
                    kem.length_ciphertext,
                    kem.length_shared_secret,
                ],
            })
        });
        OQS_KEM_free(descriptor);
        routines
    };
    routines.ok_or(Error::Refused("liboqs"))
}
