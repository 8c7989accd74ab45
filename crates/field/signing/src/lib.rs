//! What a site's signing key signs: update bundles, and orders (see docs/field/updates.md and
//! docs/field/push.md).

pub mod bundle;
mod cms;
pub mod order;
pub mod request;
mod verity;

pub use cms::Signer;
