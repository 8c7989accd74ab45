//! Configures a device from its card and from signed orders. Each public function is one of the
//! images' services, in overlay/.

mod broker;
mod card_sync;
mod clock;
mod export;
mod file;
mod gateway;
mod import;
mod keys;
mod orders;
mod receipt;
mod settings;
mod undo;

pub use broker::{apply_broker_settings, collect};
pub use export::export;
pub use gateway::apply_settings;
pub use keys::make_keys;
pub use orders::apply_order;
pub use receipt::publish as publish_receipt;
