//! What only root can find out on an image. It leaves that in a file, for the sandboxed services.

use std::path::Path;

use pqiot_device::state_file;
use serde::{Deserialize, Serialize};

use crate::problem::Problem;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SystemReport {
    pub problems: Vec<Problem>,
    /// The device has dealt with every order up to this number.
    pub order: Option<u64>,
}

impl SystemReport {
    /// The file's name, in the folder with the services' settings.
    pub const FILE: &str = "system.json";

    pub fn read(file: &Path) -> Self {
        state_file::read(file).unwrap_or_default()
    }
}
