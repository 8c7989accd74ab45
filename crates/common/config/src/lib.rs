//! pqiot.toml, the settings file (see docs/reference/settings.md).
//!
//! `schema.rs` describes each setting once. The structs, the parser, the printed form, the
//! templates and the table in the docs are all derived from it.

mod correction;
mod definition;
pub mod diagnostic;
pub mod edit;
mod entries;
pub mod file;
mod network;
pub mod parse;
pub mod passwords;
mod print;
mod quoting;
pub mod radio;
mod reader;
mod reference;
mod repair;
mod run_options;
mod run_reader;
mod schema;
mod secret;
mod ssh_keys;
pub mod stored;
mod template;
#[cfg(test)]
mod tests;
mod typed_line;
pub mod values;
mod wifi;

pub use file::{read_profile, read_text, BadSettings, SettingsFile, FILE, TXT_FILE};
pub use network::Interface;
pub use reference::markdown_table;
pub use run_options::{RunOptions, ITERATIONS, REPEATS};
pub use schema::*;
pub use secret::Secret;
pub use template::Template;
pub use values::VERSION;
pub use wifi::WifiNetwork;
