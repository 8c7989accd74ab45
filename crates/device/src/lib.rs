//! What the gateway and the broker do by themselves. Each public function is one of their
//! services, in overlay/.

mod benchmark;
mod broker;
mod export;
mod gateway;
mod index;
mod intake;
mod keys;
mod layout;
mod led;
mod settings;

pub use benchmark::benchmark;
pub use broker::{apply_broker_settings, collect};
pub use export::export;
pub use gateway::apply_settings;
pub use keys::make_keys;
pub use layout::Layout;
