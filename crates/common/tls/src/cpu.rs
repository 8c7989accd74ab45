//! What this processor offers to TLS, and the switch that turns vector code off.

use std::{env, sync::LazyLock};

const PORTABLE: &str = "PQIOT_PORTABLE";

/// The environment under which a process, and the provider in it, runs no vector code.
pub const PORTABLE_ENVIRONMENT: [(&str, &str); 3] =
    [(PORTABLE, "1"), ("OPENSSL_ia32cap", "0"), ("OPENSSL_armcap", "0")];

/// Returns true if this process is to run plain C only.
pub fn portable_only() -> bool {
    static IS_SET: LazyLock<bool> =
        LazyLock::new(|| env::var_os(PORTABLE).is_some_and(|value| value == "1"));
    *IS_SET
}

/// Returns true if AES instructions may be used. A Pi 3 or 4 has none.
pub fn has_aes() -> bool {
    #[cfg(target_arch = "x86_64")]
    let is_detected = is_x86_feature_detected!("aes");
    #[cfg(target_arch = "aarch64")]
    let is_detected = std::arch::is_aarch64_feature_detected!("aes");
    is_detected && !portable_only()
}
