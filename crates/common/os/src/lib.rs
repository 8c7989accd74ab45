//! What pqiot needs of the operating system: files that survive a power cut, child processes,
//! locks, the log and systemd's watchdog.

mod address;
mod error;
mod file;
pub mod interfaces;
mod lock;
pub mod logging;
pub mod process;
mod release;
mod secret_file;
pub mod time;
pub mod watchdog;

pub use address::{Address, MQTT_TLS_PORT};
pub use error::BadInput;
pub use file::{cannot_write, make_private_folder, read_if_exists, replace_file, state_folder};
pub use lock::{Lock, Presence};
pub use release::{image_build, os_release, release};
pub use secret_file::{remove_secret, replace_secret};
pub use time::{unix_ms, unix_seconds};
