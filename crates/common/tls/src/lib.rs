//! OpenSSL, set up for the catalogue: pqiot's provider, key generation, and Mosquitto's TLS policy.

pub mod cpu;
mod error;
mod keygen;
pub mod policy;
pub mod provider;

pub use error::{check, Error};
pub use keygen::{digest_for, signing_key, Generator};
