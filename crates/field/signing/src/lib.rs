//! What a site's signing key vouches for: update bundles, and orders (see docs/updates.md and
//! docs/push.md).

pub mod bundle;
mod cms;
pub mod order;
mod verity;

pub use cms::Signer;
