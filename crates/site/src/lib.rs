//! What an owner decides: a device's settings, its nodes, and the certificates that it trusts.

pub mod nodes;
pub mod pki;
pub mod settings;
