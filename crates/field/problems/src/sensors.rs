//! A Raspberry Pi's sensors for its supply and its temperature. `sys` is where sysfs is mounted.

use std::{
    fs,
    path::{Path, PathBuf},
};

/// Returns true if the supply was too low within the last two seconds, or None if there is no sensor.
pub fn has_undervoltage(sys: &Path) -> Option<bool> {
    read(sys, "hwmon", ("name", "rpi_volt"), "in0_lcrit_alarm").map(|alarm| alarm > 0.0)
}

pub fn celsius(sys: &Path) -> Option<f64> {
    read(sys, "thermal", ("type", "cpu"), "temp").map(|millidegrees| millidegrees / 1000.0)
}

/// Returns the number in `file`, of the first device of `class` whose `attribute` starts with `kind`.
fn read(sys: &Path, class: &str, (attribute, kind): (&str, &str), file: &str) -> Option<f64> {
    let matches = |dir: &PathBuf| {
        fs::read_to_string(dir.join(attribute)).is_ok_and(|text| text.starts_with(kind))
    };
    let devices = fs::read_dir(sys.join("class").join(class)).ok()?;
    let dir = devices.flatten().map(|entry| entry.path()).find(matches)?;
    fs::read_to_string(dir.join(file)).ok()?.trim().parse().ok()
}
