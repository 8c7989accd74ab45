//! Sets the time zone. /etc/localtime is a link to the copy that is made here, and UTC without it.

use std::fs;

use anyhow::{Context, Result};
use pqiot_device::Layout;
use pqiot_os::replace_file;

use crate::file::set_file;

pub fn apply(layout: &Layout, zone: Option<&str>) -> Result<()> {
    let copy = layout.runtime.join("localtime");
    let Some(zone) = zone else { return set_file(&copy, None, 0) };
    let rules = fs::read(layout.root.join("usr/share/zoneinfo").join(zone)).ok().with_context(|| {
        format!("[gateway] timezone: the tz database has no {zone}; check its spelling and its capitals")
    })?;
    replace_file(&copy, &rules, 0o644)
}
