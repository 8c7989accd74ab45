//! A site's folder: its CA, its members and their settings.
//!
//! `paths`, `change`, `index`, `authority` and `settings` are the parts, and know nothing of [`Site`],
//! which holds them under a lock. The other modules add its commands.

mod authority;
mod bundle;
mod change;
mod index;
mod listing;
mod m4;
mod members;
mod nodes;
mod orders;
mod paths;
mod releases;
mod restored;
mod settings;
mod site;
mod tuning;

pub use bundle::Bundle;
pub use index::Role;
pub use listing::Row;
pub use orders::{OrderOptions, SealedRequest};
pub use pqiot_fleet::BROKER;
pub use releases::BundleSigner;
pub use site::{InitOptions, Site};
