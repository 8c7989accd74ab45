//! Asks systemd.

use pqiot_os::process::{command, output_of};

/// Returns a property of a unit, or with no unit, of systemd itself.
pub fn property(unit: &[&str], name: &str) -> String {
    let shown =
        output_of(command("systemctl").args(["show", "--value", "--property", name]).args(unit));
    shown.unwrap_or_default().trim().to_owned()
}
