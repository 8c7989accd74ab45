//! A module from PQClean, through the C functions that the pqcrypto crates compile. Their Rust
//! wrappers cannot be told which code path to take, and copy keys on the stack.

/// Takes the pqcrypto crate, and each KEM's name in the catalogue, its prefix in PQClean's symbols,
/// and the builds that it has besides plain C. One with `avx2` has a cargo feature of that name.
#[macro_export]
macro_rules! pqclean_module {
    ($krate:ident { $($name:literal => $prefix:ident [$($path:ident),*],)* }) => {
        $crate::entry!(find, 0);

        fn find(name: &[u8], code_path: &[u8]) -> Option<$crate::interface::Routines> {
            $(if name == $name.as_bytes() {
                $crate::pqclean_module!(@offer code_path, b"portable", $krate, $prefix, CLEAN);
                $($crate::pqclean_module!(@$path code_path, $krate, $prefix);)*
            })*
            None
        }
    };
    (@avx2 $asked:ident, $krate:ident, $prefix:ident) => {
        #[cfg(all(target_arch = "x86_64", feature = "avx2"))]
        $crate::pqclean_module!(@offer $asked, b"avx2", $krate, $prefix, AVX2);
    };
    (@neon $asked:ident, $krate:ident, $prefix:ident) => {
        #[cfg(target_arch = "aarch64")]
        $crate::pqclean_module!(@offer $asked, b"neon", $krate, $prefix, AARCH64);
    };
    (@offer $asked:ident, $path:literal, $krate:ident, $prefix:ident, $build:ident) => {
        if $asked == $path {
            return Some($crate::paste! {
                $crate::interface::Routines {
                    public_key_bytes: $krate::ffi::[<PQCLEAN_ $prefix _ $build _CRYPTO_PUBLICKEYBYTES>],
                    secret_key_bytes: $krate::ffi::[<PQCLEAN_ $prefix _ $build _CRYPTO_SECRETKEYBYTES>],
                    output_bytes: $krate::ffi::[<PQCLEAN_ $prefix _ $build _CRYPTO_CIPHERTEXTBYTES>],
                    shared_secret_bytes: $krate::ffi::[<PQCLEAN_ $prefix _ $build _CRYPTO_BYTES>],
                    keypair: Some($krate::ffi::[<PQCLEAN_ $prefix _ $build _crypto_kem_keypair>]),
                    encaps: Some($krate::ffi::[<PQCLEAN_ $prefix _ $build _crypto_kem_enc>]),
                    decaps: Some($krate::ffi::[<PQCLEAN_ $prefix _ $build _crypto_kem_dec>]),
                    ..Default::default()
                }
            });
        }
    };
}
