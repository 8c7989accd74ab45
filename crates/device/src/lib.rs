//! What the gateway does by itself. Each public function is one of its services, in overlay/.

mod benchmark;
mod export;
mod index;
mod keys;
mod layout;
mod led;
mod nodes;
mod settings;

pub use benchmark::benchmark;
pub use export::export;
pub use keys::make_keys;
pub use layout::Layout;
pub use settings::apply_settings;
