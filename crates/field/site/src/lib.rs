//! A site's folder: its CA, its members and their settings.
//!
//! `paths`, `index`, `authority` and `settings` are the parts, and know nothing of [`Site`], which
//! holds them under a lock. `members`, `bundle`, `listing` and `orders` add its commands.

mod authority;
mod bundle;
mod index;
mod listing;
mod members;
mod orders;
mod paths;
mod settings;
mod site;
mod time;

pub use bundle::Bundle;
pub use index::Role;
pub use listing::Row;
pub use paths::BROKER;
pub use site::{InitOptions, Site};
