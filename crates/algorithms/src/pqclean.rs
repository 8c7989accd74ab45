//! PQClean, through the C functions that the pqcrypto crates compile. Their Rust wrappers
//! cannot be told which code path to take, and copy keys on the stack.

use oqs_sys::common::OQS_CPU_EXT::*;

use crate::{
    cpu::{self, CodePath},
    nist_api::Routines,
};

pub const VERSIONS: &str = "pqcrypto-saber 0.1.11, pqcrypto-ntru 0.5.8, pqcrypto-ntruprime 0.1.6";

/// The routines of one scheme, by its crate and the prefix of each code path's symbols.
macro_rules! routines {
    ($krate:ident; Portable: $clean:ident $(, Avx2: $avx2:ident)? $(, Neon: $neon:ident)?) => {
        &[
            routines!(@ $krate, Portable, $clean),
            $(#[cfg(target_arch = "x86_64")] routines!(@ $krate, Avx2, $avx2),)?
            $(#[cfg(target_arch = "aarch64")] routines!(@ $krate, Neon, $neon),)?
        ]
    };
    (@ $krate:ident, $path:ident, $prefix:ident) => {
        pastey::paste! {
            ($crate::cpu::CodePath::$path, $crate::nist_api::Routines {
                library: "PQClean",
                keypair: $krate::ffi::[<$prefix _crypto_kem_keypair>],
                encaps: $krate::ffi::[<$prefix _crypto_kem_enc>],
                decaps: $krate::ffi::[<$prefix _crypto_kem_dec>],
                lengths: [
                    $krate::ffi::[<$prefix _CRYPTO_PUBLICKEYBYTES>],
                    $krate::ffi::[<$prefix _CRYPTO_SECRETKEYBYTES>],
                    $krate::ffi::[<$prefix _CRYPTO_CIPHERTEXTBYTES>],
                    $krate::ffi::[<$prefix _CRYPTO_BYTES>],
                ],
            })
        }
    };
}
pub(crate) use routines;

pub fn best(routines: &[(CodePath, Routines)]) -> &(CodePath, Routines) {
    let usable = routines.iter().rfind(|(path, _)| runs_here(*path));
    usable.expect("every scheme has plain C")
}

fn runs_here(path: CodePath) -> bool {
    match path {
        CodePath::Portable => true,
        // The crates let the compiler use all of these in that code.
        CodePath::Avx2 => [
            OQS_CPU_EXT_AVX2,
            OQS_CPU_EXT_BMI1,
            OQS_CPU_EXT_BMI2,
            OQS_CPU_EXT_AES,
            OQS_CPU_EXT_POPCNT,
            OQS_CPU_EXT_PCLMULQDQ,
        ]
        .into_iter()
        .all(cpu::has),
        CodePath::Neon => cpu::has(OQS_CPU_EXT_ARM_NEON),
        CodePath::ArmAes => cpu::has(OQS_CPU_EXT_ARM_AES),
    }
}
