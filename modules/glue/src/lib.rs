//! Turns a family from liboqs or PQClean into a module. A module's crate is one use of
//! [`liboqs_module!`] or [`pqclean_module!`], and has ../link.rs as its build script.

pub mod host;
mod liboqs;
mod pqclean;

pub use pastey::paste;
pub use pqiot_module_interface as interface;

/// Defines the module's entry. `$find` takes a name and a code path, as bytes, and returns their
/// routines. `$usable` masks the CPU features that the C code gets to see.
#[macro_export]
macro_rules! entry {
    ($find:expr, $usable:expr) => {
        const _: $crate::interface::Entry = pqiot_module_2;

        #[no_mangle]
        unsafe extern "C" fn pqiot_module_2(
            host: &$crate::interface::Host,
            name: *const std::ffi::c_char,
            code_path: *const std::ffi::c_char,
            routines: &mut $crate::interface::Routines,
        ) -> bool {
            $crate::host::remember(host.random_bytes, host.cpu_features & $usable);
            // SAFETY: the header asks for C strings.
            let [name, code_path] =
                [name, code_path].map(|text| unsafe { std::ffi::CStr::from_ptr(text) }.to_bytes());
            $find(name, code_path).map(|found| *routines = found).is_some()
        }
    };
}
