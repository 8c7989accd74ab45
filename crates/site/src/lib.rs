//! What an owner decides: a device's settings, and the certificates that it trusts.

pub mod pki;
pub mod settings;
