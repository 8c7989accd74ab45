//! The boundary that stops a panic from crossing into C.
//!
//! A panic that leaves an `extern "C"` function aborts the process, which may be the broker. Every
//! function that OpenSSL or Mosquitto calls therefore runs its body in [`catch_panic`].

use std::{
    mem,
    panic::{self, AssertUnwindSafe},
};

#[cfg(panic = "abort")]
compile_error!("a panic can be caught only if it unwinds; build with panic = \"unwind\"");

/// Returns the result of `body`, or `failure` if it panics. The panic's message goes to stderr.
pub fn catch_panic<T>(failure: T, body: impl FnOnce() -> T) -> T {
    // The C caller is told of the failure, and so does not rely on what `body` left half done.
    panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        // Dropping the payload could panic again.
        mem::forget(payload);
        failure
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_passes_through() {
        assert_eq!(catch_panic(0, || 1), 1);
    }

    #[test]
    fn a_panic_becomes_the_failure_value() {
        assert_eq!(catch_panic(-1, || panic!("on purpose")), -1);
    }

    #[test]
    fn a_payload_that_panics_when_dropped_is_caught_too() {
        struct PanicsOnDrop;
        impl Drop for PanicsOnDrop {
            fn drop(&mut self) {
                panic!("on purpose");
            }
        }
        assert_eq!(catch_panic(-1, || panic::panic_any(PanicsOnDrop)), -1);
    }
}
