//! A module from liboqs, for any version of `oqs_sys`.

/// Takes `KEM` or `SIG`, and each algorithm's name in the catalogue and in liboqs's symbols.
///
/// It calls each algorithm's own constructor, and not `OQS_KEM_new`, so that the linker takes
/// only this family from the library.
#[macro_export]
macro_rules! liboqs_module {
    ($kind:ident { $($name:literal => $symbol:ident,)* }) => {
        $crate::liboqs_module!($kind { $($name => $symbol,)* } cpu_features: u32::MAX);
    };
    ($kind:ident { $($name:literal => $symbol:ident,)* } cpu_features: $usable:expr) => {
        $crate::entry!(find, $usable);

        $crate::paste! {
            fn find(name: &[u8], _code_path: &[u8]) -> Option<$crate::interface::Routines> {
                use oqs_sys::[<$kind:lower>]::[<OQS_ $kind>] as Descriptor;

                extern "C" {
                    $(fn [<OQS_ $kind _ $symbol _new>]() -> *mut Descriptor;)*
                    fn OQS_MEM_insecure_free(descriptor: *mut Descriptor);
                }
                let new = match name {
                    $(_ if name == $name.as_bytes() => [<OQS_ $kind _ $symbol _new>],)*
                    _ => return None,
                };
                // SAFETY: the descriptor is read only between `new` and `free`, and its functions
                // are static. They differ from the header's only in returning OQS_STATUS, a C enum
                // that is returned as an int is.
                #[allow(clippy::missing_transmute_annotations)]
                unsafe {
                    let descriptor = new();
                    let routines =
                        descriptor.as_ref().map(|found| $crate::liboqs_module!(@routines $kind found));
                    OQS_MEM_insecure_free(descriptor);
                    routines
                }
            }
        }
    };
    (@routines KEM $found:ident) => {
        $crate::interface::Routines {
            public_key_bytes: $found.length_public_key,
            secret_key_bytes: $found.length_secret_key,
            output_bytes: $found.length_ciphertext,
            shared_secret_bytes: $found.length_shared_secret,
            keypair: std::mem::transmute($found.keypair),
            encaps: std::mem::transmute($found.encaps),
            decaps: std::mem::transmute($found.decaps),
            ..Default::default()
        }
    };
    (@routines SIG $found:ident) => {
        $crate::interface::Routines {
            public_key_bytes: $found.length_public_key,
            secret_key_bytes: $found.length_secret_key,
            output_bytes: $found.length_signature,
            keypair: std::mem::transmute($found.keypair),
            sign: std::mem::transmute($found.sign),
            verify: std::mem::transmute($found.verify),
            ..Default::default()
        }
    };
}
