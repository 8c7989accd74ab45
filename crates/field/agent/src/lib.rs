//! Configures a device from its card and from signed orders. Each public function is one of the
//! images' services, in overlay/.

mod azure;
mod broker;
mod card_sync;
mod change;
mod clock;
mod console;
mod export;
mod file;
mod gateway;
mod imager;
mod import;
mod journal;
mod keys;
mod mailbox;
mod mdns;
mod monitor;
mod network;
mod node_import;
mod node_settings;
mod orders;
mod passwords;
mod receipt;
mod request;
mod services;
mod settings;
mod time_zone;
mod undo;
mod warning_log;
mod wifi;

pub use azure::report_ready;
pub use broker::{apply_broker_settings, collect};
pub use console::status_line;
pub use export::export;
pub use gateway::apply_settings;
pub use keys::make_keys;
pub use monitor::monitor;
pub use orders::{apply_order, check_health};
pub use request::answer_request;
