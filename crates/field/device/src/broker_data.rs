//! The files in the data folder of a site's Mosquitto, or of a gateway's own.

use std::path::Path;

/// It holds the retained messages, and those that wait for absent subscribers.
pub const PERSISTENCE_FILE: &str = "mosquitto.db";
pub const DAMAGED_FILE: &str = "mosquitto.db.damaged";

/// Returns a report for as long as a damaged persistence file lies in `dir`.
pub fn damage_report(dir: &Path) -> Option<String> {
    let file = Some(dir.join(DAMAGED_FILE)).filter(|file| file.exists())?;
    Some(format!(
        "Mosquitto's file was damaged, so absent subscribers lost the messages that waited for \
         them; it was set aside, and deleting {} ends this warning",
        file.display()
    ))
}
